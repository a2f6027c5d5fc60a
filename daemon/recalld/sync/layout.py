"""The names of objects. A listing alone tells what a store holds; see docs/formats.md."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import msgspec
from msgspec import Struct

from recalld.archive.frames import SEGMENT_BYTES
from recalld.sync.keys import Key

VERSION = 1
RECORDS = "records"  # the shard of notes and tombstones
MACHINE = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}")
START_TAG = "0" * 8

_IN_SESSION = r"[^/]+/(?P<session>[0-9a-f]{2}/[0-9a-f]{22})/"
_MANIFEST = re.compile(_IN_SESSION + r"manifest-\d{6,}-[0-9a-f]{16}\.age", re.A)
_PIECE = re.compile(
    _IN_SESSION + r"([0-9a-f]{16})/(\d{12})-(\d{12})-([0-9a-f]{8})-([0-9a-f]{8})\.age", re.A
)
_RECORDS = re.compile(rf"[^/]+/{RECORDS}/[a-z0-9]+-[0-9a-f]{{16}}\.age")


class Head(Struct):
    """The one object that is overwritten. It saves listing the shards that are unchanged."""

    version: int
    token: str  # new with every write, so that a second writer shows
    digests: dict[str, str]  # by shard
    # Of each shard's objects. Nothing else would tell of a lost last piece, or a lost session.
    counts: dict[str, int] = msgspec.field(default_factory=dict)


class Piece(NamedTuple):
    """Bytes of one generation, within one segment. Tags stand for all that comes before."""

    start: int
    end: int
    tag_at_start: str
    tag_at_end: str

    @property
    def segment(self) -> int:
        return self.start - self.start % SEGMENT_BYTES

    def name(self, stream: str) -> str:
        return f"{stream}/{self.start:012}-{self.end:012}-{self.tag_at_start}-{self.tag_at_end}.age"


@dataclass
class RemoteSession:
    manifests: list[str] = field(default_factory=list)
    pieces: dict[str, list[Piece]] = field(default_factory=dict)  # by stream

    def names(self) -> list[str]:
        """Manifests last: while pieces are left, something must say whose they are."""
        pieces = [piece.name(stream) for stream, of in self.pieces.items() for piece in of]
        return pieces + self.manifests


@dataclass
class Shard:
    """What one machine holds under one prefix. Its users keep it up to date as they write."""

    sessions: dict[str, RemoteSession] = field(default_factory=dict)
    records: list[str] = field(default_factory=list)
    strays: list[str] = field(default_factory=list)

    def digest(self) -> str:
        names = self.records + [name for held in self.sessions.values() for name in held.names()]
        return hashlib.sha256(" ".join(sorted(names)).encode()).hexdigest()[:12] if names else ""

    def count(self) -> int:
        """A group of records counts once: it has two objects while one replaces the other."""
        groups = set(map(group_of, self.records))
        return len(groups) + sum(len(held.names()) for held in self.sessions.values())


def head_name(machine: str) -> str:
    return f"{machine}/head.age"


def session_place(key: Key, agent: str, session: str) -> str:
    """Return SHARD/SESSION, which is the same under every machine."""
    tag = key.tag("session", agent, session, length=24)
    return f"{tag[:2]}/{tag[2:]}"


def shard_of(place: str) -> str:
    return place.partition("/")[0]


def group_of(records_name: str) -> str:
    return records_name.rpartition("/")[2].partition("-")[0]


def read_listing(names: Iterable[str]) -> dict[str, Shard]:
    shards: dict[str, Shard] = {}
    for name in names:
        machine, _, rest = name.partition("/")
        if name == head_name(machine):
            continue
        shard = shards.setdefault(shard_of(rest), Shard())
        if found := _MANIFEST.fullmatch(name):
            shard.sessions.setdefault(found["session"], RemoteSession()).manifests.append(name)
        elif (found := _PIECE.fullmatch(name)) and (piece := _piece(*found.groups()[2:])):
            pieces = shard.sessions.setdefault(found["session"], RemoteSession()).pieces
            pieces.setdefault(name.rpartition("/")[0], []).append(piece)
        else:
            (shard.records if _RECORDS.fullmatch(name) else shard.strays).append(name)
    return shards


def chain(pieces: Iterable[Piece]) -> list[Piece]:
    """Return the run from offset 0 that gets furthest. Only racing writers leave several."""
    reached: dict[tuple[int, str], Piece | None] = {(0, START_TAG): None}
    for piece in sorted(pieces):
        if (piece.start, piece.tag_at_start) in reached:
            reached.setdefault((piece.end, piece.tag_at_end), piece)
    run, last = [], reached[max(reached)]
    while last:
        run.append(last)
        last = reached[last.start, last.tag_at_start]
    return run[::-1]


def _piece(start: str, end: str, tag_at_start: str, tag_at_end: str) -> Piece | None:
    piece = Piece(int(start), int(end), tag_at_start, tag_at_end)
    return piece if piece.start < piece.end <= piece.segment + SEGMENT_BYTES else None
