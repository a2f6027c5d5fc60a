"""Moves the backlog through jobs into the index, one short step at a time."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import apsw

from recallctl.protocol.config import Config
from recalld.archive.capture import Capture, PublishedRules, file_mark
from recalld.archive.manifest import Repository
from recalld.archive.repositories import find_repository
from recalld.archive.store import Archive, SessionKey
from recalld.errors import ArchiveDamage
from recalld.index import ledger, sightings
from recalld.index.database import Index
from recalld.index.removal import merge_terms, remove_sessions
from recalld.index.sightings import Noticed, Sighting
from recalld.index.text import Cleaner
from recalld.index.writer import Writer
from recalld.ingest import job, moved_folders
from recalld.ingest.admission import HOLD_SECONDS
from recalld.ingest.backlog import Backlog, Work
from recalld.ingest.recorder import record
from recalld.ingest.sources import Root, Sources
from recalld.ingest.workers import Workers
from recalld.times import DAY_MS, now
from recalld.transcripts.agents.claude.files import project_folder

WORKERS_FROM_BYTES = 24 << 20  # below this, starting them takes longer than the work
WORKERS_FROM_SESSIONS = 300  # the same, however small they are
COMMIT_PASSAGES = 20_000
COMMIT_SECONDS = 1.0

log = logging.getLogger(__name__)


class Rules(NamedTuple):
    """What the user's settings mean to ingest."""

    roots: list[Root]
    secret_patterns: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    root_patterns: tuple[Root, ...] = ()

    @classmethod
    def of(cls, config: Config) -> "Rules":
        roots, patterns = map(Root._make, config.roots), map(Root._make, config.root_patterns)
        return cls(list(roots), config.secret_patterns, config.exclude, tuple(patterns))

    def of_index(self, archive: Archive) -> str:
        """With the machine's name, an index is not trusted for an archive that is not its own."""
        return repr((self.secret_patterns, archive.machine))


