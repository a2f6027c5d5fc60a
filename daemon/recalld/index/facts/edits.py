"""The files that a turn changed. An edit counts once its result says that it worked."""

from collections.abc import Iterator

from recalld.index.fact import Fact
from recalld.transcripts.model import Action, Entry, Kind


def find(entry: Entry) -> Iterator[tuple[str]]:
    if entry.call and entry.call.subject and not entry.failed:
        yield (entry.call.subject,)


FACT = Fact("edits", ("path",), find, kinds=[Kind.RESULT], actions=[Action.EDIT])
