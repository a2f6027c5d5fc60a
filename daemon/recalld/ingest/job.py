"""One pass over one session: archive what changed, then read what the index lacks.

A job touches no database, so it runs equally in the daemon or in a worker process.
"""

import logging
from functools import cache

import msgspec
from msgspec import Struct, field

from recalld.archive.manifest import Generation, Manifest, Repository
from recalld.archive.repositories import find_repository
from recalld.archive.store import Archive, SessionArchive, SessionKey
from recalld.errors import ArchiveDamage
from recalld.index.batch import Batch, prepare
from recalld.index.ledger import Progress, Stamp
from recalld.index.text import Cleaner, printable
from recalld.ingest.mirror import is_purged, mirror
from recalld.ingest.sources import Change
from recalld.transcripts import FORMATS
from recalld.transcripts.model import Role

# Bounds the memory that a pass needs, and how long it keeps other sessions waiting.
PASS_BYTES = 8 << 20

log = logging.getLogger(__name__)
_cleaner = cache(Cleaner)


class Job(Struct):
    archive: Archive
    key: SessionKey
    changes: list[Change]
    progress: dict[str, Progress]  # by generation folder
    secret_patterns: tuple[str, ...]
    settle: bool  # the session is idle: repack its small frames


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
    unread: int = 0
    problems: list[str] = field(default_factory=list)


def run(job: Job) -> Outcome:
    outcome = Outcome(job.key)
    session = job.archive.session(job.key)
    try:
        with session.locked():
            _archive_changes(job, session, outcome)
            manifest = session.load()
            _read_files(job, session, manifest, outcome)
            is_local = job.key.machine == job.archive.machine
            outcome.purged = is_local and is_purged(job.key.agent, manifest)
            outcome.repositories = manifest.repositories
    except (OSError, ArchiveDamage) as error:
        outcome.problems.append(f"cannot archive session {job.key.session}: {error}")
    return outcome


def _archive_changes(job: Job, session: SessionArchive, outcome: Outcome) -> None:
    manifest = session.load()
    for change in job.changes:
        try:
            outcome.stamps[change.path] = mirror(session, manifest, change)
        except OSError as error:
            outcome.problems.append(f"cannot archive {change.path}: {error.strerror}")
            manifest = session.load()  # forget whatever could not be saved


def _read_files(job: Job, session: SessionArchive, manifest: Manifest, outcome: Outcome) -> None:
    budget = PASS_BYTES
    # Transcripts first: their subagents may be nested in them too, and one copy is kept.
    for generation in sorted(manifest.generations, key=lambda g: g.role is not Role.TRANSCRIPT):
        before = job.progress.get(generation.folder)
        progress = _measure(job, session, generation, before)
        file = FileOutcome(progress)
        if generation.role is Role.SIDE or job.key.agent not in FORMATS:
            progress.seen = progress.size
        elif progress.seen < progress.size and budget > 0:
            start = progress.offset
            try:
                file.packed_batch = _read(job, session, manifest, progress, budget)
            except ArchiveDamage as error:
                outcome.problems.append(str(error))
                continue
            except Exception as error:  # a fault in reading one file must not stop the others
                log.exception("cannot read %s", generation.path)
                outcome.problems.append(f"cannot index {generation.path}: {error!r}")
                continue
            budget -= progress.offset - start
        outcome.unread += max(0, progress.size - progress.seen)
        if progress != before:
            outcome.files.append(file)


def _measure(
    job: Job, session: SessionArchive, generation: Generation, before: Progress | None
) -> Progress:
    """Return a generation's progress, brought up to date with the archive."""
    progress = Progress(generation.folder, printable(generation.name))
    if before:
        progress = msgspec.structs.replace(before)
        if before.superseded and before.seen >= before.size and before.settled:
            return progress
    progress.path, progress.superseded = printable(generation.path), generation.superseded

    segments = session.segments(generation.folder)
    size = segments.extent().size
    progress.settled &= not before or size == before.size
    if job.settle and not progress.settled:
        for start in segments.starts()[-1:]:
            segments.repack(start)
        progress.settled = True
    if job.settle or size != progress.size:
        progress.size, progress.stored = size, segments.stored_size()
    return progress


def _read(
    job: Job, session: SessionArchive, manifest: Manifest, progress: Progress, budget: int
) -> bytes:
    clean = _cleaner(job.secret_patterns)
    reader = FORMATS[job.key.agent].reader(job.key.session, progress.name, progress.state, clean)
    chunks = session.segments(progress.folder).read(progress.offset, progress.size)
    reading, offset = reader.read(chunks, progress.offset, budget)
    batch = prepare(reading, clean)

    if unseen := {o.folder for o in reading.openings} - manifest.repositories.keys():
        manifest.repositories.update({folder: find_repository(folder) for folder in sorted(unseen)})
        session.save(manifest)

    progress.seen = offset if offset >= progress.offset + budget else progress.size
    progress.offset, progress.state = offset, reader.save()
    progress.damaged += reading.damaged
    progress.unknown += reading.unknown
    return msgspec.msgpack.encode(batch)
