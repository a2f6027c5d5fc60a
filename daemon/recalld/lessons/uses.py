"""Which sessions recalled a lesson or a turn. Ageing and promotion both count them."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple

import apsw

from recalld.clock import DAY_MS
from recalld.lessons.store import AMONG_PROJECTS, among

KEPT_MS = 2 * 365 * DAY_MS


class Use(NamedTuple):
    item: str  # a lesson's id, or SESSION:TURN
    session: str  # for a search outside any session, the day
    project: str
    time: int


def record_uses(db: apsw.Connection, uses: Iterable[Use]) -> None:
    db.executemany("REPLACE INTO uses VALUES (?, ?, ?, ?)", list(uses))
    db.execute("DELETE FROM uses WHERE time < (SELECT max(time) FROM uses) - ?", (KEPT_MS,))


def use_times(db: apsw.Connection, projects: Collection[str] | None) -> dict[str, list[int]]:
    """Return, for each item, when each different session last recalled it."""
    times: dict[str, list[int]] = defaultdict(list)
    sql = f"SELECT item, time FROM uses WHERE {AMONG_PROJECTS} ORDER BY time"
    for item, time in db.execute(sql, (among(projects),)):
        times[item].append(time)
    return times
