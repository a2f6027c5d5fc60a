"""Drives an agent's reader over a file, one bounded pass at a time."""

from collections.abc import Callable, Iterable, Iterator

from recalld.transcripts.model import Reader, Reading

# Bounds the memory that a pass needs, and how long it keeps other sessions waiting.
PASS_BYTES = 8 << 20


def passes(
    reader: Reader,
    read_from: Callable[[int], Iterable[bytes]],
    offset: int = 0,
    end: int | None = None,
    budget: int = PASS_BYTES,
) -> Iterator[tuple[Reading, int]]:
    """Yield what each pass read and the offset that it reached, up to `end` or a torn line."""
    while end is None or offset < end:
        reading, reached = reader.read(read_from(offset), offset, budget)
        yield reading, reached
        if reached == offset:
            return
        offset = reached


def only_cut(text: str, limit: int | None = None) -> str:
    """Stands in for the masker where no text that is read is kept."""
    return text[:limit]
