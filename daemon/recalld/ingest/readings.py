"""Reads a whole archived file, to learn which records it holds. Nothing is masked or stored."""

from collections.abc import Iterator

from recalld.archive.segments import Segments
from recalld.archive.store import SessionKey
from recalld.transcripts import FORMATS
from recalld.transcripts.model import Reading

# Bounds the memory that a pass needs, and how long it keeps other sessions waiting.
PASS_BYTES = 8 << 20


def readings(key: SessionKey, name: str, segments: Segments, end: int) -> Iterator[Reading]:
    reader, offset = FORMATS[key.agent].reader(key.session, name, b"", only_cut), 0
    while offset < end:
        reading, reached = reader.read(segments.read(offset, end), offset, PASS_BYTES)
        yield reading
        if reached == offset:
            return
        offset = reached


def only_cut(text: str, limit: int | None = None) -> str:
    return text[:limit]
