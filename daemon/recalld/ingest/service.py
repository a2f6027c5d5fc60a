"""The ingest thread: decides when to look at the sources, and is the index's only writer.

Its methods are for other threads. `_changed` guards the fields that they share with it.
"""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any, TypeVar

from recalld.archive.store import Archive
from recalld.errors import Unavailable
from recalld.index import ledger
from recalld.index.database import Index
from recalld.ingest.pipeline import Pipeline
from recalld.ingest.sources import Root
from recalld.ingest.watcher import Watcher

POLL_SECONDS = 2.0
RESCAN_SECONDS = 60.0
RETRY_SECONDS = 5.0
IDLE_SECONDS = 120.0
CATCH_UP_SECONDS = 1.0
# Where events cannot be relied on, a query scans up to this many files, or else the active ones.
SCANNED_PER_QUERY = 2000

log = logging.getLogger(__name__)
T = TypeVar("T")


class Ingest:
    def __init__(
        self, archive: Archive, index: Index, roots: list[Root], secret_patterns: tuple[str, ...]
    ) -> None:
        self._index = index
        self._roots = roots
        self._new_pipeline = partial(Pipeline, archive, index, roots, secret_patterns, self._wake)
        self._changed = threading.Condition()
        self._noticed: dict[str, bool] = {}  # paths, and whether each is a folder
        self._tasks: list[tuple[Callable[[], Any], Future[Any]]] = []
        self._woken = self._stopping = self._wants_rescan = False
        # Tickets: each request to catch up is looked into, then served.
        self._requested = self._looked = self._live_served = self._all_served = 0
        self._next_poll = self._last_rescan = 0.0
        self._failure = ""
        self.heartbeat = time.monotonic()
        self._watcher = Watcher(self._notice)
        self._open(after_crash=ledger.swap_running(index.writer, True))
        self._thread = threading.Thread(target=self._run, name="ingest", daemon=True)
        self._thread.start()

    @property
    def pending(self) -> int:
        return self._pipeline.pending

    @property
    def is_idle(self) -> bool:
        return not (self._pipeline.backlog or self.pending)

    @property
    def is_watching(self) -> bool:
        return not self._watcher.failure

    def problems(self) -> list[str]:
        pipeline = self._pipeline
        of_sessions = [text for texts in list(pipeline.problems.values()) for text in texts]
        of_sources = list(pipeline.sources.problems.values())
        return [*filter(None, [self._failure, self._watcher.failure]), *of_sources, *of_sessions]

    def catch_up(self, seconds: float = CATCH_UP_SECONDS) -> None:
        """Index what has just been written, without waiting for a large backlog."""
        folders = [root.folders()[0] for root in self._roots]
        unsure = [folder for folder in folders if not self._watcher.flush(folder)]
        with self._changed:
            if self._failure or self._stopping:
                return
            if not self._pipeline.is_bulk:
                if len(self._pipeline.sources) <= SCANNED_PER_QUERY:
                    self._noticed.update(dict.fromkeys(unsure, True))
                ticket = self._take_ticket()
                self._changed.wait_for(
                    lambda: (
                        (self._live_served if self._pipeline.is_bulk else self._all_served)
                        >= ticket
                    ),
                    seconds,
                )
            elif self._noticed or self._pipeline.backlog.has_live:
                ticket = self._take_ticket()
                self._changed.wait_for(lambda: self._live_served >= ticket, seconds)

    def wait_until_idle(self, seconds: float) -> bool:
        """Return true once everything on disk has been handled, or has failed."""
        with self._changed:
            # While there is a backlog, a scan at its end will do.
            self._wants_rescan |= not self._pipeline.is_bulk
            rescanned, ticket = self._wants_rescan, self._take_ticket()
            self._changed.wait_for(
                lambda: self._all_served >= ticket or self._failure or self._stopping, seconds
            )
            if self._all_served >= ticket and not rescanned:
                return self.wait_until_idle(seconds)
            return self._all_served >= ticket or bool(self._failure)

    def exclusively(self, task: Callable[[], T]) -> T:
        """Run `task` on the ingest thread, while nothing else writes to archive or index."""
        future: Future[T] = Future()
        with self._changed:
            if self._stopping:
                raise Unavailable("the daemon is stopping; try again")
            self._tasks.append((task, future))
            self._wake()
        return future.result()

    def rebuild(self) -> None:
        """Start the index again from the archive."""
        self.exclusively(self._index.reset)

    def stop(self) -> None:
        with self._changed:
            if self._stopping:
                return
            self._stopping = True
            self._wake()
        self._thread.join()
        self._watcher.stop()
        for _, future in self._tasks:
            future.set_exception(Unavailable("the daemon is stopping; try again"))

    def _take_ticket(self) -> int:
        self._requested += 1
        self._wake()
        return self._requested

    def _notice(self, path: str, is_folder: bool) -> None:
        with self._changed:
            self._noticed[path] = is_folder or self._noticed.get(path, False)
            self._wake()

    def _wake(self) -> None:
        with self._changed:
            self._woken = True
            self._changed.notify_all()

    def _open(self, after_crash: bool) -> None:
        pipeline = self._new_pipeline()
        self._follow(pipeline)
        pipeline.backlog.add_changes(pipeline.sources.rescan())
        # After a crash the archive may hold bytes whose source went before they were indexed.
        pipeline.queue_archived(everything=after_crash)
        self._pipeline, self._last_rescan = pipeline, time.monotonic()

    def _run(self) -> None:
        while not self._stopping:
            self.heartbeat = time.monotonic()
            try:
                if self._failure:
                    self._recover()
                if not self._turn():
                    self._sleep(self._next_poll - time.monotonic())
            except Exception as error:  # the daemon goes on answering from what it has
                self._fail(error)
        try:
            self._pipeline.commit()
            unfinished = bool(self._pipeline.backlog or self._pipeline.problems or self._failure)
            ledger.swap_running(self._index.writer, unfinished)
        finally:
            self._pipeline.close()

    def _turn(self) -> bool:
        """Look for changes, then take one step. Return whether there may be more to do."""
        with self._changed:
            noticed, self._noticed = self._noticed, {}
            ticket, rescan = self._requested, self._wants_rescan
            self._woken = self._wants_rescan = False
            task = self._tasks[0] if self._tasks else None
        self._look(noticed, ticket > self._looked, rescan)
        self._looked = ticket

        pipeline = self._pipeline
        busy = pipeline.step(start_new=not task)
        if task and not pipeline.backlog.running:
            self._perform(*task)
            return True
        with self._changed:
            if not pipeline.backlog.has_live:
                self._live_served = ticket
            if not (busy or pipeline.backlog):
                self._all_served = ticket
            self._changed.notify_all()
        return busy

    def _look(self, noticed: dict[str, bool], poll: bool, rescan: bool) -> None:
        pipeline, now = self._pipeline, time.monotonic()
        backlog, sources = pipeline.backlog, pipeline.sources
        if poll or now >= self._next_poll:
            self._next_poll = now + POLL_SECONDS
            noticed |= dict.fromkeys(self._follow(pipeline), True)
            backlog.add_changes(sources.poll_active(), live=True)
        for path, is_folder in noticed.items():
            backlog.add_changes(sources.examine(path, is_folder), live=True)

        interval = RESCAN_SECONDS
        if pipeline.problems or not self.is_watching:
            interval = RETRY_SECONDS if self.is_watching else POLL_SECONDS
        if rescan or now >= self._last_rescan + interval:
            self._last_rescan = now
            backlog.add_changes(sources.rescan())
            for key in pipeline.problems:
                backlog.add_session(key)
            pipeline.queue_idle(IDLE_SECONDS)

    def _follow(self, pipeline: Pipeline) -> list[str]:
        folders = [folder for root in self._roots for folder in root.folders()]
        return self._watcher.follow([*folders, *pipeline.sources.linked_folders])

    def _perform(self, task: Callable[[], Any], future: Future[Any]) -> None:
        self._pipeline.commit()
        self._pipeline.close()
        with self._changed:
            del self._tasks[0]
        try:
            try:
                result = task()
            finally:
                # The task may have changed anything, so what is known is loaded afresh.
                ledger.swap_running(self._index.writer, True)
                self._open(after_crash=bool(self._pipeline.backlog))
        except Exception as error:
            future.set_exception(error)
        else:
            future.set_result(result)

    def _fail(self, error: Exception) -> None:
        failure = f"cannot write the index: {error}"
        if failure != self._failure:
            log.exception("ingest failed, and will try again")
        self._pipeline.close()
        with self._changed:
            self._failure = failure
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._stopping, RETRY_SECONDS)

    def _recover(self) -> None:
        self._open(after_crash=True)
        self._failure = ""

    def _sleep(self, seconds: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._woken, seconds)
