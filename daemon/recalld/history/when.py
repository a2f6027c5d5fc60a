"""Reads the times that people type."""

import re
from datetime import UTC, datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo

from recalld.errors import BadRequest
from recalld.transcripts.times import LATEST, to_millis

_UNITS = {
    name: length
    for names, length in {
        "s sec second": timedelta(seconds=1),
        "m min minute": timedelta(minutes=1),
        "h hr hour": timedelta(hours=1),
        "d day": timedelta(days=1),
        "w wk week": timedelta(weeks=1),
        "mo month": timedelta(days=30),
        "y yr year": timedelta(days=365),
    }.items()
    for name in names.split()
}
_AGO = re.compile(r"(?:(\d+(?:\.\d+)?) ?|(?:last|past|an?) )([a-z]+?)s?(?: ago)?")


def parse_zone(name: str | None) -> tzinfo | None:
    """Read an IANA name or an offset such as +02:00. None stands for the daemon's own zone."""
    if not name:
        return None
    try:
        if name[0] in "+- ":  # an unescaped plus reaches us as a space
            return datetime.strptime(name.replace(" ", "+"), "%z").tzinfo
        return UTC if name in ("UTC", "Z") else ZoneInfo(name)
    except (ValueError, KeyError, OSError):
        raise BadRequest(f"unknown time zone {name!r}; use Europe/Paris or +02:00") from None


def parse_when(text: str, flag: str, zone: tzinfo | None, now: datetime | None = None) -> int:
    """Return milliseconds since the epoch. `flag` names the value in an error."""
    try:
        moment = _moment(text.strip(), (now or datetime.now(UTC)).astimezone(zone))
        if not moment.tzinfo:
            moment = moment.replace(tzinfo=zone) if zone else moment.astimezone()
        return min(max(0, to_millis(moment)), LATEST)  # no turn lies outside these
    except (ValueError, OverflowError, OSError):
        raise BadRequest(
            f"{flag}: cannot read {text!r} as a time; "
            "use 2026-03-02, 2026-03-02T09:30, today, yesterday, last week, 3 days ago or 2w"
        ) from None


def _moment(text: str, now: datetime) -> datetime:
    words = " ".join(text.lower().split())
    midnight = datetime(now.year, now.month, now.day)
    named = {"now": now, "today": midnight, "yesterday": midnight - timedelta(days=1)}
    if words in named:
        return named[words]
    if (match := _AGO.fullmatch(words)) and match[2] in _UNITS:
        return now.astimezone(UTC) - float(match[1] or 1) * _UNITS[match[2]]
    return datetime.fromisoformat(text.upper())
