"""Reads the times that people type: after `--since` or `--until`, and inside a question."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import NamedTuple
from zoneinfo import ZoneInfo

from recalld.errors import BadRequest
from recalld.times import DAY_MS, LATEST, to_millis

_MONTHS = "january february march april may june july august september october november december"
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"
_COUNTS = {"a": 1, "an": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6}
_COUNTS |= {"a few": 3, "a couple of": 2}
_UNITS = {
    name: millis
    for names, millis in {
        "s sec second": 1000,
        "m min minute": 60_000,
        "h hr hour": 3_600_000,
        "d day 日": DAY_MS,
        "w wk week 週間": 7 * DAY_MS,
        "mo month 月": 30 * DAY_MS,
        "y yr year 年": 365 * DAY_MS,
    }.items()
    for name in names.split()
}


class _Period(NamedTuple):
    """A question means all of it. A flag means its start, unless it has a more `exact` moment."""

    start: int
    end: int
    exact: int | None = None


class _Now:
    def __init__(self, moment: datetime, zone: tzinfo | None) -> None:
        self.millis, self.today, self._zone = (
            to_millis(moment),
            moment.astimezone(zone).date(),
            zone,
        )

    def at(self, moment: datetime) -> int:
        """A time that names no zone is the asker's."""
        if not moment.tzinfo:
            moment = moment.replace(tzinfo=self._zone) if self._zone else moment.astimezone()
        return to_millis(moment)

    def start_of(self, day: date) -> int:
        return self.at(datetime.combine(day, time()))

    def midnight(self, days_ago: int) -> int:
        return self.start_of(self.today - timedelta(days_ago))


_Reader = Callable[[re.Match[str], _Now], _Period]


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
        moment = _moment(" ".join(text.split()), _Now(now or datetime.now(UTC), zone))
    except (ValueError, OverflowError, OSError):
        raise BadRequest(
            f"{flag}: cannot read {text!r} as a time; "
            "use 2026-03-02, 2026-03-02T09:30, today, yesterday, last week, 3 days ago or 2w"
        ) from None
    return min(max(0, moment), LATEST)  # no turn lies outside these


def find_period(text: str, now: datetime) -> tuple[tuple[int, int] | None, str]:
    """Return the period that a question names, if any, and the question without its words."""
    clock = _Now(now, now.tzinfo)
    for wording in _WORDINGS:
        if match := wording.in_a_question.search(text):
            with suppress(ValueError, OverflowError):  # no such date
                start, end, _ = wording.read(match, clock)
                end = max(end, clock.midnight(-1)) if match["since"] else end
                return (start, end), f"{text[: match.start()]} {text[match.end() :]}"
    return None, text


def _moment(text: str, now: _Now) -> int:
    for wording in _WORDINGS:
        if match := wording.alone.fullmatch(text):
            period = wording.read(match, now)
            return period.start if period.exact is None else period.exact
    return now.at(datetime.fromisoformat(text.upper()))


def _day(days_ago: int) -> _Reader:
    return lambda _, now: _Period(now.midnight(days_ago), now.midnight(days_ago - 1))


def _weekday(match: re.Match[str], now: _Now) -> _Period:
    wanted = _WEEKDAYS.split().index(match["weekday"].lower())
    return _day((now.today.weekday() - wanted) % 7 or 7)(match, now)


def _this_week(_: re.Match[str], now: _Now) -> _Period:
    return _Period(now.midnight(now.today.weekday()), now.midnight(-1))


def _last_week(_: re.Match[str], now: _Now) -> _Period:
    """Some mean the calendar's, and some the last seven days."""
    monday = now.today.weekday()
    return _Period(now.midnight(monday + 7), now.midnight(min(monday, 2)), now.millis - _UNITS["w"])


def _month(now: _Now, year: int, month: int) -> _Period:
    first = date(year, month, 1)
    return _Period(now.start_of(first), now.start_of((first + timedelta(31)).replace(day=1)))


def _last_month(_: re.Match[str], now: _Now) -> _Period:
    inside = now.today.replace(day=1) - timedelta(1)
    return _month(now, inside.year, inside.month)._replace(exact=now.millis - _UNITS["mo"])


def _named_month(match: re.Match[str], now: _Now) -> _Period:
    name = match["month"].lower()
    month = int(name) if name.isdecimal() else _MONTHS.split().index(name) + 1
    return _month(now, int(match["year"] or now.today.year - (month > now.today.month)), month)


