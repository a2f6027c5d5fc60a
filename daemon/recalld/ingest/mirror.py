"""Copies what is new in one source file to the archive."""

import os
from contextlib import ExitStack
from io import BytesIO
from typing import BinaryIO, NamedTuple

from recalld.archive import bundles, journal, sharing
from recalld.archive.manifest import COMPRESSED, Generation, Manifest
from recalld.archive.marks import Marks
from recalld.archive.originals import HEAD_BYTES, plain_path
from recalld.archive.store import SessionArchive
from recalld.errors import ArchiveDamage
from recalld.index.documents import is_document
from recalld.index.ledger import Stamp
from recalld.ingest import forks
from recalld.ingest.folders import folder_around
from recalld.ingest.sources import Change, Root, stamp_of
from recalld.transcripts import FORMATS
from recalld.transcripts.model import JOURNAL, Role, Takes

# A larger file that has only grown is checked by its last bytes, and in full once it is idle.
ALWAYS_VERIFIED_BYTES = 256 << 10
MAX_JOURNALLED_BYTES = 64 << 20  # each version is compared in memory
TIME_STEP_MILLIS = 10_000  # each new time of writing is a write to the manifest


class Filing(NamedTuple):
    """Where a file from elsewhere is to seem to lie, and its name in its session."""

    root: str
    path: str
    name: str
    role: Role


def mirror(
    session: SessionArchive,
    manifest: Manifest,
    change: Change,
    judged: dict[str, Stamp] | None,
    tombstones: Marks,
    filing: Filing | None = None,
) -> Stamp | None:
    """Return the stamp of what was archived, or None if the file is gone.

    What a file has gained since it was `judged` is left for the pass that its new stamp brings.
    """
    with ExitStack() as stack:
        try:
            current = stamp_of(change.path)
            if not (stamp := current if judged is None else judged.get(change.path)):
                return None
            source = stack.enter_context(session.open_source(change.path))
            is_part = bundles.is_part(change.path)  # it has been read whole
            if judged and (is_part or _may_be_rewritten(change, stamp)):
                source = source if is_part else BytesIO(source.read(MAX_JOURNALLED_BYTES))
                if stamp_of(change.path) != stamp:
                    return stamp
        except (FileNotFoundError, NotADirectoryError):
            return None
        _Mirror(session, manifest, change, source, stamp, tombstones, filing).run()
    return stamp


def _may_be_rewritten(change: Change, stamp: Stamp) -> bool:
    is_a_log = change.path.endswith((".jsonl", COMPRESSED))
    is_whole = not is_a_log or change.path.endswith(FORMATS[change.root.agent].rewritten)
    return is_whole and stamp.size <= MAX_JOURNALLED_BYTES


def is_purged(agent: str, manifest: Manifest) -> bool:
    current = manifest.current()
    telling = [g for g in current if g.role is Role.TRANSCRIPT] or current
    return all(_is_gone(g) and Root(agent, g.root).is_available() for g in telling)


def _is_gone(generation: Generation) -> bool:
    bundle = bundles.bundle_at(os.path.dirname(generation.path))
    return bool(bundle and bundle.takes is Takes.LOST) or not generation.source()


def is_archived(session: SessionArchive, path: str) -> bool:
    """Tell whether the archive holds exactly this file, whatever it was called."""
    with session.open_source(path) as source:
        size = source.seek(0, os.SEEK_END)
        for copy in map(session.segments, session.generation_folders()):
            if copy.folder.name.rpartition("@")[0].endswith(JOURNAL):
                source.seek(0)
                if journal.Newest(copy.folder).data == source.read(MAX_JOURNALLED_BYTES + 1):
                    return True
            elif copy.extent().size == size and copy.is_start_of(source, thorough=True):
                return True
    return size == 0


