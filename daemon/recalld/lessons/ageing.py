"""Use strengthens a lesson and disuse fades it. Over the cap, the weakest go."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple

import apsw
from msgspec.structs import replace

from recalld.lessons.finders.finding import QUOTES_THE_USER
from recalld.lessons.store import AMONG_PROJECTS, StoredLesson, among, lessons_of, remove, save
from recalld.times import DAY_MS, now

KEPT_MS = 2 * 365 * DAY_MS

CAP = 500
MOST_APPROVED = 60  # without a person's say
HALF_LIFE_MS = 60 * DAY_MS
_WORTH = {"preference": 3.0, "note": 2.5, "command": 2.0, "gotcha": 1.7, "fix": 1.4}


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


def strength(lesson: StoredLesson, used: list[int], time: int) -> float:
    """Each session that said or recalled it adds a share, and each share fades by itself."""

    def left(since: int) -> float:
        return float(0.5 ** (max(0, time - since) / HALF_LIFE_MS))

    said = {source.session: source.time for source in lesson.sources}
    first, *again = sorted(said.values(), reverse=True) or [lesson.created]
    own = left(max(first, lesson.created, lesson.touched)) + sum(map(left, again))
    return lesson.confidence * own + sum(map(left, used))


def worth(lesson: StoredLesson, used: list[int], time: int) -> float:
    """What the code cannot tell is worth most: the user's wishes, commands and traps."""
    is_the_users = lesson.origin == "user" or lesson.confidence >= QUOTES_THE_USER
    weight = _WORTH.get(lesson.kind, 1.0) * (1.5 if is_the_users else 1.0)
    return weight * math.sqrt(strength(lesson, used, time))


def weakest_first(db: apsw.Connection, projects: Collection[str]) -> tuple[list[StoredLesson], int]:
    """Return the lessons that may be evicted, and how many entries count towards the cap.

    Those that wait for review go first, and what a person made or chose goes last.
    """
    current = [lesson for lesson in lessons_of(db, projects) if not lesson.invalidated]
    used, time = use_times(db, projects), now()
    loose = [lesson for lesson in reversed(current) if not lesson.pinned]
    loose.sort(key=lambda r: (r.approved, r.touched > 0, worth(r, used[r.id], time)))
    return loose, len(current)


def enforce_cap(
    db: apsw.Connection, projects: Collection[str], spared: str = ""
) -> list[StoredLesson]:
    """Return the lessons that were removed. Too many approved ones only go back to review."""
    loose, entries = weakest_first(db, projects)
    evicted = [lesson for lesson in loose if lesson.id != spared][: max(0, entries - CAP)]
    for lesson in evicted:
        remove(db, lesson)
    unreviewed = [
        lesson for lesson in loose[len(evicted) :] if lesson.approved and not lesson.touched
    ]
    for lesson in unreviewed[:-MOST_APPROVED]:
        save(db, replace(lesson, approved=False))
    return evicted
