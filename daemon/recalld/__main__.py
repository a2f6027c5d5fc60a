"""`recalld`: runs the daemon in the foreground."""

import argparse
import gc
import os
import sys
from contextlib import suppress

from recallctl import __version__
from recallctl.errors import RecallError
from recallctl.protocol.paths import Home
from recallctl.protocol.text import safe
from recalld.errors import UserError
from recalld.process.lock import hold_lock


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
        home = Home()
        home.create()
        with hold_lock(home, options.replace):
            _run(home)
    except (RecallError, UserError, OSError) as error:
        print(f"recalld: {safe(str(error))}", file=sys.stderr)
        return 1
    return 0


def _run(home: Home) -> None:
    # Imported late, so that a daemon which is not needed ends at once.
    from recalld.process.daemon import run

    try:
        run(home)
    except Exception as error:
        # Nobody reads a service's log, so the next session's hook passes this on.
        with suppress(OSError), open(home.start_failure, "w", encoding="utf-8") as file:
            file.write(safe(str(error)))
        raise


if __name__ == "__main__":
    sys.exit(main())
