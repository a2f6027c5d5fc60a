"""The files that a turn changed. An edit counts once its result says that it worked."""

from collections.abc import Iterator

from recalld.index.fact import Fact
from recalld.transcripts.model import Action, Entry, Kind


def find(entry: Entry) -> Iterator[tuple[str]]:
    call = entry.call
    succeeded = entry.kind is Kind.RESULT and not entry.failed
    if succeeded and call and call.action is Action.EDIT and call.subject:
        yield (call.subject,)


FACT = Fact("edits", ("path",), find)
