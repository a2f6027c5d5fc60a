"""Interrupts a request that takes too long, in SQLite or in a Python loop."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import apsw

from recalld.errors import UserError

# Each look at the clock takes the interpreter's lock, so a quick query should need none.
_STEPS_BETWEEN_LOOKS = 100_000

_ends_at = ContextVar("ends_at", default=math.inf)


class TooSlow(UserError):
    code = "too_slow"
    status = 408


class _Overdue(Exception):
    pass


@contextmanager
def deadline(db: apsw.Connection, seconds: float) -> Iterator[None]:
    ends_at, outer = time.monotonic() + seconds, _ends_at.get()
    _ends_at.set(ends_at)
    db.set_progress_handler(lambda: time.monotonic() >= ends_at, _STEPS_BETWEEN_LOOKS)
    try:
        yield
    except (apsw.InterruptError, _Overdue):
        raise TooSlow(
            f"stopped after {seconds:g} s; narrow the request (--since, --sessions, --limit, a "
            "longer --exact text), or raise query_seconds in config.toml"
        ) from None
    finally:
        db.set_progress_handler(None)
        _ends_at.set(outer)


def check_deadline() -> None:
    """Call this in each round of a loop that can be long. Outside `deadline` it does nothing."""
    if time.monotonic() >= _ends_at.get():
        raise _Overdue
