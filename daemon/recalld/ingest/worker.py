"""The worker processes: one for each socket that is named on the command line.

Each reads jobs from its socket and writes their outcomes, until the daemon closes it.
"""

import gc
import os
import pickle
import socket
import sys
from contextlib import suppress

from recalld.ingest import job
from recalld.logs import start_logging


def main() -> None:
    os.nice(5)  # queries and the user's own work come first
    gc.freeze()
    gc.set_threshold(500_000)  # jobs make many objects and next to no cycles
    own, *others = [socket.socket(fileno=int(number)) for number in sys.argv[1:]]
    while others:  # forking saves each of them the imports
        if os.fork():
            break
        own.close()
        own = others.pop()
    for other in others:
        other.close()
    serve(own)
    with suppress(ChildProcessError):
        os.wait()
    os._exit(0)  # the daemon is waiting, and there is nothing to put away


def serve(connection: socket.socket) -> None:
    with (
        suppress(EOFError, pickle.UnpicklingError, ConnectionError),  # the daemon is done, or dead
        connection,
        connection.makefile("rwb") as stream,
    ):
        given: job.Job = pickle.load(stream)
        start_logging(given.secret_patterns)
        while True:
            pickle.dump(job.run(given), stream)
            stream.flush()
            given = pickle.load(stream)


if __name__ == "__main__":
    main()
