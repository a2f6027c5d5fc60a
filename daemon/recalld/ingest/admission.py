"""Decides whether a session's changes may be archived, and freezes it if capture was off."""

import glob
import os
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, suppress
from enum import Enum, auto
from itertools import chain
from typing import NamedTuple

from recalld.archive.capture import Capture, Gap, file_mark, globs_of, is_excluded, place_of
from recalld.archive.links import Place, linked_places
from recalld.archive.manifest import Manifest, Repository
from recalld.archive.names import is_unowned
from recalld.archive.repositories import why_denied, with_remote
from recalld.archive.store import SessionArchive, SessionKey
from recalld.errors import ArchiveDamage
from recalld.index.ledger import Progress, Stamp
from recalld.ingest import folders, moved_folders
from recalld.ingest.folders import Survey
from recalld.ingest.mirror import is_archived
from recalld.ingest.sources import Change, Root, stamp_of
from recalld.times import now
from recalld.transcripts import FORMATS
from recalld.transcripts.agents.claude.files import CHECKPOINTS, is_filed_under
from recalld.transcripts.model import Role, Takes

# Text whose folder no record has told by then is taken to be from the session's last one.
HOLD_SECONDS = 86_400
UNDECIDED = "sessions are held back, because a rule may cover them"

Rule = Callable[[Place], bool]


class Verdict(Enum):
    CAPTURE = auto()
    PASS_OVER = auto()  # for now; it is judged again when it changes, and at each start
    NO_FOLDER = auto()  # passed over, because nothing tells whether a rule covers it
    FROZEN = auto()


class Judgement(NamedTuple):
    verdict: Verdict
    # The files as they were, which is all that the verdict holds for; None if there is no rule.
    # A size is cut short of text whose folder is not known yet.
    stamps: dict[str, Stamp] | None = None
    held_back: tuple[str, ...] = ()  # the files that were cut


class Undecided(Exception):
    """Recall was denied the read that would tell whether a rule covers a session."""


def judge(
    capture: Capture,
    key: SessionKey,
    changes: list[Change],
    files: list[str],
    progress: dict[str, Progress],
) -> Judgement:
    """`files` are the session's other sources, which may say where it works."""
    if capture.damage:
        return Judgement(Verdict.PASS_OVER)
    if capture.archive.frozen.holds(key.agent, key.session):
        return Judgement(Verdict.FROZEN)
    if not (capture.gaps or capture.exclude):
        return Judgement(Verdict.CAPTURE)
    with closing(_Places(capture, key, changes, files, progress)) as places:
        return _apply_rules(capture, key, changes, places)


def _apply_rules(
    capture: Capture, key: SessionKey, changes: list[Change], places: "_Places"
) -> Judgement:
    stamps: dict[str, Stamp] = {}
    for change in changes:
        with suppress(OSError):
            stamps[change.path] = stamp_of(change.path)
    for gap in capture.gaps:
        # Unlike a file's modification time, no program can set the time of its last change.
        within = [
            change.path
            for change in changes
            if (stamp := stamps.get(change.path))
            and gap.holds(
                change.root.path, file_mark(change.path, stamp), stamp.changed_ns // 1_000_000
            )
        ]
        if not within or (gap.project and not places.is_in(gap)):
            continue
        if any(_is_new(places.session, path) for path in within):
            is_certain = places.is_known or is_unowned(key.session)
            return Judgement(_freeze(capture, key, gap, is_certain))
    if capture.exclude and _is_excluded(capture, key, places):
        return Judgement(Verdict.NO_FOLDER if places.is_lost else Verdict.PASS_OVER)

    cut = {
        path: stamp._replace(size=placed)
        for path, stamp in stamps.items()
        if (placed := places.placed(path)) is not None
        and placed < stamp.size
        and time.time() - stamp.modified_ns / 1e9 < HOLD_SECONDS
    }
    return Judgement(Verdict.CAPTURE, stamps | cut, tuple(cut))


def _is_excluded(capture: Capture, key: SessionKey, places: "_Places") -> bool:
    """What outlives a purged transcript, such as its prompts, names only its first folder."""
    globs, marks = globs_of(capture.exclude), capture.archive.excluded
    is_marked = marks.holds(key.agent, key.session)
    if not places.is_excluded(globs):
        return is_marked and not places.transcripts()
    may_outlive = any(bundle.takes is Takes.LOST for bundle in FORMATS[key.agent].bundles)
    if may_outlive and not is_marked and places.began_outside(globs):
        marks.add(key.agent, key.session, now())
    return True


