"""Checks one archived session, and mends what its sources and the index still can."""

import os
import re
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote_to_bytes

from recallctl.types.archive import Damage
from recalld.archive import small, verify
from recalld.archive.capture import Capture, state_path
from recalld.archive.durable import add_checksum, set_aside
from recalld.archive.machine import marker_path
from recalld.archive.manifest import Generation, Manifest
from recalld.archive.marks import Marks
from recalld.archive.names import is_unowned
from recalld.archive.originals import HEAD_BYTES
from recalld.archive.segments import PatchedSegments
from recalld.archive.store import Archive, SessionArchive, SessionKey
from recalld.errors import ArchiveDamage
from recalld.index.ledger import Progress
from recalld.index.text import printable
from recalld.ingest.folders import first_folder, folder_around
from recalld.ingest.forks import blanked
from recalld.ingest.sources import Root
from recalld.transcripts import FORMATS
from recalld.transcripts.model import JOURNAL, Role

_GENERATION = re.compile(r"(.+)@(\d+)")


class Inspection:
    """The caller holds the session's lock. `progress` is what the index knows, by folder."""

    def __init__(
        self,
        session: SessionArchive,
        key: SessionKey,
        progress: dict[str, Progress],
        roots: list[Root],
        tombstones: Marks,
    ) -> None:
        self._tombstones = tombstones
        self.found: list[Damage] = []
        self._session, self._key, self._progress = session, key, progress
        self._roots = [root.path for root in roots if root.agent == key.agent]

    def manifest(self, mend: bool) -> Manifest:
        """Load the manifest, adding the generations that it has lost."""
        try:
            manifest, problem = self._session.load(), "it leaves out some of the session's files"
        except ArchiveDamage:
            manifest, problem = Manifest(self._key.session), "it is missing or damaged"
            if mend:
                self._name_unnamed()
        else:
            if not self._unlisted(manifest):
                if mend and not self._progress and self._session.manifest_path.exists():
                    add_checksum(self._session.manifest_path)
                return manifest
        self._adopt(manifest, self._unlisted(manifest))
        if mend:
            set_aside(self._session.manifest_path)
            self._session.save(manifest)
        self._note(self._session.manifest_path, problem, mend)
        return manifest

    def everything(self, manifest: Manifest, deep: bool, mend: bool) -> None:
        # The newest first, because a remnant is only as sound as the segment that it rests on.
        for generation in manifest.generations[::-1]:
            self.generation(manifest, generation, deep, mend)
        if mend and deep:
            self._session.set_damaged(not all(damage.mended for damage in self.found))

    def has_lost_end(self, generation: Generation) -> bool:
        size = self._session.segments(generation.folder).extent().size
        return size < self._known_size(generation)

    def generation(
        self, manifest: Manifest, generation: Generation, deep: bool, mend: bool
    ) -> None:
        segments = self._session.segments(generation.folder)
        known_size = self._known_size(generation)
        with suppress(OSError):  # on a disk that cannot be written, it is reported below
            verify.drop_unfinished_append(segments, known_size)
        damage = verify.find_damage(segments, known_size, deep)
        mended: set[int] = set()
        # A journal's bytes are not its source's.
        path = generation.source() if damage and mend and not generation.is_journal else None
        if path and generation.root in self._roots and os.path.isfile(path):
            with suppress(OSError), self._session.open_source(path) as source:
                if manifest.blanked and ".jsonl" in generation.name:
                    source = blanked(self._tombstones, self._key, source)
                is_current = not generation.superseded
                mended = verify.mend(segments, list(damage), known_size, source, is_current)
        for start, problem in damage.items():
            self._note(segments.path(start), problem, start in mended)
        if mend and damage.keys() - mended:
            self._session.set_damaged(True)
            if generation.size < known_size:  # or a lost end would go unseen without the index
                generation.size = known_size
                self._session.save(manifest)
        elif mend and deep:
            self._session.rescued_path(generation.folder).unlink(missing_ok=True)

    def _name_unnamed(self) -> None:
        """A small session's file may have lost the name of its transcript."""
        unnamed = self._session.folder / small.UNNAMED
        if unnamed.is_dir():
            guess = f"{self._session.folder.name}.jsonl@1"
            with suppress(OSError):  # that name is taken
                unnamed.rename(unnamed.with_name(min(self._progress, default=guess)))

    def _known_size(self, generation: Generation) -> int:
        indexed = self._progress.get(generation.folder)
        return max(generation.size, indexed.size if indexed else 0)

    def _note(self, path: Path, problem: str, mended: bool) -> None:
        damage = Damage(printable(str(path)), problem, mended, self._key.session)
        self.found = [*(other for other in self.found if other.path != damage.path), damage]

    def _unlisted(self, manifest: Manifest) -> list[tuple[str, int, str]]:
        """Return the name, number and folder of each generation that `manifest` lacks."""
        folders = {*self._session.generation_folders(), *self._progress}
        folders -= {generation.folder for generation in manifest.generations}
        matches = filter(None, map(_GENERATION.fullmatch, folders))
        return sorted((os.fsdecode(unquote_to_bytes(m[1])), int(m[2]), m[0]) for m in matches)

    def _adopt(self, manifest: Manifest, unlisted: list[tuple[str, int, str]]) -> None:
        key, newest = self._key, {name: number for name, number, _ in unlisted}
        listed = {generation.name for generation in manifest.current()}
        format = FORMATS.get(key.agent)
        working_folder = self._working_folder([f for name, _, f in unlisted if ".jsonl" in name])
        for name, number, folder in unlisted:
            if indexed := self._progress.get(folder):
                path, superseded = indexed.path, indexed.superseded
            else:
                path = name
                if format and not is_unowned(key.session):
                    file_name = name.removesuffix(JOURNAL) if format.rewritten else name
                    path = format.locate(key.session, file_name, working_folder)
                superseded = number < newest[name] or name in listed or name + JOURNAL in newest
            holding = (root for root in self._roots if os.path.lexists(os.path.join(root, path)))
            root = next(holding, self._roots[0] if self._roots else "")
            generation = Generation(folder, name, Role.SIDE, root, path, superseded)
            generation.size = self._known_size(generation)
            self._describe(generation)
            manifest.generations.append(generation)

    def _describe(self, generation: Generation) -> None:
        """Work out again what the manifest said of a file."""
        if not (format := FORMATS.get(self._key.agent)):
            return
        segments = PatchedSegments(self._session.folder / generation.folder)
        head = next(segments.read(), b"")[:HEAD_BYTES] + b"\n"
        if placed := format.place(generation.path, lambda: head):
            generation.role = placed.role
        elif generation.name.endswith(JOURNAL):
            generation.role = Role.TRANSCRIPT
        path = os.path.join(generation.root, generation.path)
        generation.working_folder = folder_around(self._key.agent, path, head)
        with suppress(OSError):
            if not format.is_timed:
                generation.written = [(0, segments.path(0).stat().st_mtime_ns // 1_000_000)]

    def _working_folder(self, folders: list[str]) -> str:
        if self._key.agent not in FORMATS:
            return ""
        copies = (PatchedSegments(self._session.folder / folder) for folder in folders)
        return next(filter(None, (first_folder(self._key, copy.read) for copy in copies)), "")


def add_checksums(archive: Archive) -> None:
    """Give one to the files beside the sessions, if they are from before there were any."""
    with suppress(OSError):
        add_checksum(marker_path(archive.folder))
        if not Capture.load(archive).damage:
            add_checksum(state_path(archive))


def describe_damage(damage: Damage) -> str:
    result = "mended" if damage.mended else "no source is left to mend it from"
    return f"{damage.path} is damaged: {damage.problem}; {result}"
