"""Reads a result that was too long for its transcript, for the index and for replies."""

from collections.abc import Callable, Iterable

from recalld.index.passages import MAX_ENTRY_CHARS
from recalld.index.text import without_cut_word

_READ_BYTES = 2 * MAX_ENTRY_CHARS


def read_saved_output(read: Callable[[int, int], Iterable[bytes]], size: int) -> str:
    """`read` yields the file's bytes between two offsets. The text is not yet cleaned."""
    text = b"".join(read(0, min(size, _READ_BYTES))).decode(errors="replace")
    return without_cut_word(text) if size > _READ_BYTES else text
