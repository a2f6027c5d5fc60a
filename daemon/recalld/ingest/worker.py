"""A worker process: reads jobs from standard input and writes their outcomes, until it ends."""

import gc
import os
import pickle
import sys
from contextlib import suppress

from recalld.ingest import job
from recalld.logs import start_logging


def main() -> None:
    os.nice(5)  # queries and the user's own work come first
    gc.freeze()
    gc.set_threshold(500_000)  # jobs make many objects and next to no cycles
    with suppress(EOFError, pickle.UnpicklingError, BrokenPipeError):  # the daemon is done, or dead
        given: job.Job = pickle.load(sys.stdin.buffer)
        start_logging(given.secret_patterns)
        while True:
            pickle.dump(job.run(given), sys.stdout.buffer)
            sys.stdout.buffer.flush()
            given = pickle.load(sys.stdin.buffer)
    os._exit(0)  # the daemon is waiting, and there is nothing to put away


if __name__ == "__main__":
    main()
