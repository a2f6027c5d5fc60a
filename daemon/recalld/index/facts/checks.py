"""The tests, linters and builds that a turn ran, each with its error if it failed."""

from recalld.index.check_commands import Check, checks_in
from recalld.index.fact import Fact
from recalld.transcripts.model import Action, Entry, Kind


def find(entry: Entry) -> list[Check]:
    return checks_in(entry.call.subject, entry.text, entry.failed) if entry.call else []


FACT = Fact(
    "checks", ("command", "family", "error"), find, kinds=[Kind.RESULT], actions=[Action.RUN]
)
