"""Recognises a dropped lesson when it is said again, though its text is not kept.

Fingerprints are stored and synced, so these patterns are a format, and do not follow the lexicon.
"""

import re
from hashlib import sha256

from recalld.language.questions import main_terms, telling_words
from recalld.language.wording import subject_terms
from recalld.lessons.store import StoredLesson

_WORDING = re.compile(
    r"(?i)\b(?:from now on|going forward|always|never|ever|do(?:es)?n'?t|can'?t|won'?t|do|not"
    r"|stop|avoid|instead|rather|prefer|please|let'?s|us(?:e|es|ed|ing)|decided|chose"
    r"|went|go|back|switch\w*|no|longer|anymore|actually|again|because|now"
    r"|we'll|should|must|replace\w*|drop\w*|mov\w+)\b"
    r"|今後は?|これからは|必ず|常に|絶対に?|使[うわっい用]|ください|やめ|禁止|代わり"
)
_THING = (
    r"((?:(?! (?:to|with|by|and|but|because|since|so|for|in|on|when|any ?more)\b"
    r"|[.:] | [-—] |[,;(]).){1,60})"
)
_JAPANESE_THING = r"([^、。はをがもでに]{1,30})"
_AGAINST = re.compile(
    r"(?i)\b(?:never|do(?:es)?n'?t(?! forget)|can'?t|won'?t|has no|not(?! forget)"
    r"|stop(?:ped)?|avoid|no longer|instead of|rather than|away from|get rid of|drop(?:ped)?"
    r"|replaced?|(?:chose|prefer|picked) .{1,40}? over"
    rf"|(?:switch|mov|migrat|chang|rais|lower|bump|increas|reduc)\w* "
    rf"(?:[^,;]{{0,40}}? )??(?:from|out of|off)) {_THING}"
    rf"|{_JAPANESE_THING}(?:[をは](?:もう|絶対に?)?(?:やめ|廃止|禁止|使わな)|ではなく|じゃなく|の代わりに"
    r"|しないで)"
)
_REASON = re.compile(r"(?i)(?:\b(?:because|since|so that)\b| [-—] ).*")


def fingerprint(lesson: StoredLesson) -> str:
    said = next((source.quote for source in lesson.sources if source.quote), lesson.text)
    claim = _REASON.sub("", said.rpartition(" → ")[2].replace("`", "").replace("’", "'"))
    rejected = _WORDING.sub(" ", " , ".join(m[1] or m[2] for m in _AGAINST.finditer(claim)))
    sides = " ".join(sorted({t for word in telling_words(rejected) for t in main_terms(word)}))
    return sha256(" ".join([lesson.project, sides, *subject_terms(said)]).encode()).hexdigest()[:16]
