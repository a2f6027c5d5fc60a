"""The moments at which the user rejected, interrupted or corrected the agent."""

from collections.abc import Iterator

from recalld.index.fact import Fact
from recalld.language.statements import is_correction
from recalld.transcripts.model import Action, Entry, Kind


def find(entry: Entry) -> Iterator[tuple[str]]:
    if entry.kind is Kind.INTERRUPT:
        yield ("interrupted",)
    elif entry.kind is Kind.REJECTION:
        # Accepting a plan into a fresh session is recorded as a rejection without a reason.
        is_handover = not entry.text and entry.call and entry.call.action is Action.PLAN
        yield ("handover" if is_handover else "rejected",)
    elif is_correction(entry.text):
        yield ("corrected",)


FACT = Fact("pushback", ("kind",), find, kinds=[Kind.INTERRUPT, Kind.REJECTION, Kind.PROMPT])
