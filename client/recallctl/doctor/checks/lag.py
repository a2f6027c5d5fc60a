"""What is on disk but not yet archived or searchable."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress

from recallctl.doctor.facts import Facts, Verdict, ok, problem, warning
from recallctl.protocol.text import plural, size

# A week before the default purge.
_URGENT_DAYS = 23


def check(facts: Facts) -> Iterator[Verdict]:
    if not facts.status:
        yield _while_stopped(facts)
    elif facts.status.pending:
        yield warning(
            f"{size(facts.status.pending)} is not searchable yet", "`recallctl status --wait`"
        )
    else:
        yield ok("nothing is pending")


def _while_stopped(facts: Facts) -> Verdict:
    written = (facts.home.index, facts.home.index + "-wal")
    last_run = max((os.path.getmtime(path) for path in written if os.path.exists(path)), default=0)
    newer = [when for when in _transcript_times(facts) if when > last_run]
    if not newer:
        return ok("no transcript has changed since the daemon last ran")
    days = int(time.time() - min(newer)) // 86400
    message = f"{plural(len(newer), 'transcript')} not archived"
    message += f", for up to {plural(days, 'day')}" if days else " yet"
    return (problem if days >= _URGENT_DAYS else warning)(message, "`recallctl status --wait`")


def _transcript_times(facts: Facts) -> Iterator[float]:
    for root in facts.claude_roots:
        for folder, _, names in os.walk(os.path.join(root, "projects")):
            for name in names:
                if name.endswith(".jsonl"):
                    with suppress(OSError):
                        yield os.path.getmtime(os.path.join(folder, name))
