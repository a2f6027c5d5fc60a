"""The kinds of error that each command printed, so that one can be found again in other words."""

from collections.abc import Iterator

from recalld.index.fact import Fact
from recalld.index.signatures import telling_lines
from recalld.transcripts.model import Action, Entry, Kind


def find(entry: Entry) -> Iterator[tuple[int, str, str]]:
    for place, (kind, line) in enumerate(telling_lines(entry.text, entry.failed).items()):
        yield place, kind, line


FACT = Fact(
    "errors",
    ("place", "kind", "line"),
    find,
    indexed=("kind",),
    kinds=[Kind.RESULT],
    actions=[Action.RUN],
)
