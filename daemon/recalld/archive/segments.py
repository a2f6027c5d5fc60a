"""One generation of one file: a run of zstd segments, each named by its offset in the source.

Every append is a checksummed frame and then a trailer, a skippable frame that `zstd` ignores.
The last trailer gives the length and checksums of the whole file without decompressing any.
"""

import os
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

import zstandard

from recalld.archive.durable import append_file, make_folder, replace_file
from recalld.errors import ArchiveDamage

SEGMENT_BYTES = 4 << 20
TAIL_BYTES = 4096

_TRAILER = struct.Struct("<4sIQIII")
_SKIPPABLE = b"\x50\x2a\x4d\x18"
_TRAILER_PAYLOAD = _TRAILER.size - 8
# A window as large as a segment, because transcripts repeat whole files.
_PARAMETERS = zstandard.ZstdCompressionParameters.from_level(3, window_log=22, write_checksum=True)


class Extent(NamedTuple):
    """How much of the source is archived."""

    size: int = 0
    checksum: int = 0  # CRC-32 of all of it
    tail_size: int = 0
    tail_checksum: int = 0  # CRC-32 of its last `tail_size` bytes

    def trailer(self) -> bytes:
        return _TRAILER.pack(_SKIPPABLE, _TRAILER_PAYLOAD, *self)


class Segments:
    """Only one writer at a time; readers need no lock."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._last_append = (0, b"")  # saves decompressing what was compressed just now

    def path(self, start: int) -> Path:
        return self.folder / f"{start:012d}.zst"

    def starts(self) -> list[int]:
        try:
            names = os.listdir(self.folder)
        except FileNotFoundError:
            return []
        return sorted(int(n[:12]) for n in names if n[12:] == ".zst" and n[:12].isdecimal())

    def stored_size(self) -> int:
        return sum(self.path(start).stat().st_size for start in self.starts())

    def extent(self) -> Extent:
        """Return what is safely archived, which leaves out a torn last frame."""
        for start in reversed(self.starts()):
            if extent := self._last_trailer(start) or self._sound_part(start)[0]:
                return extent
        return Extent()

    def drop_torn_frame(self) -> None:
        """Make the last segment end at a trailer, as a crash may not have left it."""
        starts = self.starts()
        if starts and not self._last_trailer(starts[-1]):
            _, sound = self._sound_part(starts[-1])
            if sound:
                replace_file(self.path(starts[-1]), sound)
            else:
                self.path(starts[-1]).unlink()

    def is_start_of(self, source: BinaryIO, thorough: bool) -> bool:
        """Tell whether `source` begins with what is archived, by its last bytes or by all."""
        extent = self.extent()
        source.seek(extent.size - extent.tail_size)
        tail = source.read(extent.tail_size)
        if len(tail) < extent.tail_size or zlib.crc32(tail) != extent.tail_checksum:
            return False
        if not thorough:
            return True
        source.seek(0)
        checksum = 0
        for start in range(0, extent.size, SEGMENT_BYTES):
            checksum = zlib.crc32(source.read(min(SEGMENT_BYTES, extent.size - start)), checksum)
        return checksum == extent.checksum

    def append_from(self, source: BinaryIO, until: int) -> None:
        """Archive `source` from where the archive ends up to the offset `until`."""
        self.drop_torn_frame()
        extent = self.extent()
        while extent.size < until:
            within = extent.size % SEGMENT_BYTES
            # The archived tail is read again with the new bytes. If it has changed, the source
            # was rewritten just now, and what follows it belongs to another generation.
            source.seek(extent.size - extent.tail_size)
            read = source.read(extent.tail_size + min(SEGMENT_BYTES - within, until - extent.size))
            data = read[extent.tail_size :]
            if not data or zlib.crc32(read[: extent.tail_size]) != extent.tail_checksum:
                return
            start, tail = extent.size - within, read[-TAIL_BYTES:]
            self._last_append = extent.size, data
            checksum = zlib.crc32(data, extent.checksum)
            extent = Extent(extent.size + len(data), checksum, len(tail), zlib.crc32(tail))
            if within:
                append_file(self.path(start), pack(data, extent))
                if extent.size % SEGMENT_BYTES == 0:
                    self.repack(start)
            else:
                make_folder(self.folder)
                replace_file(self.path(start), pack(data, extent))

    def repack(self, start: int) -> None:
        """Rewrite a segment of many small frames as one frame."""
        frames = list(self._frames(start))
        if len(frames) > 1 and frames[-1][2] == self.path(start).stat().st_size:
            data = b"".join(data for data, _, _ in frames)
            replace_file(self.path(start), pack(data, frames[-1][1]))

    def read(self, start: int = 0, end: int | None = None) -> Iterator[bytes]:
        """Yield the source's bytes in [start, end), at most a segment at a time."""
        end = self.extent().size if end is None else end
        while start < end:
            first, data = self._last_append
            if not first <= start < first + len(data):
                first = start - start % SEGMENT_BYTES
                data = self._decompress(first, min(end - first, SEGMENT_BYTES))
            yield data[start - first : end - first]
            start = first + len(data)

    def _decompress(self, start: int, size: int) -> bytes:
        pieces, missing = [], size
        for data, _, _ in self._frames(start):
            pieces.append(data)
            missing -= len(data)
            if missing <= 0:
                return b"".join(pieces)
        raise ArchiveDamage(f"{self.path(start)} is missing or damaged")

    def _frames(self, start: int) -> Iterator[tuple[bytes, Extent, int]]:
        """Yield each frame's bytes, its extent and where it ends, up to the first bad one."""
        try:
            stored = self.path(start).read_bytes()
        except FileNotFoundError:
            return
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
            position, size = end + _TRAILER.size, size + len(data)
            extent = _unpack_trailer(stored[end:position], start)
            if not extent or extent.size != size:
                return
            yield data, extent, position

    def _last_trailer(self, start: int) -> Extent | None:
        with open(self.path(start), "rb", buffering=0) as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - _TRAILER.size))
            return _unpack_trailer(file.read(), start)

    def _sound_part(self, start: int) -> tuple[Extent | None, bytes]:
        extent, end = None, 0
        for frame in self._frames(start):
            _, extent, end = frame
        return extent, self.path(start).read_bytes()[:end]


def pack(data: bytes, extent: Extent) -> bytes:
    frame = zstandard.ZstdCompressor(compression_params=_PARAMETERS).compress(data)
    return frame + extent.trailer()


def _unpack_trailer(stored: bytes, start: int) -> Extent | None:
    if len(stored) != _TRAILER.size:
        return None
    magic, payload, *fields = _TRAILER.unpack(stored)
    extent = Extent(*fields)
    is_sound = (
        (magic, payload) == (_SKIPPABLE, _TRAILER_PAYLOAD)
        and start < extent.size <= start + SEGMENT_BYTES
        and extent.tail_size == min(extent.size, TAIL_BYTES)
    )
    return extent if is_sound else None


def _frame_end(stored: memoryview, position: int) -> int:
    """Walk a frame's block headers (RFC 8878, 3.1.1.2); the library does not expose this."""
    position += zstandard.frame_header_size(stored[position : position + 18])
    is_last = False
    while not is_last and position < len(stored):
        header = int.from_bytes(stored[position : position + 3], "little")
        is_last, is_run = bool(header & 1), header >> 1 & 3 == 1
        position += 3 + (1 if is_run else header >> 3)
    return position + 4  # the checksum
