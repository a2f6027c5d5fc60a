"""Processes that run jobs while the backlog is large, and exit when it is done."""

import gc
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor

from recalld.archive.store import SessionKey
from recalld.ingest.job import Job, Outcome, run
from recalld.logs import start_logging

MAX_WORKERS = 4  # one writer cannot keep up with more
_JOBS_PER_WORKER = 6  # enough to keep them busy while the writer commits


class Workers:
    def __init__(self, on_done: Callable[[], None], secret_patterns: tuple[str, ...]) -> None:
        count = min(MAX_WORKERS, (os.cpu_count() or 1) + 1)  # one is often waiting for the disk
        self._capacity = count * _JOBS_PER_WORKER
        # Forking is unsafe here: the daemon has threads and open databases.
        context = multiprocessing.get_context("spawn")
        self._pool = ProcessPoolExecutor(count, context, _prepare_worker, (secret_patterns,))
        self._on_done = on_done
        self._futures: dict[SessionKey, Future[Outcome]] = {}
        self.is_broken = False

    @property
    def has_room(self) -> bool:
        return not self.is_broken and len(self._futures) < self._capacity

    @property
    def is_idle(self) -> bool:
        return not self._futures

    def submit(self, job: Job) -> None:
        try:
            future = self._pool.submit(run, job)
        except (RuntimeError, OSError) as error:
            future = Future()
            future.set_exception(error)
        self._futures[job.key] = future
        future.add_done_callback(lambda _: self._on_done())

    def take_finished(self) -> Outcome | None:
        key = next((key for key, future in self._futures.items() if future.done()), None)
        if not key:
            return None
        try:
            return self._futures.pop(key).result()
        except Exception as error:  # most likely the worker was killed
            self.is_broken = True
            return Outcome(key, problems=[f"a worker failed on session {key.session}: {error!r}"])

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)


def _prepare_worker(secret_patterns: tuple[str, ...]) -> None:
    start_logging(secret_patterns)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the daemon decides when to stop
    os.nice(5)  # queries and the user's own work come first
    gc.set_threshold(100_000)  # jobs make many objects and next to no cycles
    threading.Thread(target=_exit_with_daemon, daemon=True).start()


def _exit_with_daemon() -> None:
    if daemon := multiprocessing.parent_process():
        daemon.join()
        os._exit(1)
