"""Lays out amounts over time as stacked bars. Positions are percentages, so text stays sharp."""

from bisect import bisect_right
from collections import Counter
from dataclasses import dataclass
from datetime import date, datetime, timedelta, tzinfo
from itertools import count, pairwise
from typing import Any, NamedTuple

COLOURS = 7  # further series share one more
MOST_BARS = 100
RANGES = {30: "30 days", 90: "90 days", 365: "Year", 0: "All"}
_LONGEST_DAYS = 3650  # one wrong clock must not squeeze the chart into a corner
_DATES_NAMED = 4


class Slice(NamedTuple):
    series: int
    amount: int
    top: float
    height: float


class Bar(NamedTuple):
    first: date
    last: date
    left: float
    width: float
    slices: list[Slice]
    label: str  # for the axis; most have none


@dataclass
class Chart:
    unit: str
    bars: list[Bar]
    ceiling: int


class Period:
    """The last so many days; with 0, all."""

    def __init__(self, days: int, zone: tzinfo | None) -> None:
        self.days, self._today = min(days, _LONGEST_DAYS), datetime.now(zone).date()
        self._first = self._today - timedelta(days=(self.days or _LONGEST_DAYS) - 1)
        self.since = self._first.isoformat()
        self.until = (self._today + timedelta(days=2)).isoformat()

    def chart(self, series: list[dict[str, Any]]) -> Chart | None:
        """Each series has `days`, with an amount for each date."""
        active = sorted(date.fromisoformat(day) for one in series for day in one["days"])
        if not active:
            return None
        if self.days:
            return lay_out(series, self._first, max(self._today, active[-1]))
        return lay_out(series, min(active[0], active[-1] - timedelta(13)), active[-1])


def lay_out(series: list[dict[str, Any]], first: date, last: date) -> Chart:
    unit, edges = _periods(first, last)
    stacks: list[Counter[int]] = [Counter() for _ in edges[1:]]
    for rank, one in enumerate(series):
        for day, amount in one["days"].items():
            stacks[bisect_right(edges, date.fromisoformat(day)) - 1][min(rank, COLOURS)] += amount
    ceiling = _round_up(max(stack.total() for stack in stacks))
    width, every = 100 / len(stacks), -(-len(stacks) // _DATES_NAMED)
    form = "%-d %b" if unit in ("day", "week") and (last - first).days < 330 else "%b %Y"
    bars = []
    for number, (start, end) in enumerate(pairwise(edges)):
        label = "" if number % every else start.strftime(form)
        slices = _stacked(stacks[number], ceiling)
        bars.append(Bar(start, end - timedelta(days=1), number * width, width, slices, label))
    return Chart(unit, bars, ceiling)


def _periods(first: date, last: date) -> tuple[str, list[date]]:
    """Return the shortest unit that fits, and the day on which each begins, and the next."""
    days = (last - first).days + 1
    if days <= MOST_BARS:
        return "day", [first + timedelta(days=n) for n in range(days + 1)]
    if days <= 7 * MOST_BARS:
        monday = first - timedelta(days=first.weekday())
        return "week", [monday + timedelta(weeks=n) for n in range((last - monday).days // 7 + 2)]
    months = range(12 * first.year + first.month - 1, 12 * last.year + last.month + 1)
    return "month", [date(month // 12, month % 12 + 1, 1) for month in months]


def _round_up(most: int) -> int:
    """Half of it is a round number too."""
    steps = (step * 10**power for power in count() for step in (2, 4, 6, 8, 10, 12, 16))
    return int(next(step for step in steps if step >= most))


def _stacked(amounts: Counter[int], ceiling: int) -> list[Slice]:
    slices, top = [], 100.0
    for series, own in sorted(amounts.items()):
        top -= 100 * own / ceiling
        slices.append(Slice(series, own, top, 100 * own / ceiling))
    return slices
