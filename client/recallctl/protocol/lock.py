"""Tells whether a daemon holds a home, and ends it: for a client, or for its successor."""

from __future__ import annotations

import fcntl
import os
import signal
import time
from contextlib import suppress
from typing import TYPE_CHECKING

from recallctl.errors import NotListening, RecallError, Sandboxed
from recallctl.protocol import wire
from recallctl.protocol.paths import Home

if TYPE_CHECKING:
    from recallctl.protocol.wire import Json

START_SECONDS = 60
STOP_SECONDS = 30
POLL_SECONDS = 0.02


def free_the_lock(home: Home) -> None:
    """End whichever daemon holds it. This waits for no client, as one may be waiting for us."""
    deadline = time.monotonic() + START_SECONDS
    while is_locked(home):
        with suppress(NotListening):
            stop_daemon(home, wire.read_endpoint(home))
        if time.monotonic() > deadline:
            raise RecallError(f"a daemon holds {home.data}, but is not answering in {home.run}")
        time.sleep(POLL_SECONDS)


def is_locked(home: Home) -> bool:
    """Tell whether a daemon is alive, be it starting, serving or stopping."""
    for path in (home.daemon_lock, home.data):  # the first may be deleted under it
        with suppress(FileNotFoundError, NotADirectoryError):
            descriptor = os.open(path, os.O_RDONLY)
            try:
                fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
            finally:
                os.close(descriptor)
    return False


def stop_daemon(home: Home, endpoint: Json) -> None:
    try:
        wire.send(endpoint, "POST", "/v1/stop", {}, 5)
    except NotListening:
        return  # it is still starting or already leaving, and the pid may be a stale one
    except Sandboxed:
        raise  # in there, its pid may be another process's
    except RecallError:
        _signal(endpoint, signal.SIGTERM)
    for last_chance in (False, True):
        deadline = time.monotonic() + STOP_SECONDS
        while time.monotonic() < deadline:
            if not is_locked(home) or _was_replaced(home, endpoint):
                return
            time.sleep(POLL_SECONDS)
        if not last_chance:
            _signal(endpoint, signal.SIGKILL)  # safe: nothing depends on a clean stop
    raise RecallError(f"the daemon (pid {endpoint.get('pid')}) would not stop")


def _was_replaced(home: Home, endpoint: Json) -> bool:
    try:
        return wire.read_endpoint(home).get("pid") != endpoint.get("pid")
    except NotListening:
        return False


def _signal(endpoint: Json, number: int) -> None:
    if isinstance(pid := endpoint.get("pid"), int) and pid > 1:
        with suppress(ProcessLookupError):
            os.kill(pid, number)
