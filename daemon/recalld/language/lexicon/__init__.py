"""The English and Japanese wording that recall goes by, in tables without logic.

`tests/test_lexicon.py` has an example of each pattern. One more phrase seldom mends a miss.
"""
