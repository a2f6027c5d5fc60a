"""How a sentence hedges, or leans on the conversation around it."""

import re

HEDGED = re.compile(
    r"(?i)[?？]|\b(?:likely|probably|maybe|perhaps|might|could be|may be|possibl[ey]|seems?"
    r"|appears? to|suspect|i think|i guess|i wonder|not sure|almost certainly|presumably)\b"
    r"|かも|おそらく|たぶん|多分|可能性|ようです|でしょう"
)
FOR_NOW = re.compile(
    r"(?i)\b(?:for now|yet|this time|today|right now|just|anything)\b|今回|とりあえず|まだ|一旦"
)
# These lean on the conversation, and mean nothing a month later.
LEANS = re.compile(
    r"(?i)\b(?:above|below|earlier|here|as (?:i|you) said|(?:option|approach|step|case|comment) "
    r"(?:#?\d|[A-D]\b)|th(?:is|at) (?:one|pr|branch|change|commit|case|issue|test|fix|way|part)"
    r"|these|those|lines? \d+)\b|#\d|\[code\]|\[…\]|\[image|https?://|さっき|先ほど|上記|これを|それを"
)
DANGLES = re.compile(r"(?i)(?:it|its|this|that|they|them|both|which|so|then|same)\b|[こそ][れの]")
NAMES_SOMETHING = re.compile(
    r"`[^`]+`|\w[_./]\w|[a-z][A-Z]|(?<=[a-z,] )[A-Z][A-Za-z]|\b[A-Z]{2}|[^\x00-\u2fff][A-Za-z]"
    r"|[ァ-ヶ]{3}"
)
PLAIN_OPENERS = frozenset(
    """a an the when if on in with without for after before every each all any no some our we i
    always never don't dont do use keep prefer stop avoid let's lets from only changed
    added switched replaced moved removed updated set by make we'll we're we've going""".split()  # noqa: SIM905
)
