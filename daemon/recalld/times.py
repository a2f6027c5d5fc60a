"""Times are milliseconds since the epoch in the daemon, and ISO 8601 text outside it."""

import time
from datetime import UTC, datetime, timedelta

DAY_MS = 86_400_000

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)
LATEST = 253_370_764_800_000  # the year 9999: later times overflow in some zones


def now() -> int:
    return time.time_ns() // 1_000_000


def to_millis(moment: datetime) -> int:
    return (moment - _EPOCH) // _MILLISECOND


def parse_time(value: object) -> int | None:
    """Read a record's timestamp: ISO text (UTC unless it says otherwise) or a Unix time."""
    try:
        if isinstance(value, str):
            moment = datetime.fromisoformat(value)
            millis = to_millis(moment if moment.tzinfo else moment.replace(tzinfo=UTC))
        elif isinstance(value, int | float):
            millis = int(value if value > 1e11 else value * 1000)
        else:
            return None
    except (ValueError, OverflowError):
        return None
    return millis if 0 <= millis < LATEST else None


def format_time(millis: int) -> str:
    return (_EPOCH + millis * _MILLISECOND).isoformat(timespec="milliseconds")[:-6] + "Z"
