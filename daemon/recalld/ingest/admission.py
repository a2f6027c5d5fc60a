"""Decides whether a session's changes may be archived, and freezes it if capture was off."""

import glob
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from enum import Enum, auto

from recalld.archive.capture import Capture, Gap, Place, is_excluded, place_of
from recalld.archive.manifest import Manifest
from recalld.archive.names import is_unowned
from recalld.archive.originals import open_original
from recalld.archive.store import SessionArchive, SessionKey
from recalld.errors import ArchiveDamage
from recalld.index.ledger import Progress, Stamp
from recalld.ingest import whereabouts
from recalld.ingest.mirror import is_archived
from recalld.ingest.sources import Change, Root
from recalld.transcripts import FORMATS
from recalld.transcripts.model import Role


class Verdict(Enum):
    CAPTURE = auto()
    PASS_OVER = auto()  # for now; it is judged again when it changes, and at each start
    FROZEN = auto()


def stamps_to_judge(capture: Capture, changes: list[Change]) -> dict[str, Stamp] | None:
    """Return the files as they are now, which is all that a verdict holds for; None if no rule."""
    if not (capture.gaps or capture.exclude):
        return None
    stamps = {}
    for change in changes:
        with suppress(OSError):
            stamps[change.path] = Stamp.of(os.stat(change.path))
    return stamps


def judge(
    capture: Capture,
    key: SessionKey,
    changes: list[Change],
    files: list[str],
    progress: dict[str, Progress],
) -> Verdict:
    """`files` are the session's other sources, which may say where it works."""
    if capture.damage:
        return Verdict.PASS_OVER
    if capture.archive.frozen.holds(key.agent, key.session):
        return Verdict.FROZEN
    if not (capture.gaps or capture.exclude):
        return Verdict.CAPTURE

    written = {change.path: _written(change.path) for change in changes}
    gaps = [gap for gap in capture.gaps if any(map(gap.holds, written.values()))]
    if not (gaps or capture.exclude):
        return Verdict.CAPTURE
    session = capture.archive.session(key)
    try:
        manifest = session.load()
    except ArchiveDamage:
        manifest = Manifest(key.session)
    places: list[Place] = [*manifest.repositories.items()]
    places = places or _places_in_sources(key, {c.root for c in changes}, {*written, *files})
    coming = _places_to_come(key, session, manifest, _telling(changes, files), progress)

    def is_under(pattern: str, matches: Callable[[list[Place]], bool]) -> bool:
        if not places:
            return any(_seems_under(change, pattern, matches) for change in changes)
        while not matches(places):
            if not (place := next(coming, None)):
                return False
            places.append(place)
        return True

    for gap in gaps:
        if gap.project and not is_under(glob.escape(gap.project), gap.covers):
            continue
        within = [path for path, time in written.items() if gap.holds(time)]
        if any(_is_new(session, key.agent, path) for path in within):
            return _freeze(capture, key, gap, is_certain=bool(places) or is_unowned(key.session))
    for pattern in capture.exclude:
        if is_under(pattern, lambda found: is_excluded(capture.exclude, found)):
            return Verdict.PASS_OVER
    return Verdict.CAPTURE


def _freeze(capture: Capture, key: SessionKey, gap: Gap, is_certain: bool) -> Verdict:
    if gap.project and not is_certain:
        return Verdict.PASS_OVER  # its first turn will tell whose it is
    capture.archive.frozen.add(key.agent, key.session, gap.since)
    return Verdict.FROZEN


def _written(path: str) -> int:
    """Return when a file last changed. Unlike its modification time, no program can set this."""
    try:
        return os.stat(path).st_ctime_ns // 1_000_000
    except OSError:
        return 0


def _is_new(session: SessionArchive, agent: str, path: str) -> bool:
    """A file that was only moved, touched or restored has not been written to."""
    with suppress(FileNotFoundError, NotADirectoryError):
        return not is_archived(session, agent, path)
    return False


def _places_in_sources(key: SessionKey, roots: set[Root], paths: set[str]) -> list[Place]:
    for path in [] if is_unowned(key.session) else sorted(paths, key=len):
        is_transcript = _role(roots, path) is not Role.SIDE
        if is_transcript and (folder := whereabouts.first_folder_of_file(key, path)):
            return [place_of(folder)]
    return []


def _telling(changes: list[Change], files: list[str]) -> list[str]:
    """Return the changed transcripts, and the main one: it may have been passed over before."""
    roots = {change.root for change in changes}
    main = [path for path in files if _role(roots, path) is Role.TRANSCRIPT]
    changed = [change.path for change in changes if _role(roots, change.path) is not Role.SIDE]
    return list(dict.fromkeys(main + changed))


def _places_to_come(
    key: SessionKey,
    session: SessionArchive,
    manifest: Manifest,
    paths: list[str],
    progress: dict[str, Progress],
) -> Iterator[Place]:
    """Yield where the turns begin that are not indexed yet. A journalled session stays put."""
    for path in paths:
        if not path.endswith(FORMATS[key.agent].rewritten):
            start = _read_so_far(key.agent, session, manifest, path, progress)
            yield from map(place_of, whereabouts.folders_of_file(key, path, *start))


def _read_so_far(
    agent: str,
    session: SessionArchive,
    manifest: Manifest,
    path: str,
    progress: dict[str, Progress],
) -> tuple[int, bytes]:
    """Return the offset and the reader's state to go on from, unless the file was rewritten."""
    for generation in manifest.current():
        if (read := progress.get(generation.folder)) and generation.source() == path:
            copy = session.segments(generation.folder)
            with suppress(OSError), open_original(agent, path) as source:
                if copy.is_start_of(source, thorough=False):
                    return read.offset, read.state
    return 0, b""


def _role(roots: set[Root], path: str) -> Role:
    for root in roots:
        with suppress(FileNotFoundError, NotADirectoryError):
            if path.startswith(root.path + os.sep) and (placed := root.place(path)):
                return placed.role
    return Role.SIDE


def _seems_under(change: Change, pattern: str, matches: Callable[[list[Place]], bool]) -> bool:
    """For a file that no record places: go by its folder's name, or by who refers to it."""
    key, relative = change.key, change.relative_path
    if not is_unowned(key.session):
        return whereabouts.is_filed_under(pattern, relative, or_below=True)
    if relative.startswith("projects/"):
        # `-a-b` may stand for /a/b or for /a-b. In doubt, the file is taken to be private.
        folder = whereabouts.folder_filed_under(key, change.root.path, relative)
        is_named = whereabouts.is_filed_under(pattern, relative, or_below=not folder)
        return is_named or (bool(folder) and matches([place_of(folder)]))
    return any(
        matches([place_of(folder)])
        for transcript in whereabouts.transcripts_naming(change.root.path, relative, pattern)
        for folder in whereabouts.folders_of_file(key, str(transcript))
    )
