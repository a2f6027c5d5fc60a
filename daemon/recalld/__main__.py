"""`recalld`: runs the daemon in the foreground."""

import argparse
import fcntl
import gc
import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from recallctl import __version__
from recallctl.errors import RecallError
from recallctl.protocol.lock import free_the_lock
from recallctl.protocol.paths import Home
from recallctl.protocol.text import safe
from recalld.errors import Conflict, UserError
from recalld.process import launchd

_LOCK_ATTEMPTS = 10  # a client that asks whether the lock is held holds it for an instant


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="recalld",
        description="Archive and index coding agents' transcripts, and answer questions about "
        "them. Runs in the foreground; recallctl starts it on demand.",
        epilog="example: RECALL_HOME=~/recall RECALL_PORT=0 recalld",
    )
    parser.add_argument("--version", action="version", version=f"recalld {__version__}")
    parser.add_argument(
        "--replace", action="store_true", help="stop a daemon that is running, and take its place"
    )
    options = parser.parse_args()
    os.umask(0o077)
    # Scoring uses no matrices, and each of the library's threads would cost memory.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.disable()  # until the server is built: imports leave next to no garbage
    try:
        if launchd.has_failed_too_often(home := Home()):
            print("recalld: it keeps failing; `recallctl start` tries again", file=sys.stderr)
            return 0  # after any other code, launchd would start it again
        home.create()
        with _hold_lock(home, options.replace):
            launchd.rotate_log(home)
            _run(home)
        launchd.note_clean_end(home)
    except (RecallError, UserError, OSError) as error:
        print(f"recalld: {safe(str(error))}", file=sys.stderr)
        return 1
    return 0


def _run(home: Home) -> None:
    try:
        # Imported late, so that a daemon which is not needed ends at once.
        from recalld.process.daemon import run

        run(home)
    except Exception as error:
        # Nobody reads a service's log, so the next session's hook passes this on.
        with suppress(OSError), open(home.start_failure, "w", encoding="utf-8") as file:
            file.write(safe(str(error)))
        raise


@contextmanager
def _hold_lock(home: Home, replace: bool) -> Iterator[None]:
    """Keep to one daemon for each home. The data folder is locked too, as `run/` gets deleted."""
    with ExitStack() as stack:
        folder = os.open(home.data, os.O_RDONLY)
        stack.callback(os.close, folder)
        file = stack.enter_context(open(home.daemon_lock, "a")).fileno()
        is_ours = _lock(folder, file)
        if replace and not is_ours:
            free_the_lock(home)
            is_ours = _lock(folder, file)
        if not is_ours:
            raise Conflict(f"a daemon is already running in {home.data}; `recallctl stop` ends it")
        yield


def _lock(*descriptors: int) -> bool:
    for _ in range(_LOCK_ATTEMPTS):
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


if __name__ == "__main__":
    sys.exit(main())
