"""How strongly each message decides, fixes, lays down a rule, learns or reverses."""

from collections.abc import Iterable

from recalld.index.fact import Fact
from recalld.language.cue_words import cues_in, speaker_of
from recalld.transcripts.model import Entry, Kind

_READ_CHARS = 4000  # a longer message is mostly pasted matter
_SAID = frozenset({Kind.PROMPT, Kind.REJECTION, Kind.PLAN, Kind.REPLY})
_CHOICE_STRENGTH = 4


def find(entry: Entry) -> Iterable[tuple[str, int]]:
    if entry.kind is Kind.ANSWER:  # the user chose among the agent's options
        return [("decision", _CHOICE_STRENGTH)]
    if entry.kind not in _SAID:
        return ()
    return cues_in(entry.text[:_READ_CHARS], speaker_of(entry.kind)).items()


FACT = Fact("cues", ("cue", "strength"), find)
