"""The secrets that the user has had removed, and those that were typed into notes.

A removed one is overwritten in the archive, and the index lets go of it.
"""

import json
import logging
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import zstandard
from msgspec import Struct

from recalld.archive import frames, journal, sharing, small
from recalld.archive.durable import (
    add_checksum,
    read_document,
    replace_file,
    sync_folder,
    write_document,
)
from recalld.archive.frames import SEGMENT_BYTES, TAIL_BYTES
from recalld.archive.manifest import Generation, Manifest
from recalld.archive.removals import Removal, Scrubber, scrubber_of
from recalld.archive.segments import PatchedSegments, Segments
from recalld.archive.store import Archive, SessionKey
from recalld.errors import ArchiveDamage
from recalld.history.view import readings
from recalld.index import sightings
from recalld.index.database import Index
from recalld.index.sightings import Sighting
from recalld.ingest.forgetting import erase_from_index
from recalld.secrets.known import Fingerprint
from recalld.transcripts import FORMATS
from recalld.transcripts.model import Role

_ASIDE, _ALL_ASIDE = ".scrubbed", "all-scrubbed"

log = logging.getLogger(__name__)


class Holder(NamedTuple):
    """An archived file that holds the secret."""

    key: SessionKey
    generation: Generation
    places: int


def find_holders(
    archive: Archive, removal: Removal, keys: Iterable[SessionKey]
) -> Iterator[Holder]:
    scrubber = scrubber_of((removal,))
    for key in keys:
        session = archive.session(key)
        for generation in session.load().generations:
            if places := _Scrubbed(session.folder / generation.folder, scrubber).count():
                yield Holder(key, generation, places)


def is_part_of_format(archive: Archive, removal: Removal, holder: Holder) -> bool:
    """Tell whether a transcript would read as another conversation without the value."""
    key, generation, _ = holder
    if generation.role is Role.SIDE or key.agent not in FORMATS:
        return False
    folder = archive.session(key).folder / generation.folder

    def shape(segments: Segments) -> list[object]:
        return [
            (
                r.damaged,
                r.unknown,
                [o.folder for o in r.openings],
                [(e.kind, e.time) for e in r.entries],
            )
            for r in readings(key, generation.name, segments, segments.extent().size)
        ]

    return shape(PatchedSegments(folder)) != shape(_Scrubbed(folder, scrubber_of((removal,))))


def remove_secret(archive: Archive, index: Index, removal: Removal) -> None:
    """Run this while nothing else writes."""
    archive.removals.begin(removal)
    finish_removals(archive, index)


def finish_removals(archive: Archive, index: Index) -> None:
    for removal in archive.removals.all:
        index.secrets.update(removal.fingerprints())  # for what is typed, saved or fetched
    for removal in archive.removals.unfinished():
        keys = [key for key in archive.sessions() if scrub_session(archive, key, removal)]
        erase_from_index(index, keys)
        archive.removals.finish(removal)
        log.info("removed a secret from %d sessions", len(keys))


def scrub_session(archive: Archive, key: SessionKey, removal: Removal) -> bool:
    """Return whether it holds the secret, or did. After a crash it can be repeated."""
    session, scrubber = archive.session(key), scrubber_of((removal,))
    with session.locked(create=False):
        manifest = Manifest(key.session)
        with suppress(ArchiveDamage):  # the bytes are scrubbed all the same
            manifest = session.load()
        listed = {generation.folder: generation for generation in manifest.generations}
        has_changed = any(removal.id in generation.removals for generation in listed.values())
        for folder in session.generation_folders():
            has_changed |= _scrub_rescued(session.rescued_path(folder), scrubber)
            _put_in_place(session.folder / folder)
            if not (segments := _Scrubbed(session.folder / folder, scrubber)).count():
                continue
            has_changed, newest = True, None
            small.unfold(session.folder)
            for each in (segments, *segments.siblings()):
                sharing.make_plain(each)
            if generation := listed.get(folder):
                generation.scrubbed = sorted({*generation.removals, removal.id})
                session.save(manifest)
                if generation.is_journal and key.machine == archive.machine:
                    newest = journal.Newest(segments.folder, generation.size)
            segments.rewrite()
            if generation and newest and not (newest.lost or generation.superseded):
                # Its last version has a checksum, which must change with it.
                pieces = FORMATS[key.agent].pieces
                journal.add_version(Segments(segments.folder), scrubber.scrub(newest.data), pieces)
        for path in session.folder.glob(".newest/*.zst"):
            _scrub_plain_copy(path, scrubber)
        # These cannot be searched, and were only kept in case something in them is readable.
        for leftover in ("**/*.damaged-*", "**/*.partial") if has_changed else ():
            for path in list(session.folder.glob(leftover)):
                path.unlink()
    return has_changed


