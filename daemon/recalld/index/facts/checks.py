"""The tests, linters and builds that a turn ran, each with its error if it failed."""

from recalld.index.check_commands import Check, checks_in
from recalld.index.fact import Fact
from recalld.transcripts.model import Action, Entry, Kind


def find(entry: Entry) -> list[Check]:
    call = entry.call
    if entry.kind is Kind.RESULT and call and call.action is Action.RUN:
        return checks_in(call.subject, entry.text, entry.failed)
    return []


FACT = Fact("checks", ("command", "family", "error"), find)
