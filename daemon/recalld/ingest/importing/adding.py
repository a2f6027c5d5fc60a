"""Archives what was found, beside what the archive holds. Nothing that it holds is replaced."""

import glob
import os
import shutil
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import BinaryIO

from msgspec.structs import replace

from recallctl.protocol.config import Config
from recallctl.protocol.text import some
from recallctl.types.archive import Imported
from recalld.archive import bundles, journal
from recalld.archive.capture import Capture
from recalld.archive.manifest import Generation, Manifest
from recalld.archive.names import is_unowned
from recalld.archive.originals import plain_path
from recalld.archive.segments import PatchedSegments
from recalld.archive.store import Archive, SessionArchive, SessionKey
from recalld.errors import ArchiveDamage, BadRequest, Conflict
from recalld.index.text import printable
from recalld.ingest import forks
from recalld.ingest.admission import Undecided, Verdict, judge
from recalld.ingest.importing.finding import Finder
from recalld.ingest.importing.unpacking import files_in
from recalld.ingest.mirror import Filing, mirror
from recalld.ingest.sources import Change
from recalld.transcripts import FORMATS
from recalld.transcripts.model import Takes

_PROBLEMS_NAMED = 20

_one_at_a_time = threading.Lock()


def import_from(
    path: Path, archive: Archive, config: Config, on_added: Callable[[list[SessionKey]], None]
) -> Imported:
    capture, outcomes, problems = _rules(archive, config), Counter[str](), list[str]()
    added = Counter[str]()
    with _one_at_a_time, _scratch(archive) as scratch:
        try:
            files = files_in(path, scratch / "unpacked", problems)
        except OSError as error:
            raise Conflict(f"cannot read {path}: {error.strerror}") from error
        found = Finder(archive.machine, scratch / "loose", problems).sessions(files)
        # The user knows an unpacked file by its name in the tar or zip.
        problems = [problem.replace(str(scratch / "unpacked"), str(path)) for problem in problems]
        if not found:
            reasons = printable(some(problems, _PROBLEMS_NAMED, "; "))
            raise BadRequest(reasons or f"{path} holds no agent's transcript")
        for key, changes in found.items():
            try:
                outcome = _add_session(capture, config, key, changes)
            except (OSError, ArchiveDamage, Undecided) as error:
                outcome = "failed"
                problems.append(f"cannot import {key.agent} session {key.session}: {error}")
            if outcome in ("added", "failed") and archive.session(key).exists():
                on_added([key])
            if not is_unowned(key.session):
                outcomes[outcome] += 1
                added.update([key.agent] * (outcome == "added"))
    shown = [printable(problem) for problem in problems]
    return Imported(outcomes["added"], outcomes["known"], outcomes["kept out"], dict(added), shown)


def _rules(archive: Archive, config: Config) -> Capture:
    """A project where capture is off counts as excluded, so that none of its sessions freezes."""
    capture = Capture.load(archive, config.exclude)
    off = [gap.project for gap in capture.gaps if gap.until is None]
    if capture.damage or "" in off:
        raise Conflict(capture.damage or "capture is off; `recallctl capture on` turns it on")
    return replace(capture, gaps=[], exclude=[*capture.exclude, *map(glob.escape, off)])


@contextmanager
def _scratch(archive: Archive) -> Iterator[Path]:
    clear_scratch(archive)
    try:
        yield _scratch_folder(archive)
    finally:
        clear_scratch(archive)


def clear_scratch(archive: Archive) -> None:
    shutil.rmtree(_scratch_folder(archive), ignore_errors=True)


def _scratch_folder(archive: Archive) -> Path:
    return archive.folder.with_name("importing")


def _add_session(capture: Capture, config: Config, key: SessionKey, changes: list[Change]) -> str:
    archive = capture.archive
    is_refused = key.agent in config.ignore_agents or archive.tombstones.holds(*key[1:])
    if is_refused or judge(capture, key, changes, [], {}).verdict is not Verdict.CAPTURE:
        return "kept out"
    root, session = config.roots_of(key.agent)[0], archive.session(key)
    outcome = "known"
    with session.locked():
        manifest = session.load()
        # The transcript first, and of several copies the longest.
        for change in sorted(changes, key=_order):
            with session.open_source(change.path) as source:
                if manifest.blanked and ".jsonl" in change.path:
                    source = forks.blanked(archive.tombstones, key, source)
                filing = _filing(session, manifest, change, source, root)
            if filing:
                mirror(session, manifest, change, None, archive.tombstones, filing)
                outcome = "added"
    return outcome


def _order(change: Change) -> tuple[bool, int, int]:
    size = change.now.size if change.now else 0
    return bundles.is_part(change.path), change.relative_path.count("/"), -size


def _filing(
    session: SessionArchive, manifest: Manifest, change: Change, source: BinaryIO, root: str
) -> Filing | None:
    """Return None if the archive holds it. A copy that went another way gets another name."""
    if not (placed := change.root.place(change.path)):
        return None
    path = plain_path(change.root.agent, change.relative_path)
    bundle = bundles.bundle_at(os.path.dirname(path))
    if bundle and bundle.takes is Takes.LOST and manifest.has_transcript():
        return None
    stem, dot, ending = placed.name.rpartition(".") if "." in placed.name else (placed.name, "", "")
    for number in count():
        name = f"{stem}.imported-{number}{dot}{ending}" if number else placed.name
        named = [g for g in manifest.generations if g.file_name == name]
        if any(_starts_with(session, generation, source) for generation in named):
            return None
        if number:
            folder = os.path.dirname(path) if bundle else "imported"
            path = f"{folder}/{os.path.basename(name)}"
        match [generation for generation in named if not generation.superseded]:
            case [] if not bundles.exists(os.path.join(root, path)):
                return Filing(root, path, name, placed.role)
            case [held] if _is_continued_by(session, held, source):
                return Filing(held.root, held.path, name, held.role)
        if placed.name == FORMATS[change.root.agent].lesser:
            break
    return None


def _starts_with(session: SessionArchive, generation: Generation, source: BinaryIO) -> bool:
    folder = session.folder / generation.folder
    stored = journal.Newest(folder) if generation.is_journal else PatchedSegments(folder)
    size = source.seek(0, os.SEEK_END)
    source.seek(0)
    for chunk in stored.read():
        wanted = chunk[: size - source.tell()]
        if source.read(len(wanted)) != wanted:
            return False
    return source.tell() == size


def _is_continued_by(session: SessionArchive, generation: Generation, source: BinaryIO) -> bool:
    """If its own file were still there, that would then seem to have been cut short."""
    if generation.is_journal or generation.source():
        return False
    return session.segments(generation.folder).is_start_of(source, thorough=True)
