"""Processes that run jobs while the backlog is large, and exit when it is done.

They are plain subprocesses, because `multiprocessing` leaves a helper running for good.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

from recalld.archive.store import SessionKey
from recalld.ingest.job import Job, Outcome

MAX_WORKERS = 4  # one writer cannot keep up with more
_JOBS_PER_WORKER = 6  # enough to keep them busy while the writer commits
# Otherwise glibc returns each large buffer to the system, and faults it in again for the next.
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(16 << 20), "MALLOC_TRIM_THRESHOLD_": str(64 << 20)}


class Workers:
    """Each process has a thread here, which hands it one job at a time."""

    def __init__(self, on_done: Callable[[], None]) -> None:
        count = min(MAX_WORKERS, (os.cpu_count() or 1) + 1)  # one is often waiting for the disk
        self._capacity = count * _JOBS_PER_WORKER
        self._threads = ThreadPoolExecutor(count, "worker")
        self._processes: dict[int, subprocess.Popen[bytes]] = {}  # by thread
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
        future = self._futures[job.key] = self._threads.submit(self._run, job)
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
        self._threads.shutdown(cancel_futures=True)
        while self._processes:
            with suppress(BrokenPipeError), self._processes.popitem()[1]:
                pass  # leaving closes its input, and waits for it to exit

    def _run(self, job: Job) -> Outcome:
        thread = threading.get_ident()
        process = self._processes.get(thread) or self._processes.setdefault(thread, _start())
        assert process.stdin
        assert process.stdout
        pickle.dump(job, process.stdin)
        process.stdin.flush()
        outcome: Outcome = pickle.load(process.stdout)
        return outcome


def _start() -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "recalld.ingest.worker"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=_KEEP_MEMORY | os.environ,
        process_group=0,  # out of reach of Ctrl-C: the daemon decides when to stop
    )
