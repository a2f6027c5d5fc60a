"""The turns that asked recall, and so may only repeat what it told them."""

from collections.abc import Iterator

from recalld.index.fact import Fact
from recalld.transcripts.model import Action, Entry


def find(entry: Entry) -> Iterator[tuple[str]]:
    if entry.call:
        yield (entry.call.tool,)


FACT = Fact("recalls", ("tool",), find, actions=[Action.RECALL])
