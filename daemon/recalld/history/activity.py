"""Counts turns by project and by day."""

from collections import Counter, defaultdict
from datetime import datetime, tzinfo

import apsw

from recallctl.types.browsing import Activity, ProjectActivity
from recalld.history.projects import all_projects
from recalld.history.scope import COPIES, Scope

_SLOT_SECONDS = 900  # every zone's midnight falls on a quarter of an hour


def count_activity(db: apsw.Connection, scope: Scope, zone: tzinfo | None) -> Activity:
    known = all_projects(db)
    numbers = {id: n for n, project in enumerate(known) for id in project.folders}
    days: dict[int, Counter[str]] = defaultdict(Counter)
    sessions: dict[int, set[int]] = defaultdict(set)
    clones: dict[int, Counter[str]] = defaultdict(Counter)
    source = f"{COPIES} JOIN folders ON folders.id = turns.folder WHERE {scope.where}"
    for folder, root, slot, turns in db.execute(
        f"""SELECT folders.id, project, turns.started / {1000 * _SLOT_SECONDS},
                   count(DISTINCT turns.id)
            FROM {source} AND turns.started > 0 GROUP BY 1, 3 ORDER BY 3""",
        scope.values,
    ):
        day = datetime.fromtimestamp(slot * _SLOT_SECONDS, zone).date()
        days[numbers[folder]][day.isoformat()] += turns
        clones[numbers[folder]][root] += turns
    sql = f"SELECT DISTINCT folders.id, sessions.id FROM {source}"
    for folder, session in db.execute(sql, scope.values):
        sessions[numbers[folder]].add(session)

    projects = [
        ProjectActivity(clones[n].most_common()[0][0], len(sessions[n]), own.total(), {**own})
        for n, own in days.items()
    ]
    projects.sort(key=lambda project: (-project.turns, project.project_path))
    sql = "SELECT DISTINCT agent FROM sessions WHERE started IS NOT NULL ORDER BY agent"
    return Activity(projects, [agent for (agent,) in db.execute(sql)])