class _Scrubbed(PatchedSegments):
    def __init__(self, folder: Path, scrubber: Scrubber) -> None:
        super().__init__(folder)
        self._scrubber, self._stored = scrubber, PatchedSegments(folder)
        self._size = self._stored.extent().size

    def count(self) -> int:
        places = 0
        for start in range(0, self._size, SEGMENT_BYTES):
            first, last = self._scrubber.around(start, start + SEGMENT_BYTES)
            spans = self._scrubber.spans(self._as_stored(first, last))
            places += sum(0 <= first + at - start < SEGMENT_BYTES for at, _ in spans)
        return places

    def rewrite(self) -> None:
        """All is written aside first, because checksums run on from one segment to the next."""
        was = now = _Running(0, b"")
        for start in range(0, self._size, SEGMENT_BYTES):
            size = min(self._size - start, SEGMENT_BYTES)
            old, new = self._as_stored(start, start + size), self._decompress(start, size)
            for _, extent, _ in list(frames.unpack(self.stored(start), start))[-1:]:
                # What is lost has no part in the difference between two checksums, so those of a
                # damaged file stay true, and it can still be mended from its source.
                sound = extent.size - start
                a, b = was.after(old[:sound]), now.after(new[:sound])
                changed = extent._replace(
                    checksum=extent.checksum ^ a.checksum ^ b.checksum,
                    tail_checksum=extent.tail_checksum ^ zlib.crc32(a.tail) ^ zlib.crc32(b.tail),
                )
                if changed != extent:
                    aside = self.path(start).with_suffix(_ASIDE)
                    replace_file(aside, frames.pack(new[:sound], changed))
            was, now = was.after(old), now.after(new)
        replace_file(self.folder / _ALL_ASIDE, b"")
        _put_in_place(self.folder)

    def _decompress(self, start: int, size: int) -> bytes:
        return self._scrubber.read(self._as_stored, start, start + size)

    def _as_stored(self, start: int, end: int) -> bytes:
        return b"".join(self._stored.read(start, min(end, self._size)))


class _Running(NamedTuple):
    checksum: int
    tail: bytes

    def after(self, data: bytes) -> "_Running":
        tail = (self.tail + data[-TAIL_BYTES:])[-TAIL_BYTES:]
        return _Running(zlib.crc32(data, self.checksum), tail)


def _put_in_place(folder: Path) -> None:
    if (folder / _ALL_ASIDE).exists():
        for path in folder.glob(f"*{_ASIDE}"):
            path.replace(path.with_suffix(".zst"))
        sync_folder(folder)
        (folder / _ALL_ASIDE).unlink()


def _scrub_plain_copy(path: Path, scrubber: Scrubber) -> None:
    with suppress(zstandard.ZstdError):
        if scrubber.spans(data := zstandard.decompress(path.read_bytes())):
            journal.write_plain_copy(path, scrubber.scrub(data))


def _scrub_rescued(path: Path, scrubber: Scrubber) -> bool:
    with suppress(FileNotFoundError, ValueError):
        if scrubber.spans(stored := path.read_bytes()):
            turns = json.loads(scrubber.scrub(stored))["turns"]
            replace_file(path, json.dumps({"turns": turns}).encode())
            add_checksum(path)
            return True
    return False


class _Typed(Struct):
    secrets: list[Fingerprint]


def keep_typed(index: Index, secrets: list[Fingerprint]) -> None:
    """Keep the fingerprints of secrets that were masked in notes, which no transcript may name."""
    write_document(_typed_path(index), _Typed(sorted({*_typed(index), *secrets})))


def make_typed_known(index: Index) -> None:
    """The index may be new, so it is told at each start."""
    sightings.save(index.writer, None, [Sighting(secret, True, []) for secret in _typed(index)])


def _typed(index: Index) -> list[Fingerprint]:
    with suppress(FileNotFoundError, ValueError):
        return read_document(_typed_path(index), _Typed).secrets
    return []


def _typed_path(index: Index) -> Path:
    return index.path.with_name("typed-secrets.json")
