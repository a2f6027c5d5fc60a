"""One pass over one session: archive what changed, then read what the index lacks.

A job touches no database, so it runs equally in the daemon or in a worker process.
"""

import json
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy

import msgspec
from msgspec import Struct, field

from recalld.archive import bundles, small
from recalld.archive.capture import Capture
from recalld.archive.draft import Draft
from recalld.archive.durable import syncing_folders_last
from recalld.archive.manifest import Generation, Manifest, Repository
from recalld.archive.segments import PatchedSegments, Segments
from recalld.archive.store import SessionArchive, SessionKey
from recalld.errors import ArchiveDamage
from recalld.index.batch import Batch, prepare
from recalld.index.ledger import Edit, Progress, Stamp
from recalld.index.removal import Rewind
from recalld.index.sightings import Noticed
from recalld.index.text import Cleaner, printable
from recalld.ingest.admission import Undecided, Verdict, judge
from recalld.ingest.duplicates import has_read_too_much, is_imported, is_outdone
from recalld.ingest.edits import find_edits
from recalld.ingest.folders import place_turns
from recalld.ingest.mirror import is_purged, mirror
from recalld.ingest.repair import Inspection, describe_damage
from recalld.ingest.rescue import add_rescued
from recalld.ingest.rewinding import find_rewind
from recalld.ingest.sources import FRESH_NS, IDLE_SECONDS, Change, Root
from recalld.secrets.known import Fingerprint, Known
from recalld.transcripts import FORMATS
from recalld.transcripts.model import PASS_BYTES, Reading, Role

_VERSION_CHARS = 40

log = logging.getLogger(__name__)


class Job(Struct):
    capture: Capture
    roots: list[Root]
    key: SessionKey
    changes: list[Change]
    sources: list[str]  # all that are known of the session
    progress: dict[str, Progress]  # by generation folder
    secret_patterns: tuple[str, ...]
    secrets: list[Fingerprint]  # those that are masked wherever they appear
    settle: bool  # the session is idle: repack its small frames
    whole: bool  # look at all its files, also those that did not change
    is_in_bulk: bool = False  # it is one of a large backlog


class FileOutcome(Struct):
    progress: Progress
    packed_batch: bytes = b""  # several times quicker than pickle between processes

    def batch(self) -> Batch:
        return msgspec.msgpack.decode(self.packed_batch, type=Batch)


class Outcome(Struct):
    key: SessionKey
    stamps: dict[str, Stamp | None] = field(default_factory=dict)
    files: list[FileOutcome] = field(default_factory=list)
    repositories: dict[str, Repository] = field(default_factory=dict)
    purged: bool = False
    gone: list[str] = field(default_factory=list)  # sources that were deleted, and not moved
    unread: int = 0
    problems: list[str] = field(default_factory=list)  # worth trying again
    damage: list[str] = field(default_factory=list)  # lost from the archive for good
    was_mended: bool = False
    edits: list[Edit] = field(default_factory=list)
    rewind: Rewind | None = None  # to be done before `files` are added
    rewritten: list[str] = field(default_factory=list)  # the names of such side files
    passed_over: list[Change] = field(default_factory=list)
    is_held_back: bool = False  # only the ends of those files were passed over
    has_no_folder: bool = False
    frozen: bool = False
    is_archived: bool = False  # otherwise the index is to know nothing of it
    is_stale: bool = False  # the archive has changed under the index, which must read it again


def run(job: Job, is_abandoned: Callable[[], bool] = lambda: False) -> Outcome:
    outcome, archive, key = Outcome(job.key), job.capture.archive, job.key
    session = archive.session(key)
    try:
        if archive.tombstones.holds(key.agent, key.session):
            outcome.passed_over = job.changes
            return outcome
        verdict, judged, held_back = judge(job.capture, key, job.changes, job.sources, job.progress)
        outcome.passed_over = [change for change in job.changes if change.path in held_back]
        outcome.is_held_back = bool(held_back)
        outcome.has_no_folder = verdict is Verdict.NO_FOLDER and any(c.now for c in job.changes)
        outcome.frozen = verdict is Verdict.FROZEN
        if verdict is not Verdict.CAPTURE:
            outcome.passed_over = [change for change in job.changes if change.now]
            outcome.stamps = {change.path: None for change in job.changes if not change.now}
            job.changes = []
        if job.changes or job.progress or session.exists():
            with syncing_folders_last(), session.locked():
                if is_abandoned():  # the next daemon may have removed a secret, or the session
                    return outcome
                if stamps := _of_small_session(job, session, judged):
                    # If the draft is not stored, nothing may count as archived.
                    drafted, draft = deepcopy(outcome), Draft(session)
                    _pass(job, draft, stamps, drafted)
                    draft.store()
                    outcome = drafted
                else:
                    _pass(job, session, judged, outcome)
                    if job.settle and job.changes:  # the only copy is left as it is
                        session.fold()
    except Undecided as error:
        outcome.problems.append(str(error))
    except (OSError, ArchiveDamage) as error:
        outcome.problems.append(f"cannot archive session {key.session}: {error}")
    return outcome


