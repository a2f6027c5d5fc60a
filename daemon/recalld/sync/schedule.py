"""Runs passes one at a time: when asked, and on a thread that sleeps in between."""

import logging
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from recallctl.types.sync import SyncResult
from recalld.errors import UserError

SOON_SECONDS = 30  # after a start, and after a pass that could not finish
STOP_SECONDS = 3
MAX_PROBLEMS = 20
THREADS = 4

log = logging.getLogger(__name__)


class Schedule:
    def __init__(self, name: str, work: Callable[[bool], SyncResult]) -> None:
        """`work` is told whether a person asked for the pass."""
        self.stopping = threading.Event()
        self.halting = threading.Event()  # tells the pass under way to end
        self.lock = threading.Lock()  # held by a pass, and by whoever changes its settings
        self.problems: list[str] = []
        self._name, self._work = name, work
        self._cancelled = threading.Event()
        self._seconds = 0

    def repeat(self, seconds: int, first_pause: float = SOON_SECONDS) -> None:
        """Replace the earlier rhythm. With 0, passes run only when asked for."""
        self._cancelled.set()
        self._cancelled, self._seconds = threading.Event(), seconds
        if seconds and not self.stopping.is_set():
            arguments = min(seconds, first_pause), seconds, self._cancelled
            threading.Thread(
                target=self._loop, args=arguments, name=self._name, daemon=True
            ).start()

    def hurry(self) -> None:
        self.repeat(self._seconds, first_pause=0)

    def run(self, is_asked: bool) -> SyncResult:
        with self.lock:
            try:
                result = self._work(is_asked)
            except UserError as error:
                if not self.halting.is_set():  # being cut short is no problem
                    self._report([str(error)])
                raise
            result.problems = list(dict.fromkeys(result.problems))
            if (more := len(result.problems) - MAX_PROBLEMS) > 0:
                result.problems[MAX_PROBLEMS:] = [f"and {more:,} more problems"]
            self._report(result.problems)
            return result

    @contextmanager
    def interrupting(self) -> Iterator[None]:
        """Take the lock without waiting for a long pass, which may be sending what must not go."""
        self.halting.set()
        with self.lock:
            if not self.stopping.is_set():
                self.halting.clear()
            yield

    def stop(self) -> None:
        """A pass that hangs in a request is left behind: cutting one off is safe."""
        self.stopping.set()
        self.halting.set()
        self._cancelled.set()
        if self.lock.acquire(timeout=STOP_SECONDS):
            self.lock.release()

    def _loop(self, pause: float, seconds: int, cancelled: threading.Event) -> None:
        while not cancelled.wait(pause):
            pause = min(seconds, SOON_SECONDS)
            try:
                self.run(is_asked=False)
                pause = seconds
            except UserError:
                pass  # `problems` has it
            except Exception as error:
                log.exception("%s failed", self._name)
                self.problems, pause = (
                    [f"{type(error).__name__} in the daemon; see its log"],
                    seconds,
                )

    def _report(self, problems: list[str]) -> None:
        for problem in problems:
            if problem not in self.problems:
                log.warning("%s: %s", self._name, problem)
        self.problems = problems


def run_together(tasks: Iterable[Callable[[], None]]) -> None:
    """Overlap requests. Unlike an executor's, these threads never hold up the daemon's exit.

    After a failure no more tasks begin, and it is raised once those under way have ended.
    """
    waiting, failures = deque(tasks), list[Exception]()

    def work() -> None:
        while not failures:
            try:
                task = waiting.popleft()
            except IndexError:
                return
            try:
                task()
            except Exception as error:
                failures.append(error)

    helpers = min(THREADS, len(waiting)) - 1
    threads = [threading.Thread(target=work, name="sync", daemon=True) for _ in range(helpers)]
    for thread in threads:
        thread.start()
    work()
    for thread in threads:
        thread.join()
    if failures:
        raise failures[0]
