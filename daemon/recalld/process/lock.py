"""Keeps to one daemon for each home."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from recallctl.protocol.lock import free_the_lock
from recallctl.protocol.paths import Home
from recalld.errors import Conflict

_ATTEMPTS = 10  # a client that asks whether the lock is held holds it for an instant


@contextmanager
def hold_lock(home: Home, replace: bool) -> Iterator[None]:
    """The data folder is locked too, because people and cleaning programs delete `run/`."""
    with ExitStack() as stack:
        folder = os.open(home.data, os.O_RDONLY)
        stack.callback(os.close, folder)
        file = stack.enter_context(open(home.daemon_lock, "a")).fileno()
        is_ours = _take(folder, file)
        if replace and not is_ours:
            free_the_lock(home)
            is_ours = _take(folder, file)
        if not is_ours:
            raise Conflict(f"a daemon is already running in {home.data}; `recallctl stop` ends it")
        yield


def _take(*descriptors: int) -> bool:
    for _ in range(_ATTEMPTS):
        try:
            for descriptor in descriptors:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            for descriptor in descriptors:
                fcntl.flock(descriptor, fcntl.LOCK_UN)
            time.sleep(0.02)
        else:
            return True
    return False
