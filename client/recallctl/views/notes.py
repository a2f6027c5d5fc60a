"""The remarks that come before a reply, for views that yield their lines."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from recallctl.terminal import size, styled

if TYPE_CHECKING:
    from recallctl.wire import Json


def note_lines(reply: Json) -> Iterator[str]:
    yield from (styled(note, "yellow") for note in reply["notes"])
    if reply["pending"]:
        yield styled(f"Still indexing: {size(reply['pending'])} is not covered yet.", "yellow")
