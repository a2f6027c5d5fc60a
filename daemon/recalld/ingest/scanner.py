"""Decides when to look at the sources, and hands what has changed to the backlog."""

import os
import threading
import time
from collections.abc import Callable

from recalld.ingest.pipeline import Pipeline
from recalld.ingest.sources import IDLE_SECONDS
from recalld.ingest.watcher import Watcher

POLL_SECONDS = 2.0
RESCAN_SECONDS = 60.0
RESCANNED_FILES_PER_SECOND = 25
RETRY_SECONDS = 5.0


def rescan_seconds(files: int) -> float:
    """With many files rescans are rarer, so that idling costs no more."""
    return max(RESCAN_SECONDS, files / RESCANNED_FILES_PER_SECOND)


class Scanner:
    """Belongs to the ingest thread, but for `flush` and the properties."""

    def __init__(self, wake: Callable[[], None]) -> None:
        self.next_poll = 0.0
        self._wake = wake
        self._main_folders: list[str] = []
        self._followed: set[str] = set()  # those of them that were there at the last poll
        self._last_rescan = 0.0
        self._seen: set[str] = set()  # the working folders whose settings have been read
        self._noticed: dict[str, bool] = {}  # paths, and whether each is a folder
        self._unsure: set[str] = set()  # the folders whose events a query cannot wait for
        self._noticing = threading.Lock()
        self._watcher = Watcher(self._notice)

    @property
    def failure(self) -> str:
        """Why some folder is polled rather than watched; empty if none is."""
        return self._watcher.failure

    @property
    def has_news(self) -> bool:
        return bool(self._noticed or self._unsure)

    def flush(self, pipeline: Pipeline) -> bool:
        """Notice all that has been written so far. Return false if that is unsure."""
        unsure = [
            folder
            for folder in self._main_folders
            if (folder in self._followed or os.path.isdir(folder))
            and not self._watcher.flush(folder)
        ]
        if not pipeline.is_bulk:
            with self._noticing:
                self._unsure.update(unsure)
        return not unsure

    def begin(self, pipeline: Pipeline) -> None:
        """Show a new pipeline all that has changed."""
        self._main_folders = [f for root in pipeline.rules.roots for f in root.folders()[:1]]
        self._follow(pipeline)
        pipeline.rescan(self._seen)
        self._last_rescan = time.monotonic()

    def look(self, pipeline: Pipeline, poll: bool, rescan: bool) -> None:
        """Poll and rescan when asked to, or when it is time."""
        backlog, sources, now = pipeline.backlog, pipeline.sources, time.monotonic()
        with self._noticing:
            noticed, self._noticed = self._noticed, {}
            unsure, self._unsure = self._unsure, set()
        if poll or now >= self.next_poll:
            self.next_poll = now + POLL_SECONDS
            noticed |= dict.fromkeys(self._follow(pipeline), True)
            backlog.add_changes(sources.poll_active(), live=True)
        for path, is_folder in noticed.items():
            backlog.add_changes(sources.examine(path, is_folder), live=True)
        for folder in unsure:
            backlog.add_changes(sources.poll(folder), live=True)

        interval = rescan_seconds(len(sources))
        if pipeline.problems or self.failure:
            interval = POLL_SECONDS if self.failure else RETRY_SECONDS
        if rescan or now >= self._last_rescan + interval:
            self._last_rescan = now
            pipeline.rescan(self._seen)
            for key in pipeline.problems:
                backlog.add_session(key)
            pipeline.queue_idle(IDLE_SECONDS)
            pipeline.queue_overdue()

    def stop(self) -> None:
        self._watcher.stop()

    def _notice(self, path: str, is_folder: bool) -> None:
        with self._noticing:
            self._noticed[path] = is_folder or self._noticed.get(path, False)
        self._wake()

    def _follow(self, pipeline: Pipeline) -> list[str]:
        self._followed = set(filter(os.path.isdir, self._main_folders))
        folders = [folder for root in pipeline.rules.roots for folder in root.folders()]
        return self._watcher.follow([*folders, *pipeline.sources.linked_folders])