def _year(now: _Now, year: int) -> _Period:
    return _Period(now.start_of(date(year, 1, 1)), now.start_of(date(year + 1, 1, 1)))


def _last_year(_: re.Match[str], now: _Now) -> _Period:
    return _year(now, now.today.year - 1)._replace(exact=now.millis - _UNITS["y"])


def _amount(match: re.Match[str]) -> tuple[float, int]:
    count = (match["count"] or "a").lower().strip()
    return _COUNTS.get(count) or float(count), _UNITS[match["unit"].lower()]


def _ago(match: re.Match[str], now: _Now) -> _Period:
    """People remember roughly, and more roughly the longer ago it was."""
    count, unit = _amount(match)
    length, slack = int(count * unit), int(unit * max(0.5, count / 4))
    middle = (now.midnight(0) + DAY_MS // 2 if unit >= DAY_MS else now.millis) - length
    return _Period(middle - slack, middle + slack, now.millis - length)


def _within(match: re.Match[str], now: _Now) -> _Period:
    count, unit = _amount(match)
    length = int(count * unit)
    start = (now.midnight(0) if unit >= DAY_MS else now.millis) - length
    return _Period(start, now.midnight(-1), now.millis - length)


def _date(match: re.Match[str], now: _Now) -> _Period:
    start = now.at(datetime.fromisoformat(match["date"].upper()))
    return _Period(start, start + DAY_MS)


class _Wording:
    """Words that are often no time count in a question only after `lead`, or after "since"."""

    def __init__(self, words: str, read: _Reader, lead: str = "") -> None:
        before = rf"\b(?:{lead}) " if lead else ""
        self.in_a_question = re.compile(
            rf"(?:(?P<since>\bsince )|{before})(?:{words})", re.I | re.A
        )
        self.alone = re.compile(rf"(?:since |{before}|)(?:{words})", re.I | re.A)
        self.read = read


_COUNT = rf"(?P<count>(?<![\w.])\d{{1,9}}(?:\.\d{{1,9}})? ?|\b(?:{'|'.join(_COUNTS)}) )"
_UNIT = rf"(?P<unit>{'|'.join(filter(str.isascii, _UNITS))})s?\b"
_AT_THE_END = r"(?=[?.,!]|\s*$)"  # not "since a second request fails"

# The first that matches is taken.
_WORDINGS = [
    _Wording(r"\bthe day before yesterday\b|一昨日|おととい", _day(2)),
    _Wording(r"\b(?:yesterday|last night)\b|昨日|昨夜", _day(1)),
    _Wording(r"(?<![\w.])(?:today|this morning)\b(?!\()|今日|今朝", _day(0)),
    _Wording(r"\bthis week\b|今週", _this_week),
    _Wording(r"\b(?:last|past) week\b|先週", _last_week),
    _Wording(r"\bthis month\b|今月", lambda _, now: _month(now, now.today.year, now.today.month)),
    _Wording(r"\blast month\b|先月", _last_month),
    _Wording(r"\bthis year\b|今年", lambda _, now: _year(now, now.today.year)),
    _Wording(r"\blast year\b|去年|昨年", _last_year),
    _Wording(rf"{_COUNT}{_UNIT} ago\b", _ago),
    _Wording(r"(?<!\d)(?P<count>\d{1,3})[かヶカ]?(?P<unit>日|週間|月|年)前", _ago),
    _Wording(rf"\b(?:last|past) {_COUNT}{_UNIT}", _within),
    _Wording(
        rf"(?P<month>{_MONTHS.replace(' ', '|')})\b(?: (?P<year>20\d\d))?",
        _named_month,
        lead="back in|in|during|from|last",
    ),
    _Wording(r"(?:(?P<year>20\d\d)年)?(?<!\d)(?P<month>1[0-2]|[1-9])月", _named_month),
    _Wording(rf"(?P<weekday>{_WEEKDAYS.replace(' ', '|')})\b", _weekday, lead="on|last"),
    _Wording(
        r"(?P<date>\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d)?(?:Z|[+-]\d\d:?\d\d)?)?)\b",
        _date,
        lead="on",
    ),
    _Wording(
        rf"(?:{_COUNT}|(?:last|past) ){_UNIT}(?: ago)?{_AT_THE_END}",
        _within,
        lead="since|in the(?= last| past)",
    ),
    _Wording(f"now{_AT_THE_END}", lambda _, now: _Period(now.millis, now.millis), lead="since"),
]