class _Mirror:
    def __init__(
        self,
        session: SessionArchive,
        manifest: Manifest,
        change: Change,
        source: BinaryIO,
        stamp: Stamp,
        tombstones: Marks,
        filing: Filing | None,
    ) -> None:
        self._session, self._manifest, self._change = session, manifest, change
        self._source, self._stamp, self._tombstones = source, stamp, tombstones
        self._format = FORMATS[change.root.agent]
        self._root = change.root.path
        self._path = plain_path(change.root.agent, change.relative_path)
        is_plain = self._path == change.relative_path and not bundles.is_part(change.path)
        self._size = stamp.size if is_plain else source.seek(0, os.SEEK_END)
        self._filing = filing
        if filing:
            self._root, self._path = filing.root, filing.path
        self._is_dirty = False  # the manifest has changed

    def run(self) -> None:
        name, role, earlier = self._earlier()
        may_journal = name.endswith(self._format.rewritten) and self._size <= MAX_JOURNALLED_BYTES
        if may_journal and earlier and not self._size:
            return  # it is being rewritten just now
        if self._manifest.blanked and ".jsonl" in name and not bundles.is_part(self._path):
            self._source = forks.blanked(self._tombstones, self._change.key, self._source)
            self._size = min(self._size, self._source.seek(0, os.SEEK_END))
        generation = next((g for g in earlier if self._continues(g, may_journal)), None)
        if role is Role.TRANSCRIPT and self._is_new_fork_of_forgotten(generation):
            self._manifest.blanked = self._is_dirty = True
            self.run()
            return
        replaced = None
        if not generation:
            generation = self._start(
                name + JOURNAL if may_journal and earlier else name, role, earlier
            )
            replaced = earlier[0] if earlier and role is not Role.SIDE else None
        try:
            self._copy(generation, replaced)
        except ArchiveDamage:
            if not generation.is_journal:
                raise
            self._copy(self._start(generation.name, role, [generation]))

    def _is_new_fork_of_forgotten(self, generation: Generation | None) -> bool:
        """What is archived already stays: `forget` listed it, and was not asked to take it."""
        agent = self._change.root.agent
        if self._manifest.blanked or not self._tombstones.stamp(agent):
            return False
        start = self._session.segments(generation.folder).extent().size if generation else 0
        if not start:
            forks.note_later_records(self._tombstones, agent, self._change.path)
        return forks.copies_forgotten(self._tombstones, agent, self._source, start)

    def _earlier(self) -> tuple[str, Role, list[Generation]]:
        """Return the file's name and role, and the generations that it may continue."""
        current = self._manifest.current()
        if here := [g for g in current if (g.root, g.path) == (self._root, self._path)]:
            return here[0].file_name, here[0].role, here
        placed = self._filing or self._format.place(self._path, self._head)
        name, role = (placed.name, placed.role) if placed else (self._path, Role.SIDE)
        return name, role, [g for g in current if g.file_name == name and not g.source()]

    def _continues(self, generation: Generation, may_journal: bool) -> bool:
        segments = self._session.segments(generation.folder)
        if segments.extent().size < generation.size:
            return False  # its end is lost, and other bytes must not hide that
        if generation.is_journal:
            return may_journal
        before, stamp = self._change.before, self._stamp
        has_only_grown = before and before.inode == stamp.inode and before.size < stamp.size
        is_here = (generation.root, generation.path) == (self._root, self._path)
        thorough = not (has_only_grown and is_here) or self._size <= ALWAYS_VERIFIED_BYTES
        return segments.is_start_of(self._source, thorough)

    def _start(self, name: str, role: Role, earlier: list[Generation]) -> Generation:
        started = self._session.new_generation(self._manifest, name, role, self._root, self._path)
        for generation in earlier:
            generation.superseded = True
            started.working_folder = generation.working_folder
        self._is_dirty = True
        return started

    def _copy(self, generation: Generation, replaced: Generation | None = None) -> None:
        if (generation.root, generation.path) != (self._root, self._path):
            generation.root, generation.path = self._root, self._path
            self._is_dirty = True
        self._note_unrecorded(generation)
        if self._is_dirty:
            self._session.save(self._manifest)
        segments = self._session.segments(generation.folder)
        if generation.is_journal:
            self._source.seek(0)
            journal.add_version(segments, self._source.read(), self._format.pieces)
        elif replaced and replaced.name == generation.name:
            old = self._session.segments(replaced.folder)
            sharing.link_common_segments(old, segments, self._source, self._size)
            segments.append_from(self._source, self._size)
            sharing.leave_remnant(old, segments)
        else:
            segments.append_from(self._source, self._size)

    def _note_unrecorded(self, generation: Generation) -> None:
        """The index is rebuilt from the archive alone, so this must be kept there."""
        if self._format.working_folder and not generation.working_folder:
            change = self._change
            generation.working_folder = folder_around(change.root.agent, change.path, self._head())
            self._is_dirty |= bool(generation.working_folder)
        if not self._format.is_timed or is_document(self._path):
            marks, time = generation.written, max(0, self._stamp.modified_ns // 1_000_000)
            if not marks or time >= marks[-1][1] + TIME_STEP_MILLIS:
                offset = self._session.segments(generation.folder).extent().size
                marks[-1:] = [*(m for m in marks[-1:] if m[0] < offset), (offset, time)]
                self._is_dirty = True

    def _head(self) -> bytes:
        self._source.seek(0)
        return self._source.read(HEAD_BYTES)