class Pipeline:
    """Belongs to the ingest thread. After an error in the index, close it and make another."""

    def __init__(
        self, archive: Archive, index: Index, rules: Rules, wake: Callable[[], None]
    ) -> None:
        self.rules = rules
        self.backlog = Backlog()
        self.sources = Sources(
            archive, rules.roots, ledger.load_stamps(index.writer), rules.root_patterns
        )
        self.problems: dict[SessionKey, list[str]] = {}
        self.damage = ledger.load_damage(index.writer)
        self.capture = Capture.load(archive, rules.exclude)
        self._held: dict[SessionKey, float] = {}  # when each one's held-back end falls due
        self.without_folder: set[SessionKey] = set()
        self.asked_from: set[str] = set()  # the folders that a large backlog has heard of
        self._stalled: dict[SessionKey, int] = {}  # the bytes that its problems hold up
        self._stale: set[SessionKey] = set()
        self._edits: list[ledger.Edit] = []  # not yet committed
        self._archive, self._index, self._wake = archive, index, wake
        index.secrets.update(sightings.spreading(index.writer))
        self._noticed = Noticed(index.secrets)
        self._clean = Cleaner(rules.secret_patterns, index.secrets, self._noticed)
        self._unswept = sightings.unswept(index.writer)
        self._workers: Workers | None = None
        self._writer: Writer | None = None
        self._opened = 0.0
        self._uncommitted = 0

    @property
    def pending(self) -> int:
        return self.backlog.size + self._uncommitted + sum(list(self._stalled.values()))

    @property
    def is_idle(self) -> bool:
        return not (self.backlog or self._uncommitted or self._unswept or self._stale)

    @property
    def is_bulk(self) -> bool:
        backlog = self.backlog
        is_large = backlog.size >= WORKERS_FROM_BYTES or len(backlog) >= WORKERS_FROM_SESSIONS
        return self._workers is not None or is_large

    def publish_capture(self) -> None:
        """Copy the capture rules to the index, where queries look for them."""
        with self._index.writer as db:
            capture = self.capture
            ledger.save_capture(db, PublishedRules(capture.gaps, capture.exclude, capture.links))
            ledger.mark_frozen(db, [session for _, session in self._archive.frozen])

    def exclude(self, rules: tuple[str, ...]) -> None:
        """What a lifted rule kept out is judged again when it changes, and not at a slip."""
        self.rules = self.rules._replace(exclude=rules)
        self.capture = Capture.load(self._archive, rules)
        self.publish_capture()

    def switch_capture(self, on: bool, project: Repository | None) -> None:
        """Note what is on disk and not yet archived: it was written before, whatever the clock."""
        roots = [root for root in self.sources.roots if root.is_available()]
        sources = Sources(self._archive, roots, ledger.load_stamps(self._index.writer))
        waiting = [file_mark(c.path, c.now) for c in sources.rescan() if c.now]
        seen = [] if sources.problems else [root.path for root in roots]
        Capture.load(self._archive).switch(on, project, seen, waiting)

    def rescan(self, seen: set[str]) -> None:
        """A folder that has been `seen` is left alone unless it is in use: its disk may be away."""
        folders = ledger.working_folders(self._index.writer, now() - DAY_MS)
        projects = [path for path, is_active in folders.items() if is_active or path not in seen]
        seen.update(projects)
        for root in self.rules.roots:
            if root.agent == "claude":
                moved_folders.link(self._archive, root.path, projects)
        self.backlog.add_changes(self.sources.rescan())

    def prefer(self, folder: str) -> None:
        """Someone asks from this folder. Only Claude Code's paths tell whose a session is."""
        name = project_folder(find_repository(folder).root)
        self.backlog.prefer(lambda path: f"/{name}/" in path or f"/{name}-" in path)

    def queue_overdue(self) -> None:
        for key in [key for key, due in self._held.items() if due <= time.time()]:
            del self._held[key]
            self.backlog.add_changes(self.sources.of_session(key))

    def queue_archived(self, everything: bool) -> None:
        """Queue the archived sessions that the index lacks, or all of them."""
        indexed = ledger.session_keys(self._index.writer)
        archived = list(self._archive.sessions())
        for key in map(SessionKey._make, indexed.difference(archived)):  # its folder is lost
            self.backlog.add_session(key)
            self.backlog.add_changes(self.sources.of_session(key))
        for key in archived:
            if key not in indexed:
                self.queue_session(key)
            elif everything:
                self.backlog.add_session(key)

    def queue_session(self, key: SessionKey) -> None:
        """Queue what the archive holds of a session and the index lacks."""
        size, modified_ns = self._size_and_age(key)
        indexed = sum(file.size for file in ledger.load_progress(self._index.writer, key).values())
        self.backlog.add_session(key, size - indexed, modified_ns)

    def queue_idle(self, idle_seconds: float) -> None:
        """Queue a full check and a repack of the sessions that have stopped growing."""
        for key in map(SessionKey._make, ledger.unsettled_sessions(self._index.writer)):
            files = self.sources.of_session(key)
            newest = max((file.now.modified_ns for file in files if file.now), default=0)
            if abs(time.time() - newest / 1e9) >= idle_seconds:
                self.backlog.add_changes(files)
                self.backlog.add_session(key, settle=True)

    def step(self, start_new: bool = True) -> bool:
        """Do one piece of work. Return false if there is none to do right now."""
        if self._stale and not self.backlog.running:
            self._read_stale_again()
        start_new &= not self._stale
        if start_new and (work := self.backlog.take_live()):
            self._finish(job.run(self._job(work)))
            if self.is_bulk or not self.backlog.has_live:  # a question may not wait for the last
                self.commit()
            return True
        if start_new and not self._workers and self.is_bulk:
            self._workers = Workers(self._wake, len(self.backlog))
        if self._workers:
            return self._step_workers(self._workers, start_new)
        if start_new and (work := self.backlog.take_newest()):
            self._finish(job.run(self._job(work)))
            return True
        self.commit()
        if start_new and self._unswept:
            self._sweep()
            return True
        return False

    def commit(self) -> None:
        if self._writer:
            self._writer.commit()
        if self._edits:
            edits, self._edits = self._edits, []
            self._index.on_edits(edits)
        self._writer, self._uncommitted = None, 0

    def close(self) -> None:
        """Stop, dropping what is not committed: the archive still has it."""
        if self._workers:
            self._workers.close()
        writer, self._workers, self._writer = self._writer, None, None
        if writer:
            with suppress(apsw.Error):  # SQLite has then rolled back by itself
                writer.rollback()

    def _sweep(self) -> None:
        """Read again the sessions that held a secret before it was known for one."""
        db = self._index.writer
        sweep = sightings.sweep(db, self._unswept)
        self._index.secrets.update(sweep.spreading)
        if sweep.sessions:
            log.info("reading %d sessions again, to mask a secret in them", len(sweep.sessions))
            keys = ledger.sessions_by_id(db)
            self._stale.update(SessionKey(*keys[id]) for id in sweep.sessions)
            self._read_stale_again()
            merge_terms(db)
            self._index.rewrite()
        sweep.save(self._index.writer)
        self._unswept = {}

    def _read_stale_again(self) -> None:
        self.commit()
        for key in map(SessionKey._make, remove_sessions(self._index.writer, self._stale)):
            self.backlog.add_changes(self.sources.of_session(key))
            self.backlog.add_session(key)
        self._index.epoch += 1
        self._stale.clear()
        self.damage = ledger.load_damage(self._index.writer)

    def _step_workers(self, workers: Workers, start_new: bool) -> bool:
        while start_new and workers.has_room and (work := self.backlog.take_newest()):
            workers.submit(self._job(work, is_in_bulk=True))
        if outcome := workers.take_finished():
            self._finish(outcome)
            return True
        if workers.is_idle:
            self.commit()
            workers.close()
            self._workers, self.asked_from = None, set()
            self._index.trim()
            return True
        return False

    def _job(self, work: Work, is_in_bulk: bool = False) -> job.Job:
        progress = ledger.load_progress(self._index.writer, work.key)
        return job.Job(
            self.capture,
            self.sources.roots,
            work.key,
            list(work.changes.values()),
            self.sources.paths(work.key),
            progress,
            self.rules.secret_patterns,
            list(self._index.secrets),
            work.settle,
            work.whole,
            is_in_bulk,
        )

    def _finish(self, outcome: job.Outcome) -> None:
        if outcome.rewind:
            self.commit()  # terms that still wait to be written could not be removed
        if not self._writer:
            self._writer, self._opened = Writer(self._index.writer), time.monotonic()
        try:
            record(self._writer, self._archive, self._clean, self._noticed, outcome)
        except OSError as error:
            outcome.problems.append(f"cannot index a saved result: {error}")
        self._learn(self._writer.sightings)
        for path, stamp in outcome.stamps.items():
            self.sources.record(outcome.key, path, stamp)
        for change in outcome.passed_over:  # not in the index, so that a new start judges anew
            self.sources.record(outcome.key, change.path, change.now)
        if outcome.has_no_folder:
            self.without_folder.add(outcome.key)
        elif outcome.stamps:
            self.without_folder.discard(outcome.key)
        if outcome.is_held_back:
            self._held[outcome.key] = time.time() + HOLD_SECONDS
        self._edits += outcome.edits
        work = self.backlog.running[outcome.key]
        # What was indexed around damage may have been mended now.
        is_stale = outcome.is_stale or (outcome.was_mended and outcome.key in self.damage)
        self._report(outcome, work.size)

        unread = 0 if outcome.problems else outcome.unread
        self._uncommitted += 0 if outcome.problems else max(0, work.size - unread)
        self.backlog.finish(outcome.key, unread)
        if is_stale:
            self._stale.add(outcome.key)
            self.backlog.add_changes(work.changes.values())
        is_old = time.monotonic() - self._opened >= COMMIT_SECONDS
        if is_old or self._writer.size >= COMMIT_PASSAGES or outcome.rewind:
            self.commit()
        self._index.epoch += bool(outcome.rewind)

    def _learn(self, seen: list[Sighting]) -> None:
        while seen:
            secret, may_spread, terms, *_ = seen.pop()
            if sightings.is_unswept(self._index.writer, secret):
                self._unswept[secret.digest] = terms
            if may_spread and not secret.is_words:
                self._index.secrets.update([secret])

    def _report(self, outcome: job.Outcome, size: int) -> None:
        key = outcome.key
        if outcome.damage:
            self.damage[key] = sorted({*self.damage.get(key, []), *outcome.damage})
            ledger.save_damage(self._index.writer, key, self.damage[key])
        known = self.problems.get(key, [])
        if outcome.problems:
            self.problems[key], self._stalled[key] = outcome.problems, size
        elif known:
            del self.problems[key], self._stalled[key]
        for problem in outcome.problems:
            if problem not in known:
                log.warning("%s", problem)

    def _size_and_age(self, key: SessionKey) -> tuple[int, int]:
        session = self._archive.session(key)
        try:
            folders = [session.segments(g.folder) for g in session.load().generations]
            size = sum(segments.extent().size for segments in folders)
            return size, session.modified_ns()
        except (OSError, ArchiveDamage):
            return 0, 0  # its job will report the cause
