"""Overlaps requests. Unlike an executor's, these threads never hold up the daemon's exit."""

import threading
from collections import deque
from collections.abc import Callable, Iterable

THREADS = 4


def run_together(tasks: Iterable[Callable[[], None]]) -> None:
    """After a failure no more tasks begin, and it is raised once those under way have ended."""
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
