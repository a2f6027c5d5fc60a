"""A small session as one file, because its folders would take four times the disk that it did.

The file stands in for a manifest and one segment, and is never changed. A change is written to the
session's folder, where it takes precedence, and `unfold` then moves the rest there too.
"""

import os
import re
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
    sync_folder,
    syncing_at_once,
)
from recalld.archive.manifest import MANIFEST, Manifest

SMALL_BYTES = 32 << 10  # from here on, the folders take less than compression saves
SUFFIX = "@.zst"  # no session's folder has an "@" in its name

_HEADER = struct.Struct("<4sI")
_SKIPPABLE = b"\x51\x2a\x4d\x18"
_GENERATION = re.compile(r"[\w%~-][\w%~.-]{0,210}@\d{1,9}", re.A)


class Small(NamedTuple):
    generation: str  # its folder
    manifest: bytes
    segment: bytes

    def encode(self) -> bytes:
        """`zstd` skips all but the segment, and so prints the transcript."""
        described = self.generation.encode() + b"\n" + self.manifest
        return _HEADER.pack(_SKIPPABLE, len(described)) + described + self.segment

    def listed(self) -> list[str]:
        """Return the generations that the manifest names; none if it is damaged."""
        try:
            return [g.folder for g in decode_document(self.manifest, Manifest).generations]
        except ValueError:
            return []

    def is_sound(self) -> bool:
        ends = [frame.end for frame in frames.unpack(self.segment, 0)]
        return self.listed() == [self.generation] and ends[-1:] == [len(self.segment)]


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
    name, _, manifest = data[_HEADER.size : end].partition(b"{")
    generation = name[:-1].decode(errors="replace")
    if not _GENERATION.fullmatch(generation):
        generation = f"{session.name}.jsonl@1"
    small = Small(generation, b"{" + manifest, data[end:])
    # Damage to the header counts as the manifest's, and is mended with it.
    return small if small.encode() == data else small._replace(manifest=data[:end])


def write(session: Path, small: Small) -> None:
    """What a crash leaves is in the session's folder, and is forgotten with it."""
    replace_file(path_of(session), small.encode(), session / f"small{PARTIAL_SUFFIX}")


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
    """Put the folder in place of the file, if there is one. After a crash it can be repeated."""
    if not (small := read(session)):
        return
    generation = session / next(iter(small.listed()), small.generation)
    with syncing_at_once():
        make_folder(generation)
        parts = {session / MANIFEST: small.manifest}
        parts[generation / frames.segment_name(0)] = small.segment
        for path, data in parts.items():
            if not path.exists():
                replace_file(path, data)
        sync_folder(session.parent)  # the lock may have made the folder, and not synced it
        os.unlink(path_of(session))
        sync_folder(session.parent)
