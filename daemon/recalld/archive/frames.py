"""The bytes of one segment: checksummed zstd frames, each followed by a trailer.

A trailer is a skippable frame, which `zstd` ignores. The last one gives the length and checksums
of the whole file without decompressing any of it.
"""

import struct
import zlib
from collections.abc import Iterator
from typing import NamedTuple

import zstandard

SEGMENT_BYTES = 4 << 20
TAIL_BYTES = 4096
HEADER_BYTES = 18  # the most that a frame's header takes

_TRAILER = struct.Struct("<4sIQIII")
TRAILER_BYTES = _TRAILER.size
_SKIPPABLE = b"\x50\x2a\x4d\x18"
_TRAILER_PAYLOAD = TRAILER_BYTES - 8
# A window as large as a segment, because transcripts repeat whole files.
_QUICK, _TIGHT = (
    zstandard.ZstdCompressionParameters.from_level(level, window_log=22, write_checksum=True)
    for level in (3, 6)
)
# Short frames shrink least, so they repay the higher level best.
_TIGHT_UP_TO_BYTES = 512 << 10


class Extent(NamedTuple):
    """How much of the source is archived."""

    size: int = 0
    checksum: int = 0  # CRC-32 of all of it
    tail_size: int = 0
    tail_checksum: int = 0  # CRC-32 of its last `tail_size` bytes

    def after(self, data: bytes, tail: bytes) -> "Extent":
        """Return the extent once `data` is added and the source ends in `tail`."""
        checksum = zlib.crc32(data, self.checksum)
        return Extent(self.size + len(data), checksum, len(tail), zlib.crc32(tail))


class Frame(NamedTuple):
    data: bytes
    extent: Extent
    end: int  # where its trailer ends in the segment


def segment_name(start: int) -> str:
    return f"{start:012d}.zst"


def pack(data: bytes, extent: Extent) -> bytes:
    parameters = _TIGHT if len(data) <= _TIGHT_UP_TO_BYTES else _QUICK
    frame = zstandard.ZstdCompressor(compression_params=parameters).compress(data)
    return frame + _TRAILER.pack(_SKIPPABLE, _TRAILER_PAYLOAD, *extent)


def unpack(stored: bytes, start: int) -> Iterator[Frame]:
    """Yield the frames of the segment that begins at `start`, up to the first bad one."""
    decompressor, view = zstandard.ZstdDecompressor(), memoryview(stored)
    position, size = 0, start
    while position < len(stored):
        try:
            end = _frame_end(view, position)
            if not 0 <= zstandard.frame_content_size(view[position:end]) <= SEGMENT_BYTES:
                return
            data = decompressor.decompress(view[position:end])
        except zstandard.ZstdError:
            return
        position, size = end + TRAILER_BYTES, size + len(data)
        extent = unpack_trailer(stored[end:position], start)
        if not extent or extent.size != size:
            return
        yield Frame(data, extent, position)


def unpack_trailer(stored: bytes, start: int) -> Extent | None:
    if len(stored) != TRAILER_BYTES:
        return None
    magic, payload, *fields = _TRAILER.unpack(stored)
    extent = Extent(*fields)
    is_sound = (
        (magic, payload) == (_SKIPPABLE, _TRAILER_PAYLOAD)
        and start < extent.size <= start + SEGMENT_BYTES
        and extent.tail_size == min(extent.size, TAIL_BYTES)
    )
    return extent if is_sound else None


def first_frame_size(header: bytes) -> int:
    """Return how many of the source's bytes the first frame holds; -1 if it is no frame."""
    try:
        return zstandard.frame_content_size(header)
    except zstandard.ZstdError:
        return -1


def is_unfinished(rest: bytes) -> bool:
    """Tell whether the bytes after the last sound frame are an append that was cut short."""
    written = rest.rstrip(b"\0")  # after a power cut, unwritten blocks may read as zeros
    try:
        return _frame_end(memoryview(written), 0) + TRAILER_BYTES > len(written)
    except zstandard.ZstdError:
        return len(written) < HEADER_BYTES


def _frame_end(stored: memoryview, position: int) -> int:
    """Walk a frame's block headers (RFC 8878, 3.1.1.2); the library does not expose this."""
    position += zstandard.frame_header_size(stored[position : position + HEADER_BYTES])
    is_last = False
    while not is_last and position < len(stored):
        header = int.from_bytes(stored[position : position + 3], "little")
        is_last, is_run = bool(header & 1), header >> 1 & 3 == 1
        position += 3 + (1 if is_run else header >> 3)
    return position + 4  # the checksum
