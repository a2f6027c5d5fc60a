"""What systemd does for a service and launchd does not: a limit on restarts, and on the log."""

import errno
import os
import sys
import time
from contextlib import suppress
from pathlib import Path

from recallctl.protocol.paths import Home

MAX_STARTS, WITHIN_SECONDS = 10, 300  # as in recalld.service
MAX_LOG_BYTES = 2 << 20


def has_failed_too_often(home: Home) -> bool:
    """Count this start, as a crash could not count itself. Giving up begins the count anew."""
    if os.environ.get("XPC_SERVICE_NAME") != "recalld":  # launchd sets it to the job's label
        return False
    try:
        home.create()
        starts, now = _starts(home), int(time.time())
        noted = starts.read_bytes().split() if starts.exists() else []
        recent = [int(n) for n in noted if n.isdigit() and abs(now - int(n)) < WITHIN_SECONDS]
        is_too_often = len(recent) >= MAX_STARTS
        starts.write_text("" if is_too_often else " ".join(map(str, [*recent, now])))
    except OSError as error:
        print(f"recalld: {error}", file=sys.stderr)
        return error.errno != errno.ENOSPC  # a full disk is the one on which it can run
    return is_too_often


def note_clean_end(home: Home) -> None:
    with suppress(OSError):
        _starts(home).unlink()


def rotate_log(home: Home) -> None:
    """Whoever started the daemon has opened the log already."""
    with suppress(OSError):
        status = os.stat(home.log)
        if status.st_size > MAX_LOG_BYTES and os.path.samestat(status, os.fstat(2)):
            os.replace(home.log, f"{home.log}.old")
            with open(home.log, "ab") as file:
                os.dup2(file.fileno(), 2)


def _starts(home: Home) -> Path:
    return Path(home.run, "starts.txt")
