"""How strongly each message decides, fixes, lays down a rule, learns or reverses."""

from collections.abc import Iterable

from recalld.index.fact import Fact
from recalld.language.cue_words import STRONG, cues_in, speaker_of
from recalld.language.statements import typed_statements
from recalld.transcripts.model import Entry, Kind

_READ_CHARS = 4000  # a longer message is mostly pasted matter
_SAID = frozenset({Kind.PROMPT, Kind.REJECTION, Kind.PLAN, Kind.REPLY})
_CHOICE_STRENGTH = 4


def find(entry: Entry) -> Iterable[tuple[str, int]]:
    if entry.kind is Kind.ANSWER:  # the user chose among the agent's options
        return [("decision", _CHOICE_STRENGTH)]
    if entry.kind not in _SAID:
        return ()
    speaker = speaker_of(entry.kind)
    cues = cues_in(entry.text[:_READ_CHARS], speaker)
    # So that search knows of every choice and reversal that lessons and digests find.
    for said in typed_statements(entry.text) if speaker == "user" else ():
        if said.settles and said.choosing and cues["pattern"] < STRONG:  # a rule is no decision
            cues["decision"] = max(cues["decision"], STRONG)
        if said.settles and said.takes_back:
            cues["reversal"] = max(cues["reversal"], STRONG)
    return cues.items()


FACT = Fact("cues", ("cue", "strength"), find)