def _of_small_session(
    job: Job, session: SessionArchive, judged: dict[str, Stamp] | None
) -> dict[str, Stamp]:
    """Return the stamp of the one transcript of a new session, if that is small and likely over."""
    if job.progress or len(job.changes) != 1:
        return {}
    [change] = job.changes
    stamp = change.now if judged is None else judged.get(change.path)
    if not (stamp and stamp.size <= small.SMALL_BYTES and change.path.endswith(".jsonl")):
        return {}
    is_over = job.is_in_bulk or time.time() - stamp.modified_ns / 1e9 >= IDLE_SECONDS
    if not (is_over and session.is_empty()) or bundles.is_part(change.path):
        return {}
    with suppress(OSError):  # copying it will say why it cannot be read
        if (placed := change.root.place(change.path)) and placed.role is not Role.SIDE:
            return {change.path: stamp}
    return {}


def _pass(
    job: Job, session: SessionArchive, judged: dict[str, Stamp] | None, outcome: Outcome
) -> None:
    tombstones = job.capture.archive.tombstones
    inspection = Inspection(session, job.key, job.progress, job.roots, tombstones)
    manifest = inspection.manifest(mend=True)
    if inspection.found or (session.is_damaged() and not job.progress):
        inspection.everything(manifest, deep=True, mend=True)
    for generation in _written_to(job, manifest):
        if inspection.has_lost_end(generation):
            inspection.generation(manifest, generation, deep=True, mend=True)
    if job.progress and any(d.mended and d.path.endswith(".zst") for d in inspection.found):
        outcome.is_stale = True  # a lost end is mended without proof, so its bytes may differ
    # The transcript first, for it tells whether the session is a fork of a forgotten one.
    for change in sorted(job.changes, key=lambda change: change.path.count("/")):
        try:
            outcome.stamps[change.path] = mirror(session, manifest, change, judged, tombstones)
        except OSError as error:
            outcome.problems.append(f"cannot archive {change.path}: {error.strerror}")
            manifest = session.load()  # forget whatever could not be saved
    edits = {} if inspection.found else _rewind(job, session, manifest, outcome)
    edits |= find_edits(session, job.key, manifest, job.progress)
    is_edited = any(job.progress[folder].offset for folder in edits.keys() & job.progress.keys())
    if is_edited or has_read_too_much(job.key, manifest, job.progress):
        outcome.is_stale = True  # the index must first let go of the text
    else:
        _read_files(job, session, manifest, inspection, edits, outcome)
        outcome.is_archived = True

    outcome.damage = [describe_damage(found) for found in inspection.found if not found.mended]
    outcome.was_mended = any(found.mended for found in inspection.found)
    for found in inspection.found:
        log.warning("%s", describe_damage(found))
    is_local = job.key.machine == job.capture.archive.machine
    outcome.purged = is_local and is_purged(job.key.agent, manifest)
    mirrored = {f"{generation.root}/{generation.path}" for generation in manifest.current()}
    outcome.gone = [path for path in mirrored & outcome.stamps.keys() if not outcome.stamps[path]]
    outcome.repositories = manifest.repositories


def _rewind(
    job: Job, session: SessionArchive, manifest: Manifest, outcome: Outcome
) -> dict[str, dict[str, int]]:
    """If a file has only lost its end, go on from before that. Return it as `find_edits` would."""
    with suppress(ArchiveDamage):  # reading it all again will deal with that
        if found := find_rewind(session, manifest, job.progress, job.secret_patterns, job.secrets):
            outcome.rewind = found.rewind
            outcome.files.append(FileOutcome(found.new))
            job.progress |= {found.old.folder: found.old, found.new.folder: found.new}
            return {found.old.folder: json.loads(found.old.edited)}
    return {}


def _written_to(job: Job, manifest: Manifest) -> list[Generation]:
    names = {change.path.rpartition("/")[2] for change in job.changes if change.now}
    return [g for g in manifest.current() if g.path.rpartition("/")[2] in names]


