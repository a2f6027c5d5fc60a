"""Copies what is new in one source file to the archive."""

import os
import stat
from typing import BinaryIO

from recalld.archive.manifest import Generation, Manifest
from recalld.archive.store import SessionArchive
from recalld.index.ledger import Stamp
from recalld.ingest.sources import HEAD_BYTES, Change, Root
from recalld.transcripts import FORMATS
from recalld.transcripts.model import Role

# A larger file that has only grown is checked by its last bytes, and in full once it is idle.
ALWAYS_VERIFIED_BYTES = 256 << 10


def mirror(session: SessionArchive, manifest: Manifest, change: Change) -> Stamp | None:
    """Return the stamp of what was archived, or None if the file is gone."""
    try:
        # Not blocking, in case a pipe has taken the file's place.
        descriptor = os.open(change.path, os.O_RDONLY | os.O_NONBLOCK)
    except (FileNotFoundError, NotADirectoryError):
        return None
    status = os.fstat(descriptor)
    if not stat.S_ISREG(status.st_mode):
        os.close(descriptor)
        return None
    with open(descriptor, "rb") as source:
        stamp = Stamp.of(status)
        generation = _generation(session, manifest, change, source, stamp)
        session.segments(generation.folder).append_from(source, stamp.size)
    return stamp


def is_purged(agent: str, manifest: Manifest) -> bool:
    current = manifest.current()
    telling = [g for g in current if g.role is Role.TRANSCRIPT] or current
    return all(_is_gone(g) and Root(agent, g.root).is_available() for g in telling)


def _generation(
    session: SessionArchive, manifest: Manifest, change: Change, source: BinaryIO, stamp: Stamp
) -> Generation:
    """Find the generation that `source` continues, following a move; or else start one."""
    root, path = change.root.path, change.relative_path
    earlier = [g for g in manifest.current() if (g.root, g.path) == (root, path)]
    before = change.before
    has_only_grown = earlier and before and before.inode == stamp.inode and before.size < stamp.size
    thorough = not has_only_grown or stamp.size <= ALWAYS_VERIFIED_BYTES

    if earlier:
        name, role = earlier[0].name, earlier[0].role
    else:
        placed = FORMATS[change.root.agent].place(path, lambda: source.read(HEAD_BYTES))
        name, role = (placed.name, placed.role) if placed else (path, Role.SIDE)
        earlier = [g for g in manifest.current() if g.name == name and _is_gone(g)]

    for generation in earlier:
        if session.segments(generation.folder).is_start_of(source, thorough):
            # A source shorter than the recorded size has replaced an end that was lost.
            found = root, path, min(generation.size, stamp.size)
            if (generation.root, generation.path, generation.size) != found:
                generation.root, generation.path, generation.size = found
                session.save(manifest)
            return generation

    for generation in earlier:
        generation.superseded = True
    generation = session.new_generation(manifest, name, role, root, path)
    session.save(manifest)
    return generation


def _is_gone(generation: Generation) -> bool:
    return not os.path.lexists(os.path.join(generation.root, generation.path))
