"""Processes that run jobs while the backlog is large, and exit when it is done.

They are plain subprocesses, because `multiprocessing` leaves a helper running for good.
"""

import gc
import os
import pickle
import socket
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from queue import SimpleQueue

from recalld.archive.store import SessionKey
from recalld.ingest.job import Job, Outcome, run
from recalld.logs import start_logging

MAX_WORKERS = 8  # the writer has an eighth of their work, and could not keep up with more
_JOBS_PER_WORKER = 6  # enough to keep them busy while the writer commits
# Otherwise glibc returns each large buffer to the system, and faults it in again for the next.
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(16 << 20), "MALLOC_TRIM_THRESHOLD_": str(64 << 20)}


class Workers:
    """Threads hand each process one job at a time."""

    def __init__(self, on_done: Callable[[], None], sessions: int) -> None:
        # One is often waiting for the disk. A session takes one at a time, and each costs memory.
        count = min(MAX_WORKERS, (os.cpu_count() or 1) + 1, max(1, sessions))
        self._capacity = count * _JOBS_PER_WORKER
        self._threads = ThreadPoolExecutor(count, "worker")
        ours, theirs = zip(*(socket.socketpair() for _ in range(count)), strict=True)
        self._connections = ours
        self._free: SimpleQueue[socket.socket] = SimpleQueue()
        for connection in ours:
            self._free.put(connection)
        self._process = _start([connection.detach() for connection in theirs])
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
        for connection in self._connections:
            connection.close()
        self._process.wait()

    def _run(self, job: Job) -> Outcome:
        connection = self._free.get()
        try:
            connection.sendall(pickle.dumps(job))
            with connection.makefile("rb") as stream:
                outcome: Outcome = pickle.load(stream)
            return outcome
        finally:
            self._free.put(connection)


def _start(sockets: list[int]) -> subprocess.Popen[bytes]:
    try:
        return subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, *map(str, sockets)],
            stdin=subprocess.DEVNULL,
            pass_fds=sockets,
            env=_KEEP_MEMORY | os.environ,
            process_group=0,  # out of reach of Ctrl-C: the daemon decides when to stop
        )
    finally:
        for descriptor in sockets:
            os.close(descriptor)


def _main() -> None:
    """Become one worker for each socket that is named on the command line."""
    os.nice(5)  # queries and the user's own work come first
    gc.freeze()
    gc.set_threshold(500_000)  # jobs make many objects and next to no cycles
    own, *others = [socket.socket(fileno=int(number)) for number in sys.argv[1:]]
    while others:  # forking saves each of them the imports
        if os.fork():
            break
        own.close()
        own = others.pop()
    for other in others:
        other.close()
    _serve(own)
    with suppress(ChildProcessError):
        os.wait()
    os._exit(0)  # the daemon is waiting, and there is nothing to put away


def _serve(connection: socket.socket) -> None:
    with (
        suppress(EOFError, pickle.UnpicklingError, ConnectionError),  # the daemon is done, or dead
        connection,
        connection.makefile("rwb") as stream,
    ):
        given: Job = pickle.load(stream)
        start_logging(given.secret_patterns)
        while True:
            pickle.dump(run(given, lambda: _has_hung_up(connection)), stream)
            stream.flush()
            given = pickle.load(stream)


def _has_hung_up(connection: socket.socket) -> bool:
    """The daemon sends nothing while a job runs, so only its end makes the socket readable."""
    with suppress(BlockingIOError):
        return not connection.recv(1, socket.MSG_PEEK | socket.MSG_DONTWAIT)
    return False


if __name__ == "__main__":
    _main()
