"""Starts and stops the daemon."""

from __future__ import annotations

import fcntl
import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from recallctl.errors import DaemonUnavailable, RecallError, Sandboxed
from recallctl.protocol import wire
from recallctl.protocol.agents import ROOT_VARIABLES
from recallctl.protocol.config import config_in_force
from recallctl.protocol.files import private
from recallctl.protocol.lock import (
    POLL_SECONDS,
    START_SECONDS,
    free_the_lock,
    is_locked,
    stop_daemon,
)
from recallctl.protocol.paths import Home
from recallctl.protocol.sandbox import why_unstartable
from recallctl.service import manager

if TYPE_CHECKING:
    from recallctl.protocol.wire import Json

# A manager ignores a start while the last daemon, which has let go of its lock, is still exiting.
_ASK_AGAIN_SECONDS = 2


def ensure_running(home: Home) -> Json:
    """Return the endpoint of a daemon that is at least as new as this client."""
    with _one_at_a_time(home):
        endpoint = running_endpoint(home)
        if endpoint and not wire.is_older(endpoint):
            return endpoint
        if endpoint:
            stop_daemon(home, endpoint)
        return _start(home)


def stop(home: Home) -> bool:
    """Return whether there was a daemon to stop."""
    if not is_locked(home):
        return False
    with _one_at_a_time(home):
        free_the_lock(home)
    return True


def running_endpoint(home: Home) -> Json | None:
    try:
        endpoint = wire.read_endpoint(home)
        wire.send(endpoint, "GET", "/v1/health", {}, 10)
    except Sandboxed:
        raise
    except RecallError:
        return None
    return endpoint


def spawn(home: Home) -> subprocess.Popen[bytes]:
    """Start a daemon that outlives this process, and do not wait for it."""
    environment = dict(os.environ)
    if home.chosen:
        environment["RECALL_HOME"] = home.chosen
    for name in ROOT_VARIABLES:
        if root := environment.get(name):
            environment[name] = os.path.abspath(os.path.expanduser(root))
    with open(home.log, "ab", opener=private) as log:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "recalld"],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            cwd="/",
            env=environment,
            start_new_session=True,
        )
    threading.Thread(target=process.wait, daemon=True).start()  # leaves no zombie
    return process


@contextmanager
def _one_at_a_time(home: Home) -> Iterator[None]:
    try:
        home.create()
        lock = open(home.start_lock, "ab", opener=private)  # noqa: SIM115
    except OSError as error:
        running_endpoint(home)  # a socket that is blocked says more
        raise why_unstartable(error, home.run) from None
    with lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _start(home: Home) -> Json:
    config_in_force(home)  # a mistake that would stop it is reported here, not in a log
    process, asked, earlier = None, None, _last_failure(home)
    deadline = time.monotonic() + START_SECONDS
    while time.monotonic() < deadline:
        if endpoint := running_endpoint(home):
            return endpoint
        if process:
            if process.returncode is not None and not is_locked(home):
                raise DaemonUnavailable(f"the daemon could not start: {_last_words(home)}")
        elif not is_locked(home):
            if asked and (failure := _last_failure(home)) > earlier:
                raise DaemonUnavailable(f"the daemon could not start: {failure[1]}")
            if not asked or time.monotonic() > asked + _ASK_AGAIN_SECONDS:
                process, asked = None if manager.start(home) else spawn(home), time.monotonic()
        time.sleep(POLL_SECONDS)
    log = manager.where_to_look(home)
    raise DaemonUnavailable(f"the daemon is not answering; see {log}, or run `recallctl stop`")


def _last_failure(home: Home) -> tuple[int, str]:
    """Return when and why. launchd does not tell that the daemon it started has failed."""
    with suppress(OSError), open(home.start_failure, encoding="utf-8", errors="replace") as file:
        return os.fstat(file.fileno()).st_mtime_ns, file.read()
    return 0, ""


def _last_words(home: Home) -> str:
    with open(home.log, errors="replace") as log:
        lines = log.read().strip().splitlines()
    return lines[-1].removeprefix("recalld: ") if lines else f"see {home.log}"
