"""The bytes of a remnant: a segment that leaves its start to another generation's.

Its first line gives the length and the CRC-32 of that start, and a frame with the rest follows.
The line is not in a skippable frame, so that `zstd` refuses the file instead of giving a part.
"""

import re
import zlib
from typing import NamedTuple

from recalld.archive import frames
from recalld.archive.frames import Extent

HEADER_BYTES = 32
_HEADER = re.compile(rb"shares (\d{1,7}) (\d{1,10})\n")


class Share(NamedTuple):
    size: int
    checksum: int


def pack(data: bytes, shared: int, extent: Extent) -> bytes:
    header = b"shares %d %d\n" % (shared, zlib.crc32(data[:shared]))
    return header + frames.pack(data[shared:], extent)


def share_of(stored: bytes) -> Share | None:
    """Return None if these are not the first bytes of a remnant."""
    found = _HEADER.match(stored)
    return Share(int(found[1]), int(found[2])) if found else None


def as_segment(remnant: bytes, start: int, other: bytes) -> bytes | None:
    """Return the plain segment, if the `other` one has its start and the rest is sound."""
    if not (share := share_of(remnant)):
        return None
    data = b"".join(frame.data for frame in frames.unpack(other, start))[: share.size]
    stored = remnant.partition(b"\n")[2]
    rest = next(frames.unpack(stored, start + share.size), None)
    if Share(len(data), zlib.crc32(data)) != share or not rest or rest.end != len(stored):
        return None
    return frames.pack(data + rest.data, rest.extent)
