"""Counts turns by project and by day."""

from collections import Counter, defaultdict
from datetime import datetime, tzinfo

import apsw

from recallctl.types.browsing import Activity, ProjectActivity
from recalld.history.scope import COPIES, Scope, repository_name

_SLOT_SECONDS = 900  # every zone's midnight falls on a quarter of an hour


def count_activity(db: apsw.Connection, scope: Scope, zone: tzinfo | None) -> Activity:
    names = _names_of_projects(db)
    days: dict[str, Counter[str]] = defaultdict(Counter)
    sessions: dict[str, set[int]] = defaultdict(set)
    clones: dict[str, Counter[str]] = defaultdict(Counter)
    source = f"{COPIES} JOIN folders ON folders.id = turns.folder WHERE {scope.where}"
    for project, slot, turns in db.execute(
        f"""SELECT project, turns.started / {1000 * _SLOT_SECONDS}, count(DISTINCT turns.id)
            FROM {source} AND turns.started > 0 GROUP BY 1, 2 ORDER BY 2""",
        scope.values,
    ):
        day = datetime.fromtimestamp(slot * _SLOT_SECONDS, zone).date()
        days[names[project]][day.isoformat()] += turns
        clones[names[project]][project] += turns
    sql = f"SELECT DISTINCT project, sessions.id FROM {source}"
    for project, session in db.execute(sql, scope.values):
        sessions[names[project]].add(session)

    projects = [
        ProjectActivity(clones[name].most_common()[0][0], len(sessions[name]), own.total(), {**own})
        for name, own in days.items()
    ]
    projects.sort(key=lambda project: (-project.turns, project.project_path))
    sql = "SELECT DISTINCT agent FROM sessions WHERE started IS NOT NULL ORDER BY agent"
    return Activity(projects, [agent for (agent,) in db.execute(sql)])


def _names_of_projects(db: apsw.Connection) -> dict[str, str]:
    """A search of one clone covers all that share its remote, so they are counted together."""
    rows = db.execute("SELECT project, max(remote) FROM folders GROUP BY project")
    return {project: repository_name(remote) or project for project, remote in rows}