class _Places:
    """The folders of one session. Its sources are read only as far as a question needs."""

    def __init__(
        self,
        capture: Capture,
        key: SessionKey,
        changes: list[Change],
        files: list[str],
        progress: dict[str, Progress],
    ) -> None:
        self.session = capture.archive.session(key)
        self._key, self._changes, self._progress = key, changes, progress
        self._roots = {change.root for change in changes}
        self._paths = {*files, *(change.path for change in changes)}
        self._links = capture.links
        self._surveys: dict[str, Survey] = {}
        self._places: list[Place] = []
        self._denied: PermissionError | None = None
        self._coming = self._find()

    @property
    def is_known(self) -> bool:
        return bool(self._places)

    @property
    def is_lost(self) -> bool:
        """Its format leaves the folder to be worked out, and no clue to it was found."""
        return not self._places and bool(FORMATS[self._key.agent].working_folder)

    def is_in(self, gap: Gap) -> bool:
        return self._is_under([glob.escape(gap.project)], lambda place: gap.covers([place]))

    def is_excluded(self, globs: list[str]) -> bool:
        return self._is_under(globs, lambda place: is_excluded(globs, [place]))

    def transcripts(self) -> list[str]:
        """Return the session's own that are still on disk."""
        on_disk = filter(os.path.isfile, self._paths)
        return [path for path in on_disk if _role(self._roots, path) is Role.TRANSCRIPT]

    def began_outside(self, globs: list[str]) -> bool:
        first = (folders.first_folder_of_file(self._key, path) for path in self.transcripts())
        return any(not is_excluded(globs, [self._place(folder)]) for folder in first if folder)

    def placed(self, path: str) -> int | None:
        """Return the offset up to which a transcript's folders are known, if it was surveyed."""
        return self._surveys[path].placed if path in self._surveys else None

    def close(self) -> None:
        self._coming.close()

    def _is_under(self, globs: list[str], rule: Rule) -> bool:
        def covers(place: Place) -> bool:
            return any(map(rule, linked_places(self._links, place)))

        if any(map(covers, chain(list(self._places), self._coming))):
            return True
        if self.is_lost:
            return True
        ends = [end for link in self._links for end in (link.old, link.new)]
        if not self._places and any(
            _seems_under(change, pattern, lambda folder: covers(self._place(folder)))
            for pattern in [*globs, *(glob.escape(e.root) for e in ends if covers((e.root, e)))]
            for change in self._changes
        ):
            return True
        if self._denied:
            raise Undecided(f"{UNDECIDED}: {why_denied(self._denied)}")
        return False

    def _find(self) -> Generator[Place, None, None]:
        try:
            manifest = self.session.load()
        except ArchiveDamage:
            manifest = Manifest(self._key.session)
        self._places += [place for place in manifest.repositories.items() if place[0]]
        yield from list(self._places)
        # What could not be read when it was first seen may be readable now.
        unsure = [folder for folder, found in self._places if not found.confirmed]
        for folder in chain(unsure, self._folders_in_sources(manifest)):
            self._places.append(self._place(folder))
            yield self._places[-1]
        for survey in self._surveys.values():
            for folder, remote in survey.remotes.items():
                self._places.append((folder, with_remote(self._place(folder)[1], remote)))
                yield self._places[-1]

    def _folders_in_sources(self, manifest: Manifest) -> Iterator[str]:
        """Files that have not changed count too: they may have been passed over before."""
        key, roots = self._key, self._roots
        for path in [] if is_unowned(key.session) else sorted(self._paths, key=len):
            if FORMATS[key.agent].working_folder:
                yield from filter(None, [folders.first_folder_of_file(key, path)])
            # A session whose file is rewritten whole stays put.
            if _role(roots, path) is not Role.SIDE and not path.endswith(
                FORMATS[key.agent].rewritten
            ):
                start = _read_so_far(self.session, manifest, path, self._progress)
                self._surveys[path] = Survey(key, path, *start)
                yield from self._surveys[path]

    def _place(self, folder: str) -> Place:
        try:
            return place_of(folder)
        except PermissionError as error:
            self._denied = error
            return folder, Repository(folder)  # its name may be enough


def _freeze(capture: Capture, key: SessionKey, gap: Gap, is_certain: bool) -> Verdict:
    if gap.project and not is_certain:
        return Verdict.PASS_OVER  # its first turn will tell whose it is
    capture.archive.frozen.add(key.agent, key.session, gap.since)
    return Verdict.FROZEN


def _is_new(session: SessionArchive, path: str) -> bool:
    """A file that was only moved, touched or restored has not been written to."""
    with suppress(FileNotFoundError, NotADirectoryError):
        return not is_archived(session, path)
    return False


def _read_so_far(
    session: SessionArchive,
    manifest: Manifest,
    path: str,
    progress: dict[str, Progress],
) -> tuple[int, bytes]:
    """Return the offset and the reader's state to go on from, unless the file was rewritten."""
    for generation in manifest.current():
        if (read := progress.get(generation.folder)) and generation.source() == path:
            copy = session.segments(generation.folder)
            with suppress(OSError), session.open_source(path) as source:
                if copy.is_start_of(source, thorough=False):
                    return read.offset, read.state
    return 0, b""


def _role(roots: set[Root], path: str) -> Role:
    for root in roots:
        with suppress(FileNotFoundError, NotADirectoryError):
            if path.startswith(root.path + os.sep) and (placed := root.place(path)):
                return placed.role
    return Role.SIDE


def _seems_under(change: Change, pattern: str, covers: Callable[[str], bool]) -> bool:
    """For a file that no record places: go by its folder's name, or by who refers to it."""
    key, relative = change.key, change.relative_path
    if moved_folders.is_moved(change.root.path):
        # A memory that all projects share may hold something of any of them.
        return not (project := moved_folders.project_of(change.root.path)) or covers(project)
    if not is_unowned(key.session):
        is_in_doubt = relative.startswith(CHECKPOINTS)
        return is_in_doubt or is_filed_under(pattern, relative, or_below=True)
    if relative.startswith("projects/"):
        # `-a-b` may stand for /a/b or for /a-b. In doubt, the file is taken to be private.
        folder = folders.folder_filed_under(key, change.root.path, relative)
        is_named = is_filed_under(pattern, relative, or_below=not folder)
        return is_named or (bool(folder) and covers(folder))
    return any(
        covers(folder)
        for transcript in folders.transcripts_naming(change.root.path, relative)
        for folder in Survey(key, str(transcript))
    )