def _read_files(
    job: Job,
    session: SessionArchive,
    manifest: Manifest,
    inspection: Inspection,
    edits: dict[str, dict[str, int]],
    outcome: Outcome,
) -> None:
    budget, repositories = PASS_BYTES, dict(manifest.repositories)
    is_newly_sized = False
    # Transcripts first: their subagents may be nested in them too, and one copy is kept.
    for generation in sorted(manifest.generations, key=lambda g: g.role is not Role.TRANSCRIPT):
        before = job.progress.get(generation.folder)
        segments = session.segments(generation.folder)
        may_differ = job.whole or segments.may_have_grown or generation.folder in edits
        if before and not (may_differ or _is_behind(before, generation)):
            continue
        progress = _measure(job, segments, generation, before)
        has_lost_end = not before and inspection.has_lost_end(generation)
        if has_lost_end or (job.settle and segments.loose()):  # only damage stops a repack
            inspection.generation(manifest, generation, deep=True, mend=True)
            progress = _measure(job, segments, generation, before)
        is_newly_sized |= progress.size > generation.size == 0
        generation.size = max(generation.size, progress.size)
        file = FileOutcome(progress)
        if generation.folder in edits:
            progress.edited = json.dumps(edits[generation.folder])
            outcome.edits.append(
                Edit.of(job.key.machine, job.key.session, generation.folder, progress.edited)
            )
        if generation.role is Role.SIDE and before and progress.superseded != before.superseded:
            outcome.rewritten.append(progress.name)
        if (
            job.key.agent not in FORMATS
            or progress.edited
            or is_outdone(job.key, manifest, generation)
        ):
            progress.seen = progress.size
        elif generation.role is Role.SIDE:
            if progress.seen < progress.size and not generation.superseded:
                file.packed_batch = _read_title(job, segments, generation)
            progress.seen = progress.size
        elif progress.seen < progress.size and budget > 0:
            start = progress.offset
            try:
                try:
                    file.packed_batch = _read(job, segments, manifest, generation, progress, budget)
                except ArchiveDamage:
                    inspection.generation(manifest, generation, deep=True, mend=True)
                    patched = PatchedSegments(segments.folder)
                    file.packed_batch = _read(job, patched, manifest, generation, progress, budget)
            except Exception as error:  # a fault in reading one file must not stop the others
                log.exception("cannot read %s", generation.path)
                outcome.problems.append(f"cannot index {generation.path}: {error!r}")
                continue
            budget -= progress.offset - start
        outcome.unread += max(0, progress.size - progress.seen)
        if progress != before:
            outcome.files.append(file)
    # A size that has only grown is not worth a write for each append.
    if is_newly_sized or (job.settle and outcome.files) or manifest.repositories != repositories:
        session.save(manifest)


def _is_behind(progress: Progress, generation: Generation) -> bool:
    known = progress.path, progress.superseded
    has_moved = known != (printable(generation.path), generation.superseded)
    return has_moved or progress.seen < max(progress.size, generation.size)


def _measure(
    job: Job, segments: Segments, generation: Generation, before: Progress | None
) -> Progress:
    """Return a generation's progress, brought up to date with the archive."""
    progress = Progress(generation.folder, printable(generation.name))
    if before:
        progress = msgspec.structs.replace(before)
        if before.superseded and before.seen >= before.size and before.settled:
            return progress
    progress.path, progress.superseded = printable(generation.path), generation.superseded

    # If the archive has lost its end, the index keeps what it has and stays the witness.
    size = max(segments.extent().size, progress.size, generation.size)
    now = time.time_ns()
    is_fresh = any(c.now and abs(now - c.now.changed_ns) < FRESH_NS for c in job.changes)
    progress.settled &= not is_fresh and (size == before.size if before else not segments.loose())
    if job.settle and not progress.settled:
        for start in segments.loose():
            segments.repack(start)
        progress.settled = True
    is_newly_superseded = generation.superseded and before and not before.superseded
    if job.settle or size != progress.size or is_newly_superseded:
        progress.size, progress.stored = size, segments.stored_size(not generation.superseded)
    return progress


def _read_title(job: Job, segments: Segments, generation: Generation) -> bytes:
    if not (find := FORMATS[job.key.agent].titles.get(generation.name)):
        return b""
    reading = Reading(chosen_title=find(b"".join(PatchedSegments(segments.folder).read())))
    noticed = Noticed(known := Known(job.secrets))
    return msgspec.msgpack.encode(
        prepare(reading, Cleaner(job.secret_patterns, known, noticed), noticed)
    )


def _read(
    job: Job,
    segments: Segments,
    manifest: Manifest,
    generation: Generation,
    progress: Progress,
    budget: int,
) -> bytes:
    noticed = Noticed(known := Known(job.secrets))
    clean = Cleaner(job.secret_patterns, known, noticed)
    reader = FORMATS[job.key.agent].reader(job.key.session, progress.name, progress.state, clean)
    chunks = segments.read(progress.offset, progress.size)
    reading, offset = reader.read(chunks, progress.offset, budget)
    if not progress.offset:
        add_rescued(job.capture.archive.session(job.key), generation.folder, reading)
    if reading.imported and is_imported(job.capture.archive, job.roots, job.key, manifest):
        # The index leaves out the entries of a turn that it has not seen open.
        reading.openings = [o for o in reading.openings if o.turn not in reading.imported]
    generation.fill_in(reading)
    place_turns(reading.openings, manifest.repositories)
    batch = prepare(reading, clean, noticed)
    job.secrets = list(known)

    progress.mark()
    progress.seen = offset if offset >= progress.offset + budget else progress.size
    progress.offset, progress.state = offset, reader.save()
    progress.has_text |= bool(reading.entries)
    progress.damaged += reading.damaged
    progress.unknown += reading.unknown
    progress.version = clean(reading.version, _VERSION_CHARS) or progress.version
    return msgspec.msgpack.encode(batch)
