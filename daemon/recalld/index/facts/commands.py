"""Each command that ran, and whether it failed."""

from collections.abc import Iterator

from recalld.index.check_commands import NEVER_RAN
from recalld.index.fact import Fact
from recalld.transcripts.model import Action, Entry, Kind


def find(entry: Entry) -> Iterator[tuple[bool, str]]:
    if entry.call and entry.call.subject and not entry.text.startswith(NEVER_RAN):
        yield entry.failed, entry.call.subject


FACT = Fact("commands", ("failed", "text"), find, kinds=[Kind.RESULT], actions=[Action.RUN])
