"""Keeps to one daemon for each home."""

import fcntl
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from recallctl.paths import Home
from recalld.errors import Conflict

_ATTEMPTS = 10  # a client that asks whether the lock is held holds it for an instant


@contextmanager
def hold_lock(home: Home, replace: bool) -> Iterator[None]:
    with open(home.daemon_lock, "a") as lock:
        is_ours = _take(lock)
        if replace and not is_ours:
            from recallctl.launcher import free_the_lock  # seldom needed, and slow to import

            free_the_lock(home)
            is_ours = _take(lock)
        if not is_ours:
            raise Conflict(f"a daemon is already running in {home.data}; `recallctl stop` ends it")
        yield


def _take(lock: IO[str]) -> bool:
    for _ in range(_ATTEMPTS):
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            time.sleep(0.02)
        else:
            return True
    return False
