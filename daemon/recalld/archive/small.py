"""A small session as one file, because its folders would take four times the disk that it did.

The file stands in for a manifest and one segment, and is never changed. A change is written to the
session's folder, where it takes precedence, and `unfold` then moves the rest there too.
"""

import shutil
import struct
from pathlib import Path
from typing import NamedTuple

from zstandard import FRAME_HEADER

from recalld.archive import frames
from recalld.archive.durable import (
    PARTIAL_SUFFIX,
    decode_document,
    make_folder,
    replace_file,
    set_aside,
    sync_folder,
    syncing_at_once,
)
from recalld.archive.manifest import MANIFEST, Manifest
from recalld.archive.names import GENERATION_FOLDER

SMALL_BYTES = 32 << 10  # from here on, the folders take less than compression saves
PARTIAL = f"small{PARTIAL_SUFFIX}"
SUFFIX = "@.zst"  # no session's folder has an "@" in its name
UNNAMED = "unnamed@0"  # the generation of a file that has lost its start

_HEADER = struct.Struct("<4sI")
_SKIPPABLE = b"\x51\x2a\x4d\x18"


class Small(NamedTuple):
    generation: str  # its folder
    manifest: bytes
    segment: bytes

    def encode(self) -> bytes:
        """`zstd` skips all but the segment, and so prints the transcript."""
        described = self.generation.encode() + b"\n" + self.manifest
        return _HEADER.pack(_SKIPPABLE, len(described)) + described + self.segment

    def is_sound(self) -> bool:
        ends = [frame.end for frame in frames.unpack(self.segment, 0)]
        return _listed(self.manifest) == [self.generation] and ends[-1:] == [len(self.segment)]


def path_of(session: Path) -> Path:
    return session.with_name(session.name + SUFFIX)


def read(session: Path) -> Small | None:
    """Take the file of the session with this folder apart, however it is damaged."""
    try:
        data = path_of(session).read_bytes()
    except FileNotFoundError:
        return None
    end = _HEADER.size + int.from_bytes(data[4 : _HEADER.size], "little")
    if data[end - 2 : end] != b"\n}" and (found := data.find(FRAME_HEADER)) >= 0:
        end = found
    named = GENERATION_FOLDER.match(data, _HEADER.size, end)
    generation = named[0].decode() if named else UNNAMED
    manifest = data[data.find(b"{", _HEADER.size) : end]
    if f'"folder": "{generation}"'.encode() not in manifest:  # one of the two is damaged
        generation = next(iter(_listed(manifest)), generation)
    small = Small(generation, manifest, data[end:])
    # Damage to the header counts as the manifest's, and is mended with it.
    return small if small.encode() == data else small._replace(manifest=data[:end])


def write(session: Path, small: Small) -> None:
    """What a crash leaves is in the session's folder, and is forgotten with it."""
    replace_file(path_of(session), small.encode(), session / PARTIAL)


def fold(session: Path, manifest: Manifest) -> None:
    """Put the file in place of what the folder holds, if that is small enough."""
    if len(manifest.generations) != 1 or manifest.generations[0].size > SMALL_BYTES:
        return
    generation = session / manifest.generations[0].folder
    parts = session / MANIFEST, generation / frames.segment_name(0)
    if set(session.rglob("*")) != {generation, *parts}:
        return
    if (small := Small(generation.name, *map(Path.read_bytes, parts))).is_sound():
        with syncing_at_once():
            write(session, small)
        parts[0].unlink()
        shutil.rmtree(generation)


def unfold(session: Path) -> None:
    """Put the folder in place of the file, if there is one. After a crash it can be repeated.

    The folder may be older than the file, if backups of different days were copied together.
    """
    if not (small := read(session)):
        return
    manifest, segment = session / MANIFEST, session / small.generation / frames.segment_name(0)
    with syncing_at_once():
        make_folder(segment.parent)
        if not manifest.exists() or (
            _listed(small.manifest) and not _listed(manifest.read_bytes())
        ):
            set_aside(manifest)
            replace_file(manifest, small.manifest)
        if segment.exists():
            _keep_the_better(segment, small.segment)
        else:
            replace_file(segment, small.segment)
            shutil.copystat(path_of(session), segment)  # some formats have no other time
        sync_folder(session.parent)  # the lock may have made the folder, and not synced it
        path_of(session).unlink()
        sync_folder(session.parent)


def _keep_the_better(path: Path, segment: bytes) -> None:
    """Of two that went different ways, the folder's stays and the other is set aside."""
    here, other = (
        b"".join(frame.data for frame in frames.unpack(stored, 0))
        for stored in (path.read_bytes(), segment)
    )
    if here.startswith(other):
        return
    if other.startswith(here):
        set_aside(path)
        replace_file(path, segment)
    else:
        set_aside(path, segment)


def _listed(manifest: bytes) -> list[str]:
    """Return the generations that a manifest names; none if it is damaged."""
    try:
        return [g.folder for g in decode_document(manifest, Manifest).generations]
    except ValueError:
        return []
