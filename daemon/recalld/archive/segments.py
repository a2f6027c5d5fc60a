"""One generation of one file: a run of zstd segments, each named by its offset in the source."""

import os
import zlib
from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

from recalld.archive import frames, remnants, small
from recalld.archive.durable import append_file, make_folder, replace_file, set_aside
from recalld.archive.frames import SEGMENT_BYTES, TAIL_BYTES, Extent, pack
from recalld.archive.names import subfolders
from recalld.errors import ArchiveDamage

FILLER_END = b"\0\n"  # what is lost reads as one line of NULs


class Segments:
    """Only one writer at a time; readers need no lock."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.may_have_grown = False  # through this object
        self._last_append = (0, b"")  # saves decompressing what was compressed just now

    def path(self, start: int) -> Path:
        return self.folder / frames.segment_name(start)

    def starts(self) -> list[int]:
        """The folder is asked again, for a small session may have been unfolded meanwhile."""
        return self._listed() or ([0] if self._in_small_file() else self._listed())

    def stored(self, start: int) -> bytes:
        """Return a segment's frames, those of a remnant made whole; nothing if it is missing."""
        stored = self._on_disk(start)
        for other in self.siblings() if remnants.share_of(stored) else ():
            if whole := remnants.as_segment(stored, start, other._on_disk(start)):
                return whole
        return stored

    def share(self, start: int) -> remnants.Share | None:
        """Return what a segment leaves to another generation, if it is a remnant."""
        return remnants.share_of(self._on_disk(start, remnants.HEADER_BYTES))

    def siblings(self) -> list["Segments"]:
        """Return the other generations of this file, the newest first. Sync may renumber them."""
        name = self.folder.name.rpartition("@")[0]
        folders = [f for f in subfolders(self.folder.parent) if f.rpartition("@")[0] == name]
        folders.sort(key=lambda folder: (len(folder), folder), reverse=True)
        return [Segments(self.folder.with_name(f)) for f in folders if f != self.folder.name]

    def stored_size(self, with_links: bool = True) -> int:
        if not (starts := self._listed()):
            return len(self._on_disk(0))
        files = (self.path(start).stat() for start in starts)
        return sum(file.st_size for file in files if with_links or file.st_nlink == 1)

    def extent(self) -> Extent:
        """Return what is safely archived, which leaves out a torn last frame."""
        for start in reversed(self.starts()):
            if extent := self.last_trailer(start):
                return extent
            if sound := list(frames.unpack(self.stored(start), start)):
                return sound[-1].extent
        return Extent()

    def last_trailer(self, start: int) -> Extent | None:
        try:
            with self._open(start) as file:
                file.seek(max(0, file.seek(0, os.SEEK_END) - frames.TRAILER_BYTES))
                return frames.unpack_trailer(file.read(), start)
        except FileNotFoundError:
            return None

    def first_frame_size(self, start: int) -> int:
        header = self._on_disk(start, remnants.HEADER_BYTES)
        header = self.stored(start) if remnants.share_of(header) else header
        return frames.first_frame_size(header[: frames.HEADER_BYTES])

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
        self.may_have_grown = True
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
            offset, start = extent.size, extent.size - within
            extent = extent.after(data, read[-TAIL_BYTES:])
            if within:
                self._append(start, pack(data, extent))
                if extent.size % SEGMENT_BYTES == 0:
                    self.repack(start)
            else:
                self.write(start, data, extent)
            self._last_append = offset, data

    def write(self, start: int, data: bytes, extent: Extent) -> None:
        self.may_have_grown = True
        self._replace(start, pack(data, extent))

    def drop_torn_frame(self) -> None:
        """Make the last segment end at a trailer, as a crash may not have left it."""
        for start in reversed(self.starts()):
            if self.last_trailer(start):
                return
            stored = self.stored(start)
            end = max((frame.end for frame in frames.unpack(stored, start)), default=0)
            # A first frame is written atomically, so only later ones are torn by a crash.
            if not end or not frames.is_unfinished(stored[end:]):
                set_aside(self.path(start))
            if end:
                replace_file(self.path(start), stored[:end])
                return
            self.path(start).unlink()

    def loose(self) -> list[int]:
        """Return the segments that hold more than one frame."""
        return [
            start
            for start in self.starts()
            if (extent := self.last_trailer(start))
            and not self.share(start)
            and self.first_frame_size(start) != extent.size - start
        ]

    def repack(self, start: int) -> None:
        """Rewrite a segment of many small frames as one frame, unless it is damaged."""
        stored = self.stored(start)
        sound = list(frames.unpack(stored, start))
        if len(sound) > 1 and sound[-1].end == len(stored):
            self.write(start, b"".join(frame.data for frame in sound), sound[-1].extent)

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

    def sound_part(self, start: int, size: int = SEGMENT_BYTES) -> bytes:
        """Return a segment's bytes up to its first bad frame; at least `size`, if it can."""
        pieces = []
        for frame in frames.unpack(self.stored(start), start):
            pieces.append(frame.data)
            if frame.extent.size >= start + size:
                break
        return b"".join(pieces)

    def _listed(self) -> list[int]:
        try:
            names = os.listdir(self.folder)
        except FileNotFoundError:
            return []
        return sorted(int(n[:12]) for n in names if n[12:] == ".zst" and n[:12].isdecimal())

    def _in_small_file(self) -> bytes:
        held = small.read(self.folder.parent)
        return held.segment if held and held.generation == self.folder.name else b""

    def _open(self, start: int) -> BinaryIO:
        with suppress(FileNotFoundError):
            return open(self.path(start), "rb")
        if not start and (stored := self._in_small_file()):
            return BytesIO(stored)
        return open(self.path(start), "rb")  # it may have been unfolded meanwhile

    def _replace(self, start: int, stored: bytes) -> None:
        make_folder(self.folder)
        replace_file(self.path(start), stored)

    def _append(self, start: int, frame: bytes) -> None:
        if self.path(start).exists():
            append_file(self.path(start), frame)
        else:  # it is in a small session's file
            self._replace(start, self.stored(start) + frame)

    def _on_disk(self, start: int, size: int = -1) -> bytes:
        try:
            with self._open(start) as file:
                return file.read(size)
        except FileNotFoundError:
            return b""

    def _decompress(self, start: int, size: int) -> bytes:
        data = self.sound_part(start, size)
        if len(data) < size:
            raise ArchiveDamage(f"{self.path(start)} is missing or damaged")
        return data


class PatchedSegments(Segments):
    """Reads a line of NULs in place of what is lost, so that every later offset holds."""

    def __init__(self, folder: Path, lost: set[Path] | None = None) -> None:
        super().__init__(folder)
        self.lost = set() if lost is None else lost  # the segments that had to be patched

    def _decompress(self, start: int, size: int) -> bytes:
        try:
            data = self.sound_part(start, size)
        except OSError:  # a bad sector
            data = b""
        if (missing := size - len(data)) > 0:
            self.lost.add(self.path(start))
            data += FILLER_END.rjust(missing, b"\0")[-missing:]
        return data
