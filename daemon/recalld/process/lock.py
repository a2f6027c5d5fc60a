"""Keeps to one daemon for each home."""

import fcntl
import time
from collections.abc import Iterator
from contextlib import contextmanager

from recallctl.paths import Home
from recalld.errors import Conflict

_ATTEMPTS = 10  # a client that asks whether the lock is held holds it for an instant


@contextmanager
def hold_lock(home: Home) -> Iterator[None]:
    with open(home.daemon_lock, "a") as lock:
        for _ in range(_ATTEMPTS):
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                time.sleep(0.02)
        else:
            raise Conflict(f"a daemon is already running in {home.data}; `recallctl stop` ends it")
        yield
