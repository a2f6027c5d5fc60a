"""The moments at which the user rejected, interrupted or corrected the agent."""

import re
from collections.abc import Iterator

from recalld.index.fact import Fact
from recalld.transcripts.model import Action, Entry, Kind

# A correction comes first in a prompt; what follows is often pasted.
_OPENING_CHARS = 240
_HESITATION = r"h+m+|ugh|u+h+m*|u+m+|e+h+|e+r+m*|o+h+(?!\ no)|a+h+"
_FILLER = rf"(?:(?:{_HESITATION}|ok(?:ay)?|sorry|please|but|and|well)\W+){{0,3}}"
_OPENS = re.compile(
    rf"""\W*{_FILLER}(?:
        (?:no+|nope|nah)(?:\s*[,.!:;–—-]|$|\s+(?:no|don'?t|do|not|i'?m?|we|you|it'?s?|that'?s?
            |this|the|just|use|keep|remove|revert|let'?s|please|wait|sorry|but)\b)
        |(?:wait|stop|hold\ on|hang\ on)(?:\s*[,.!?:;–—-]|$|\s+(?:a\ \w+|no|what|why|\w+ing)\b)
        |(?:wrong|incorrect|undo|not\ (?:that|this|quite|like|what|there|exactly|as|in))\b
        |(?:don'?t|do\ not|never)\ (?!worry|forget|mind|know|think|we\b|you\b|have\b)
        |i\ (?:don'?t|do\ not)\ (?:want|like)\b
        |(?:it(?:'?s|\ is)\ )?still\ (?:not|an\ issue|broken|failing|the\ same|wrong)\b
        |actually,?\ (?:no|don'?t|use|keep|let'?s\ not)\b
    )""",
    re.X,
)
_SAYS = re.compile(
    r"""\b(?:
        (?:that|this|it)(?:'?s|\ is|\ was)\ (?:just\ |all\ |still\ )?
            (?:wrong|incorrect|not\ (?:right|correct|true|what|how))
        |(?:revert|undo|roll\ back)\ (?:that|this|those|these|it|your|the\ last)\b
        |not\ what\ (?:i|we)\ (?:asked|meant|said|want)
        |i\ (?:already\ |just\ )?(?:told\ you|asked\ you|meant|said)
        |i\ (?:didn'?t|did\ not|never)\ (?:ask|mean|say|want|tell)
        |you(?:'re|\ are|\ were)\ (?:wrong|not\ supposed|overcomplicating|missing)
        |you(?:'ve|\ have)?\ (?:just\ |still\ )?
            (?:forgot|missed|broke|ignored|misunderst|misread
            |should(?:n'?t|\ not)\ have|didn'?t|did\ not)
        |why\ (?:did|are|would|have)(?:n'?t)?\ you\ (?!choose|pick|decide|think)
        |still\ (?:doesn'?t|does\ not|isn'?t|not)\ (?:work|fix|right)
        |(?:that|this|it)\ (?:didn'?t|did\ not)\ (?:work|fix|help)
    )""",
    re.X,
)


def find(entry: Entry) -> Iterator[tuple[str]]:
    if entry.kind is Kind.INTERRUPT:
        yield ("interrupted",)
    elif entry.kind is Kind.REJECTION:
        # Accepting a plan into a fresh session is recorded as a rejection without a reason.
        is_handover = not entry.text and entry.call and entry.call.action is Action.PLAN
        yield ("handover" if is_handover else "rejected",)
    elif is_correction(entry.text):
        yield ("corrected",)


def is_correction(prompt: str) -> bool:
    opening = prompt[:_OPENING_CHARS].lower().replace("’", "'")
    return bool(_OPENS.match(opening) or _SAYS.search(opening))


FACT = Fact("pushback", ("kind",), find, kinds=[Kind.INTERRUPT, Kind.REJECTION, Kind.PROMPT])
