"""Finds the time that a question names, as in "what did we decide last week"."""

import re
from collections.abc import Callable
from datetime import datetime, timedelta

from recalld.transcripts.times import to_millis

Span = tuple[datetime, datetime]

_DAY = timedelta(days=1)
_MONTHS = "january february march april may june july august september october november december"
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"
_COUNTS = {"a": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "a few": 3}
_COUNTS["a couple of"] = 2
_UNIT_DAYS = {
    "day": 1,
    "week": 7,
    "month": 30,
    "year": 365,
    "日": 1,
    "週間": 7,
    "月": 30,
    "年": 365,
}
_COUNT = rf"(?P<count>\d{{1,3}}|{'|'.join(_COUNTS)})"


def find_period(text: str, now: datetime) -> tuple[tuple[int, int] | None, str]:
    """Return the period in milliseconds, if any, and the text without its words."""
    today = now.replace(hour=0, minute=0, second=0, microsecond=0)
    for pattern, span in _WORDINGS:
        if match := pattern.search(text):
            start, end = span(match, today)
            return (
                to_millis(start),
                to_millis(end),
            ), f"{text[: match.start()]} {text[match.end() :]}"
    return None, text


def _days(first: int, last: int) -> Callable[[re.Match[str], datetime], Span]:
    return lambda _, today: (today - first * _DAY, today - (last - 1) * _DAY)


def _this_week(_: re.Match[str], today: datetime) -> Span:
    return today - today.weekday() * _DAY, today + _DAY


def _last_week(_: re.Match[str], today: datetime) -> Span:
    """Some mean the calendar's, and some the last seven days."""
    monday = today - today.weekday() * _DAY
    return monday - 7 * _DAY, max(monday, today - 2 * _DAY)


def _month(today: datetime, year: int, month: int) -> Span:
    start = today.replace(year=year, month=month, day=1)
    return start, (start + 31 * _DAY).replace(day=1)


def _last_month(_: re.Match[str], today: datetime) -> Span:
    inside = today.replace(day=1) - _DAY
    return _month(today, inside.year, inside.month)


def _named_month(match: re.Match[str], today: datetime) -> Span:
    name = match["month"].lower()
    month = int(name) if name.isdecimal() else _MONTHS.split().index(name) + 1
    return _month(today, int(match["year"] or today.year - (month > today.month)), month)


def _year(years_back: int) -> Callable[[re.Match[str], datetime], Span]:
    return lambda _, today: (
        today.replace(today.year - years_back, 1, 1),
        today.replace(today.year - years_back + 1, 1, 1),
    )


def _weekday(match: re.Match[str], today: datetime) -> Span:
    back = (today.weekday() - _WEEKDAYS.split().index(match[1].lower())) % 7 or 7
    return today - back * _DAY, today - (back - 1) * _DAY


def _length(match: re.Match[str]) -> tuple[int, timedelta]:
    count = match["count"].lower()
    return _COUNTS.get(count) or int(count), _UNIT_DAYS[match["unit"].lower()] * _DAY


def _ago(match: re.Match[str], today: datetime) -> Span:
    count, unit = _length(match)
    middle, slack = today + _DAY / 2 - count * unit, unit * max(0.5, count / 4)
    return middle - slack, middle + slack


def _within(match: re.Match[str], today: datetime) -> Span:
    count, unit = _length(match)
    return today - count * unit, today + _DAY


_WORDINGS: list[tuple[re.Pattern[str], Callable[[re.Match[str], datetime], Span]]] = [
    (re.compile(pattern, re.IGNORECASE | re.ASCII), span)
    for pattern, span in [
        (r"\bthe day before yesterday\b|一昨日|おととい", _days(2, 2)),
        (r"\b(?:yesterday|last night)\b|昨日|昨夜", _days(1, 1)),
        (r"(?<![\w.])(?:today|this morning)\b(?!\()|今日|今朝", _days(0, 0)),
        (r"\bthis week\b|今週", _this_week),
        (r"\b(?:last|past) week\b|先週", _last_week),
        (r"\bthis month\b|今月", lambda _, today: _month(today, today.year, today.month)),
        (r"\blast month\b|先月", _last_month),
        (r"\bthis year\b|今年", _year(0)),
        (r"\blast year\b|去年|昨年", _year(1)),
        (rf"\b{_COUNT} (?P<unit>day|week|month|year)s? ago\b", _ago),
        (r"(?<!\d)(?P<count>\d{1,3})[かヶカ]?(?P<unit>日|週間|月|年)前", _ago),
        (rf"\b(?:last|past) {_COUNT} (?P<unit>day|week|month)s\b", _within),
        (
            rf"\b(?:back in|in|during|from|last) (?P<month>{_MONTHS.replace(' ', '|')})\b"
            r"(?: (?P<year>20\d\d))?",
            _named_month,
        ),
        (r"(?:(?P<year>20\d\d)年)?(?<!\d)(?P<month>1[0-2]|[1-9])月", _named_month),
        (rf"\b(?:on|last) ({_WEEKDAYS.replace(' ', '|')})\b", _weekday),
    ]
]
