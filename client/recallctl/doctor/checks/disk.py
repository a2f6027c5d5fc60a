"""Room for the archive to grow."""

import os
import shutil
from collections.abc import Iterator

from recallctl.doctor.facts import Facts, Verdict, ok, problem, warning
from recallctl.protocol.text import size

LOW_BYTES = 1_000_000_000
FULL_BYTES = 50_000_000


def check(facts: Facts) -> Iterator[Verdict]:
    folder = facts.home.data
    while not os.path.exists(folder):
        folder = os.path.dirname(folder)
    free, system = shutil.disk_usage(folder).free, os.statvfs(folder)
    message = f"{size(free)} free for {facts.home.data}"
    fix = "free some space, or move that folder and set RECALL_HOME"
    if system.f_flag & os.ST_RDONLY:
        yield problem(f"{folder} is on a read-only file system", "mount it for writing")
    elif system.f_files and not system.f_favail:
        yield problem(f"the file system of {folder} has run out of inodes", fix)
    elif free < LOW_BYTES:
        yield (problem if free < FULL_BYTES else warning)(f"only {message}", fix)
    else:
        yield ok(message)
