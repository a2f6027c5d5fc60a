"""The ingest thread: the index's only writer, which other threads ask and wait for.

Its methods are for other threads. `_changed` guards the fields that they share with it.
"""

import logging
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

import apsw

from recalld.archive.durable import why_unwritable
from recalld.archive.manifest import Repository
from recalld.archive.store import Archive, SessionKey
from recalld.errors import Unavailable
from recalld.index import ledger
from recalld.index.database import Index
from recalld.index.sightings import Noticed
from recalld.index.text import Cleaner
from recalld.ingest.forgetting import erase_forgotten, keep_reserve, keep_spare_marks
from recalld.ingest.pipeline import Pipeline, Rules
from recalld.ingest.repair import add_checksums
from recalld.ingest.scanner import RETRY_SECONDS, Scanner
from recalld.ingest.secrets import finish_removals, keep_typed, make_typed_known
from recalld.ingest.tidying import Tidier

CATCH_UP_SECONDS = 1.0

log = logging.getLogger(__name__)
T = TypeVar("T")


class Ingest:
    def __init__(
        self,
        archive: Archive,
        index: Index,
        rules: Rules,
        are_rules_current: Callable[[], bool] = lambda: True,
    ) -> None:
        """No job starts while `are_rules_current` says no: the user may just have added one."""
        self._archive, self._index = archive, index
        self._rules, self._are_rules_current = rules, are_rules_current
        self._changed = threading.Condition()
        self._archived: set[SessionKey] = set()
        self._to_prefer: list[str] = []
        self._tasks: list[tuple[Callable[[], Any], Future[Any]]] = []
        self._woken = self._stopping = self._wants_rescan = self._is_asleep = False
        # Tickets: each request to catch up is looked into, then served.
        self._requested = self._looked = self._live_served = self._all_served = 0
        self._failure = ""  # stays until a retry has got somewhere
        self._is_halted = False  # from a failure until its retry
        self._failures = 0
        self._resumed = 0.0
        self.heartbeat = time.monotonic()
        self._scanner, self._tidier = Scanner(self.wake), Tidier(index)
        index.on_damage = self.wake
        self._start()
        self._thread = threading.Thread(target=self._run, name="ingest", daemon=True)
        self._thread.start()

    @property
    def pending(self) -> int:
        return self._pipeline.pending

    @property
    def is_idle(self) -> bool:
        return self._pipeline.is_idle

    @property
    def is_watching(self) -> bool:
        return not self._scanner.failure

    def problems(self) -> list[str]:
        damage = [text for texts in list(self._pipeline.damage.values()) for text in texts]
        held = [
            f"{key.agent} session {key.session} is held back: it does not record its folder, so "
            "`exclude` may cover it"
            for key in sorted(self._pipeline.without_folder.copy())
        ]
        return [*self.obstacles(), *filter(None, [self._scanner.failure]), *damage, *held]

    def obstacles(self) -> list[str]:
        """Return what keeps something from being captured, against the user's wishes."""
        pipeline = self._pipeline
        of_sessions = [text for texts in list(pipeline.problems.values()) for text in texts]
        of_sources = list(pipeline.sources.problems.values())
        general = filter(None, [self._failure, pipeline.capture.damage])
        return list(dict.fromkeys([*general, *of_sources, *of_sessions]))

    def learn_secrets(self, text: str) -> None:
        """Have the secrets in a text that is no transcript's masked wherever they appear."""
        noticed = Noticed(self._index.secrets)
        Cleaner(self._rules.secret_patterns, None, noticed)(text)
        if secrets := [sighting.secret for sighting in noticed.take() if sighting.may_spread]:
            self.exclusively(partial(keep_typed, self._index, secrets))

    def switch_capture(self, on: bool, project: Repository | None) -> None:
        self.exclusively(lambda: self._pipeline.switch_capture(on, project))

    @property
    def failure(self) -> str:
        """Why nothing can be written; empty if it can."""
        return self._failure

    def catch_up(self, seconds: float = CATCH_UP_SECONDS, folder: str | None = None) -> None:
        """Index what has just been written, without waiting for a large backlog.

        In that backlog, the project of `folder` goes first from now on.
        """
        is_sure = self._scanner.flush(self._pipeline)
        with self._changed:
            pipeline = self._pipeline
            if self._is_halted or self._stopping or (is_sure and self._is_up_to_date()):
                return
            if pipeline.is_bulk and folder and folder not in pipeline.asked_from:
                pipeline.asked_from.add(folder)
                self._to_prefer.append(folder)
            has_news = self._scanner.has_news or self._to_prefer
            if not pipeline.is_bulk or has_news or pipeline.backlog.has_live:
                ticket = self._take_ticket()
                self._changed.wait_for(lambda: self._has_caught_up(ticket), seconds)

    def read_archived(self, keys: Iterable[SessionKey]) -> None:
        """Index sessions that someone else has added to the archive. Returns at once."""
        with self._changed:
            self._archived.update(keys)
            self.wake()

    def wait_until_idle(self, seconds: float) -> bool:
        """Return true once everything on disk has been handled, or has failed."""
        with self._changed:
            # While there is a backlog, a scan at its end will do.
            self._wants_rescan |= self._is_halted or not self._pipeline.is_bulk
            rescanned, ticket, failures = self._wants_rescan, self._take_ticket(), self._failures
            self._changed.wait_for(
                lambda: self._all_served >= ticket or self._failures > failures or self._stopping,
                seconds,
            )
            if self._all_served >= ticket and not rescanned:
                return self.wait_until_idle(seconds)
            return self._all_served >= ticket or self._failures > failures

    def require_idle(self, seconds: float) -> None:
        if not self.wait_until_idle(seconds):
            raise Unavailable("the index is still being built; try again after `status --wait`")

    def exclusively(self, task: Callable[[], T]) -> T:
        """Run `task` on the ingest thread, while nothing else writes to archive or index."""
        future: Future[T] = Future()
        with self._changed:
            if self._stopping:
                raise Unavailable("the daemon is stopping; try again")
            self._tasks.append((task, future))
            self.wake()
        return future.result()

    def rebuild(self) -> None:
        """Start the index again from the archive."""
        self.exclusively(self._index.reset)

    def follow(self, rules: Rules) -> None:
        """Go by other rules from the next job on."""
        self._rules = rules
        self._index.change_settings(rules.of_index(self._archive))

    def wake(self) -> None:
        with self._changed:
            self._woken = True
            self._changed.notify_all()

    def stop(self) -> None:
        with self._changed:
            if self._stopping:
                return
            self._stopping = True
            self.wake()
        self._thread.join()
        self._scanner.stop()
        for _, future in self._tasks:
            future.set_exception(Unavailable("the daemon is stopping; try again"))

    def _take_ticket(self) -> int:
        self._requested += 1
        self.wake()
        return self._requested

    def _is_up_to_date(self) -> bool:
        """Spares most queries a hand-over. The thread cannot wake while the lock is held."""
        is_resting = self._is_asleep and not self._woken and self._pipeline.is_idle
        return is_resting and not self._pipeline.sources.poll_active()

    def _has_caught_up(self, ticket: int) -> bool:
        served = self._live_served if self._pipeline.is_bulk else self._all_served
        return self._is_halted or served >= ticket

    def _start(self) -> None:
        try:
            try:
                self._open(after_crash=ledger.was_running(self._index.writer))
            except apsw.Error as error:
                if not self._index.is_damage(error, self._index.writer):
                    raise
                self._replace_index(str(error))
        except (apsw.Error, OSError, Unavailable) as error:
            self._halt(error)
            self._load(after_crash=False)

    def _open(self, after_crash: bool) -> None:
        """Make the writes that come before any other, and load what is known afresh."""
        if self._index.unwritable:
            raise Unavailable(self._index.unwritable)
        ledger.set_running(self._index.writer, True)
        self._archive.mend_marker()
        add_checksums(self._archive)
        keep_spare_marks(self._archive)
        erase_forgotten(self._archive, self._index)
        finish_removals(self._archive, self._index)
        make_typed_known(self._index)
        keep_reserve(self._archive)
        self._load(after_crash)
        self._pipeline.publish_capture()

    def _load(self, after_crash: bool) -> None:
        pipeline = Pipeline(self._archive, self._index, self._rules, self.wake)
        self._scanner.begin(pipeline)
        # After a crash the archive may hold bytes whose source went before they were indexed.
        pipeline.queue_archived(everything=after_crash)
        self._pipeline = pipeline

    def _run(self) -> None:
        while not self._stopping:
            self.heartbeat = time.monotonic()
            try:
                if self._is_halted:
                    self._retry()
                elif not self._turn():
                    self._sleep()
            except Exception as error:  # the daemon goes on answering from what it has
                self._pipeline.close()
                if not self._index.unwritable and self._index.is_damage(error, self._index.writer):
                    self._index.report_damage(str(error))
                else:
                    self._halt(error)
        with suppress(apsw.Error):  # the next start then takes this for a crash
            self._pipeline.commit()
            ledger.set_running(self._index.writer, self._is_unfinished() or bool(self._failure))
        self._pipeline.close()

    def _turn(self) -> bool:
        """Look for changes, then take one step. Return whether there may be more to do."""
        if damage := self._index.damage():
            self._pipeline.close()
            self._replace_index(damage)
        may_start = self._are_rules_current()  # asked first: new rules come before this is true
        if self._pipeline.rules != self._rules:
            self._apply(self._rules)
        with self._changed:
            archived, self._archived = self._archived, set()
            to_prefer, self._to_prefer = self._to_prefer, []
            ticket, rescan = self._requested, self._wants_rescan
            self._woken = self._wants_rescan = False
            task = self._tasks[0] if self._tasks else None
        pipeline = self._pipeline
        self._scanner.look(pipeline, ticket > self._looked, rescan)
        self._looked = ticket
        for key in archived:
            pipeline.queue_session(key)
        for folder in to_prefer:
            pipeline.prefer(folder)

        # Asked again, for what was just noticed may have been written after an edit of the rules.
        busy = pipeline.step(start_new=may_start and not task and self._are_rules_current())
        if task and not pipeline.backlog.running:
            self._perform(*task)
            return True
        with self._changed:
            if not pipeline.backlog.has_live:
                self._live_served = ticket
            if not (busy or pipeline.backlog):
                self._all_served = ticket
            if not (busy or pipeline.backlog) or time.monotonic() > self._resumed + RETRY_SECONDS:
                self._failure = ""
            self._changed.notify_all()
        return busy

    def _apply(self, rules: Rules) -> None:
        self._pipeline.commit()
        if rules._replace(exclude=self._pipeline.rules.exclude) == self._pipeline.rules:
            self._pipeline.exclude(rules.exclude)
        else:
            self._pipeline.close()
            self._open(after_crash=self._is_unfinished())

    def _is_unfinished(self) -> bool:
        return bool(self._pipeline.backlog or self._pipeline.problems or self._archived)

    def _perform(self, task: Callable[[], Any], future: Future[Any]) -> None:
        self._pipeline.commit()
        self._pipeline.close()
        unfinished = self._is_unfinished()
        with self._changed:
            del self._tasks[0]
        try:
            settle = partial(future.set_result, task())
        except (OSError, apsw.Error) as error:
            settle = partial(
                future.set_exception, Unavailable(why_unwritable(self._index.path.parent, error))
            )
        except Exception as error:
            settle = partial(future.set_exception, error)
        try:
            # The task may have changed anything, so what is known is loaded afresh.
            self._open(after_crash=unfinished)
        finally:
            settle()

    def _replace_index(self, damage: str) -> None:
        log.warning("the index cannot be used (%s); rebuilding it", damage)
        self._index.reset()
        self._open(after_crash=False)

    def _halt(self, error: Exception) -> None:
        failure = why_unwritable(self._index.path.parent, error)
        if failure != self._failure:
            log.error("%s", failure, exc_info=not isinstance(error, Unavailable))
        with self._changed:
            self._failure, self._is_halted = failure, True
            self._failures += 1
            self._wants_rescan = False
            while self._tasks:
                self._tasks.pop()[1].set_exception(Unavailable(failure))
            self._changed.notify_all()

    def _retry(self) -> None:
        with self._changed:
            self._changed.wait_for(
                lambda: self._stopping or self._wants_rescan or self._tasks or self._index.damage(),
                RETRY_SECONDS,
            )
        if self._stopping:
            return
        if self._index.damage():
            self._index.reset()
        elif self._index.unwritable:
            self._index.reopen()
        self._open(after_crash=True)
        self._is_halted, self._resumed = False, time.monotonic()

    def _sleep(self) -> None:
        if self._pipeline.is_idle:
            if self._tidier.pack_next():
                return  # one short step at a time, so that a live change waits little
            self._tidier.tidy_if_quiet()
        with self._changed:
            self._is_asleep = True
            self._changed.wait_for(lambda: self._woken, self._scanner.next_poll - time.monotonic())
            self._is_asleep = False
