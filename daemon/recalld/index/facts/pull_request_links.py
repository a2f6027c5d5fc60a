"""The pull requests that the agent's client noted a turn to be working on."""

from collections.abc import Iterator

from recalld.index.fact import Fact
from recalld.transcripts.model import Entry, Kind


def find(entry: Entry) -> Iterator[tuple[str]]:
    yield (entry.text,)


FACT = Fact("pull_request_links", ("url",), find, kinds=[Kind.PULL_REQUEST])
