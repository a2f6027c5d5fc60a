"""Bounds the work on one text. Some texts take a parser minutes, and would hold up the daemon."""

import time

SECONDS = 0.4


class Budget:
    """Counts this thread's own time, so that a busy machine shows the same page."""

    def __init__(self) -> None:
        self._end = time.thread_time() + SECONDS

    def check(self) -> None:
        if time.thread_time() >= self._end:
            raise TimeoutError
