"""Reconciles one generation of a file with its pieces in the store, and overwrites neither."""

import zlib
from collections.abc import Callable
from contextlib import AbstractContextManager
from itertools import groupby

from recalld.archive import frames
from recalld.archive.durable import set_aside
from recalld.archive.frames import SEGMENT_BYTES, TAIL_BYTES, Extent
from recalld.archive.segments import Segments
from recalld.archive.verify import drop_unfinished_append, find_damage
from recalld.errors import ArchiveDamage
from recalld.sync.layout import START_TAG, Piece, chain
from recalld.sync.vault import Vault


class Diverged(Exception):
    """The folder here holds other bytes than the store has under its name."""

    def __init__(self, folder: str) -> None:
        self.folder = folder


class Stream:
    """`locked` keeps ingest out. It is never held across a request."""

    def __init__(
        self,
        vault: Vault,
        name: str,
        pieces: list[Piece],
        segments: Segments,
        locked: Callable[[], AbstractContextManager[None]],
    ) -> None:
        self._vault, self._name, self._pieces = vault, name, pieces
        self._segments, self._locked = segments, locked
        self._damaged: set[int] = set()
        self.size = 0  # as of `compare`, so that no bytes are sent ahead of their manifest
        self.was_mended = self.has_received = False

    @property
    def remote_size(self) -> int:
        return max((piece.end for piece in self._pieces), default=0)

    def compare(self, deep: bool) -> None:
        """Find the damaged segments here, and raise Diverged if the sound ones disagree."""
        with self._locked():
            drop_unfinished_append(self._segments, 0)
            self.size = self._segments.extent().size
            self._damaged = set(find_damage(self._segments, 0, deep))
            try:
                if self._agrees():
                    return
            except ArchiveDamage:
                if deep:
                    raise
        if deep:
            raise Diverged(self._segments.folder.name)
        self.compare(deep=True)  # a flipped bit looks the same at first

    def receive(self) -> None:
        """Fetch what is missing or damaged here."""
        run = chain(self._pieces)
        for start, of_segment in groupby(run, lambda piece: piece.segment):
            pieces, here = list(of_segment), self._segments.last_trailer(start)
            end = here.size if here else start
            if end < pieces[-1].end or (start in self._damaged and end == pieces[-1].end):
                self._fill(start, pieces)

    def send(self) -> None:
        """Upload what the store lacks, a gap in the middle too."""
        while True:
            run = chain(self._pieces)
            start, tag = (run[-1].end, run[-1].tag_at_end) if run else (0, START_TAG)
            if start >= self.size:
                return
            later = (piece.start for piece in self._pieces if piece.start > start)
            end = min(self.size, start - start % SEGMENT_BYTES + SEGMENT_BYTES, *later)
            with self._locked():
                data, extent = self._read(start, end)
            if start and self._tag(start, self._checksum_at(start)) != tag:
                raise Diverged(self._segments.folder.name)
            piece = Piece(start, end, tag, self._tag(end, extent.checksum))
            self._vault.put(piece.name(self._name), frames.pack(data, extent))
            self._pieces.append(piece)

    def require_whole(self) -> None:
        run = chain(self._pieces)
        reached = run[-1].end if run else 0
        if reached < self.remote_size:
            raise self._vault.bad(f"{self._name}/{reached:012}-*", "is missing")

    def _agrees(self) -> bool:
        """Checksums run from the file's start, so the last place that both sides have will do."""
        for piece in reversed(chain(self._pieces)):
            needed = {piece.segment, piece.segment - SEGMENT_BYTES}
            if piece.end <= self.size and not needed & self._damaged:
                return self._tag(piece.end, self._checksum_at(piece.end)) == piece.tag_at_end
        return True

    def _fill(self, start: int, pieces: list[Piece]) -> None:
        with self._locked():
            data = b"" if start in self._damaged else self._segments.sound_part(start)
        if not (wanted := [piece for piece in pieces if piece.end > start + len(data)]):
            return
        fetched = [self._fetch(piece) for piece in wanted]
        data = data[: wanted[0].start - start] + b"".join(frame.data for frame in fetched)
        extent = fetched[-1].extent
        with self._locked():
            here = self._segments.sound_part(start)
            if here.startswith(data) and start not in self._damaged:
                return  # ingest was quicker
            fits = zlib.crc32(data, self._checksum_at(start)) == extent.checksum
            if not (fits and data.startswith(here)):
                raise Diverged(self._segments.folder.name)
            if start in self._damaged:
                set_aside(self._segments.path(start))
                self._damaged.remove(start)
                self.was_mended = True
            self._segments.write(start, data, extent)
            self.size, self.has_received = max(self.size, extent.size), True

    def _fetch(self, piece: Piece) -> frames.Frame:
        name = piece.name(self._name)
        frame = next(frames.unpack(self._vault.get(name), piece.start), None)
        if not frame or frame.extent.size != piece.end:
            raise self._vault.bad(name, "is malformed")
        return frame

    def _read(self, start: int, end: int) -> tuple[bytes, Extent]:
        """Return bytes of one segment, and the extent at their end. Damage is never passed on."""
        first = start - start % SEGMENT_BYTES
        before, here = self._checksum_at(first), self._segments.last_trailer(first)
        data = self._segments.sound_part(first)
        if not here or (first + len(data), zlib.crc32(data, before)) != here[:2] or here.size < end:
            raise self._damage(first)
        if here.size == end:
            return data[start - first :], here
        tail = b"".join(self._segments.read(max(0, end - TAIL_BYTES), end))
        return data[start - first : end - first], Extent(first, before).after(
            data[: end - first], tail
        )

    def _checksum_at(self, offset: int) -> int:
        if not offset:
            return 0
        first = (offset - 1) - (offset - 1) % SEGMENT_BYTES
        if (here := self._segments.last_trailer(first)) and here.size == offset:
            return here.checksum
        data = self._segments.sound_part(first, offset - first)[: offset - first]
        if first + len(data) < offset:
            raise self._damage(first)
        return zlib.crc32(data, self._checksum_at(first))

    def _tag(self, offset: int, checksum: int) -> str:
        return self._vault.key.tag(self._name, offset, checksum, length=8)

    def _damage(self, start: int) -> ArchiveDamage:
        return ArchiveDamage(
            f"{self._segments.path(start)} is damaged, and the store lacks some of it; "
            "run `recallctl check --deep`"
        )
