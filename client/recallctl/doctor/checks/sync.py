"""Whether the copy off this machine is current, and its key is safe."""

import os
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from recallctl.doctor.facts import Facts, Verdict, ok, problem, warning
from recallctl.protocol.text import size

_STALE = timedelta(days=1)


def check(facts: Facts) -> Iterator[Verdict]:
    if not (facts.status and (sync := facts.status.sync)):
        return
    if not os.path.isfile(sync.key_file):
        yield problem(f"the key {sync.key_file} is gone", "copy it from another machine")
    elif os.stat(sync.key_file).st_mode & 0o077:
        yield problem(f"others can read the key {sync.key_file}", "`chmod 600` it")
    last = sync.last_synced and datetime.fromisoformat(sync.last_synced)
    if sync.problems:
        yield problem(sync.problems[0], "mend that, and run `recallctl sync`")
    elif sync.unsent and (not last or datetime.now(UTC) - last > _STALE):
        yield warning(f"{size(sync.unsent)} is not in {sync.target} yet", "`recallctl sync`")
    else:
        yield ok(f"syncs to {sync.target}")
