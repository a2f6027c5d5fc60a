"""`recalld`: runs the daemon in the foreground."""

import argparse
import logging
import os
import sys

from recallctl import __version__
from recallctl.errors import RecallError
from recallctl.paths import Home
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
    parser.parse_args()
    os.umask(0o077)
    # Scoring uses no matrices, and each of the library's threads would cost memory.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    try:
        home = Home()
        home.create()
        with hold_lock(home):
            # Imported late: worker processes import this module too, and need none of it.
            from recalld.process.daemon import run

            run(home)
    except (RecallError, UserError, OSError) as error:
        print(f"recalld: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
