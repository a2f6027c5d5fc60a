"""Keeps a forgotten session's text out of the forks that are made of it afterwards.

A fork begins with copies of the session's records. It is archived with spaces in place of those,
and of every line that may retell them, so that its own turns keep their offsets.
"""

import hashlib
import os
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from io import BytesIO, RawIOBase
from pathlib import Path
from typing import BinaryIO, NamedTuple, cast

from msgspec.structs import replace

from recalld.archive.marks import Marks
from recalld.archive.segments import PatchedSegments
from recalld.archive.store import Archive, SessionKey
from recalld.transcripts import FORMATS
from recalld.transcripts.jsonl import split_lines
from recalld.transcripts.model import Kind, Lineage, only_cut, passes

_DIGEST_BYTES = 8
_STEP_BYTES = 64 << 10


class _Forgotten(NamedTuple):
    sessions: set[str]
    records: bytes  # sorted digests; a set would take ten times the memory

    def is_copied_by(self, line: Lineage) -> bool:
        return any(map(self.sessions.__contains__, line.origins)) or self._holds(line.record)

    def _holds(self, record: str) -> bool:
        def at(place: int) -> bytes:
            return self.records[place * _DIGEST_BYTES : (place + 1) * _DIGEST_BYTES]

        wanted, places = _digest(record), range(len(self.records) // _DIGEST_BYTES)
        return bool(record) and at(bisect_left(places, wanted, key=at)) == wanted


_cache: dict[str, tuple[object, _Forgotten]] = {}  # by agent, with the tombstones' stamp


def archived_records(archive: Archive, key: SessionKey) -> set[bytes]:
    """Return the digests of the ids of a session's records."""
    session = archive.session(key)
    return {
        digest
        for folder in session.generation_folders()
        if ".jsonl" in folder
        for digest in _digests(key.agent, _lines(PatchedSegments(session.folder / folder).read()))
    }


def with_records(records: bytes, more: Iterable[bytes]) -> bytes:
    return b"".join(sorted({*_split(records), *more}))


def note_later_records(tombstones: Marks, agent: str, new_file: str) -> None:
    """A forgotten session may have gone on, and a fork, which lies beside it, copies that too."""
    for session in _forgotten(tombstones, agent).sessions:
        with (
            suppress(FileNotFoundError, ValueError),
            open(Path(new_file).with_name(f"{session}.jsonl"), "rb") as source,
        ):
            mark = tombstones.load(agent, session)
            if (size := source.seek(0, os.SEEK_END)) > mark.size:
                source.seek(_line_start(source, mark.size))
                records = with_records(mark.records, _digests(agent, _lines(_chunks(source))))
                tombstones.save(replace(mark, records=records, size=size))
                clear_cache()


def clear_cache() -> None:
    """A folder's time may be too coarse to show that a tombstone was just written."""
    _cache.clear()


def copies_forgotten(tombstones: Marks, agent: str, source: BinaryIO, start: int) -> bool:
    """Tell whether a transcript holds a forgotten session's record from `start` on."""
    lineage, forgotten = FORMATS[agent].lineage, _forgotten(tombstones, agent)
    if not (lineage and forgotten.sessions):
        return False
    source.seek(_line_start(source, start))
    return any(forgotten.is_copied_by(lineage(line)) for line in _lines(_chunks(source)))


def blanked(tombstones: Marks, key: SessionKey, source: BinaryIO) -> BinaryIO:
    """Return the fork as it is archived. It ends at its last whole line."""
    return cast(BinaryIO, _Blanked(_forgotten(tombstones, key.agent), key, source))


class _Blanked(RawIOBase):
    def __init__(self, forgotten: _Forgotten, key: SessionKey, source: BinaryIO) -> None:
        self._forgotten, self._source, self._position = forgotten, source, 0
        self._lineage = FORMATS[key.agent].lineage or (lambda line: Lineage())
        self._size = _line_start(source, source.seek(0, os.SEEK_END))
        self._copied = range(0)
        source.seek(0)
        if self._lineage(first := next(_lines(_chunks(source)), b"")).is_header:
            own = _first_own_prompt(key, source)
            self._size = self._size if own else min(self._size, len(first))
            self._copied = range(len(first), own)

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (self._size if whence == os.SEEK_END else 0)
        return self._position

    def read(self, size: int = -1) -> bytes:
        start = self._position
        end = self._size if size < 0 else min(self._size, start + size)
        first = at = self._source.seek(_line_start(self._source, start))
        lines = BytesIO()
        for line in _lines(_chunks(self._source)) if start < end else ():
            lines.write(line if self._keeps(line, at) else b"\n".rjust(len(line)))
            if (at := at + len(line)) >= end:
                break
        data = lines.getvalue()[start - first : max(start, end) - first]
        self._position += len(data)
        return data

    def _keeps(self, line: bytes, offset: int) -> bool:
        found = self._lineage(line)
        if found.is_header:
            return not offset
        return found.is_new and not (offset in self._copied or self._forgotten.is_copied_by(found))


def _first_own_prompt(key: SessionKey, source: BinaryIO) -> int:
    """For a format whose copies only its reader can tell. Return 0 while there is none."""

    def read_from(offset: int) -> Iterator[bytes]:
        source.seek(offset)
        return _chunks(source)

    reader = FORMATS[key.agent].reader(key.session, "", b"", only_cut)
    for reading, _ in passes(reader, read_from, budget=_STEP_BYTES):
        prompts = {entry.turn for entry in reading.entries if entry.kind is Kind.PROMPT}
        for opening in reading.openings:
            if opening.turn in prompts and not opening.copied:
                return opening.offset
    return 0


def _forgotten(tombstones: Marks, agent: str) -> _Forgotten:
    stamp = tombstones.stamp(agent)
    if not (found := _cache.get(agent)) or found[0] != stamp:
        sessions = {session for of, session in tombstones if of == agent}
        digests = (d for id in sessions for d in _split(tombstones.load(agent, id).records))
        found = _cache[agent] = stamp, _Forgotten(sessions, with_records(b"", digests))
    return found[1]


def _digests(agent: str, lines: Iterable[bytes]) -> Iterator[bytes]:
    if lineage := agent in FORMATS and FORMATS[agent].lineage:
        yield from (_digest(found.record) for found in map(lineage, lines) if found.record)


def _digest(record: str) -> bytes:
    return hashlib.blake2b(record.encode(), digest_size=_DIGEST_BYTES).digest()


def _split(records: bytes) -> Iterator[bytes]:
    return (records[at : at + _DIGEST_BYTES] for at in range(0, len(records), _DIGEST_BYTES))


def _chunks(source: BinaryIO) -> Iterator[bytes]:
    """A source may be a view without a buffer, whose own lines are read byte by byte."""
    return iter(partial(source.read, _STEP_BYTES), b"")


def _lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """However long, and with their newlines, because a fork's own lines are archived exactly."""
    return (line + b"\n" * is_ended for line, _, is_ended in split_lines(chunks))


def _line_start(source: BinaryIO, offset: int) -> int:
    while offset:
        start = source.seek(max(0, offset - _STEP_BYTES))
        if (found := source.read(offset - start).rfind(b"\n")) >= 0:
            return start + found + 1
        offset = start
    return 0
