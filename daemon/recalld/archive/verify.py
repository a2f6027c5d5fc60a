"""Finds the damaged segments of one generation, and mends them from its source."""

import zlib
from collections.abc import Iterator
from typing import BinaryIO

from recalld.archive import frames
from recalld.archive.durable import set_aside
from recalld.archive.frames import SEGMENT_BYTES, TAIL_BYTES, Extent
from recalld.archive.segments import FILLER_END, Segments


def find_damage(segments: Segments, known_size: int, deep: bool) -> dict[int, str]:
    """Return what is wrong with each bad segment, by its start.

    `known_size` is how much was archived at least, which is all that shows a lost end.
    """
    size = max(known_size, segments.extent().size)
    present = segments.starts()
    damage = {}
    before: tuple[int, bytes] | None = (0, b"")
    for start in sorted({*range(0, size, SEGMENT_BYTES), *present}):
        if start not in present:
            damage[start], before = "it is missing", None
            continue
        try:
            problem = _structure_problem(segments, start, min(start + SEGMENT_BYTES, size))
            if deep and not problem:
                problem, before = _content_problem(segments.stored(start), start, before)
        except OSError as error:
            problem = f"it cannot be read ({error.strerror})"
        if problem:
            damage[start], before = problem, None
    return damage


def drop_unfinished_append(segments: Segments, known_size: int) -> None:
    """Take back what a crash left half written. That is no damage: it was never indexed."""
    for start in segments.starts()[-1:]:
        if segments.last_trailer(start) or segments.extent().size < known_size:
            return
        stored = segments.stored(start)
        end = max((frame.end for frame in frames.unpack(stored, start)), default=0)
        if end and frames.is_unfinished(stored[end:]):
            segments.drop_torn_frame()


def mend(
    segments: Segments, damaged: list[int], known_size: int, source: BinaryIO, is_current: bool
) -> set[int]:
    """Rewrite those of the `damaged` segments that `source` still holds, and return them.

    A checksum that survives at or after a segment's end proves the source's bytes. A lost end has
    none, so it is taken from the file that the generation mirrors, if nothing speaks against it.
    """
    size = max(known_size, segments.extent().size)
    extents = {start: extent for start, _, extent in _cut(source, size)}
    proven = max((s for s in extents if segments.last_trailer(s) == extents[s]), default=-1)
    rest = [start for start in range(0, size, SEGMENT_BYTES) if start > proven]
    takes_rest = is_current and all(
        start in damaged and start in extents and _agrees(segments, start, source, extents[start])
        for start in rest
    )
    mended = set()
    for start, data, extent in _cut(source, size):
        if extent != extents.get(start):
            break  # the source is being rewritten
        if start in damaged and (start <= proven or takes_rest):
            if start > proven:
                set_aside(segments.path(start))
            segments.write(start, data, extent)
            mended.add(start)
    return mended


def _structure_problem(segments: Segments, start: int, end: int) -> str:
    trailer = segments.last_trailer(start)
    if not trailer or trailer.size != end:
        return "it is cut short, or its end is damaged"
    if not 0 < segments.first_frame_size(start) <= end - start:
        return "its start is damaged"
    return ""


def _content_problem(
    stored: bytes, start: int, before: tuple[int, bytes] | None
) -> tuple[str, tuple[int, bytes] | None]:
    """`before` is the checksum and the tail of the source up to `start`, if they are known."""
    end = 0
    for data, extent, end in frames.unpack(stored, start):  # noqa: B007
        tail = ((before[1] if before else b"") + data[-TAIL_BYTES:])[-TAIL_BYTES:]
        if (before and zlib.crc32(data, before[0]) != extent.checksum) or (
            len(tail) == extent.tail_size and zlib.crc32(tail) != extent.tail_checksum
        ):
            return "it does not match its checksum", None
        before = extent.checksum, tail
    return ("", before) if end == len(stored) else ("it does not match its checksum", None)


def _agrees(segments: Segments, start: int, source: BinaryIO, extent: Extent) -> bool:
    """Tell whether all that is left of a damaged segment is also in the source."""
    sound, trailer = segments.sound_part(start), segments.last_trailer(start)
    source.seek(start)
    data = source.read(extent.size - start)
    if not data.startswith(sound) or (data != sound and data.endswith(FILLER_END)):
        return False  # with filler, it is what `restore` wrote of this very damage
    has_other_end = trailer and trailer.size == extent.size and trailer.checksum != extent.checksum
    return start + len(sound) == extent.size or not has_other_end


def _cut(source: BinaryIO, size: int) -> Iterator[tuple[int, bytes, Extent]]:
    """Yield the start, bytes and extent of each segment that the first `size` bytes would make."""
    extent, tail = Extent(), b""
    for start in range(0, size, SEGMENT_BYTES):
        source.seek(start)
        data = source.read(wanted := min(SEGMENT_BYTES, size - start))
        if len(data) < wanted:
            return
        tail = (tail + data[-TAIL_BYTES:])[-TAIL_BYTES:]
        extent = extent.after(data, tail)
        yield start, data, extent
