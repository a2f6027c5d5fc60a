"""The tests, linters and builds that a turn ran, each with its error if it failed."""

from collections.abc import Iterator

from recalld.index.check_commands import Check, checks_in
from recalld.index.fact import Fact
from recalld.index.text import printable
from recalld.transcripts.model import Action, Entry, Kind


def find(entry: Entry) -> Iterator[tuple[object, ...]]:
    if call := entry.call:
        checks = checks_in(call.subject, entry.text, entry.failed, printable(call.folder))
        yield from ((number, *check) for number, check in enumerate(checks))


FACT = Fact("checks", ("number", *Check._fields), find, kinds=[Kind.RESULT], actions=[Action.RUN])
