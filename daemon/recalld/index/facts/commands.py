"""Each command that ran, where, and whether it failed."""

from collections.abc import Iterator

from recalld.index.check_commands import NEVER_RAN
from recalld.index.fact import Fact
from recalld.index.text import printable
from recalld.transcripts.model import Action, Entry, Kind


def find(entry: Entry) -> Iterator[tuple[bool, str, str]]:
    if entry.call and entry.call.subject and not entry.text.startswith(NEVER_RAN):
        yield entry.failed, entry.call.subject, printable(entry.call.folder)


FACT = Fact(
    "commands", ("failed", "text", "folder"), find, kinds=[Kind.RESULT], actions=[Action.RUN]
)
