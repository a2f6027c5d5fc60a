"""Counts sessions and turns, by project and by day."""

import json
from collections import Counter, defaultdict
from datetime import datetime, tzinfo

import apsw

from recallctl.types.browsing import Activity, ProjectActivity
from recallctl.types.projects import ProjectSummary
from recalld.history.projects import Project, all_projects
from recalld.history.scope import COPIES, Scope
from recalld.times import format_time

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

    # One that has moved goes by its new folder, and any other by its busiest clone.
    paths = {n: known[n].path if known[n].links else clones[n].most_common()[0][0] for n in days}
    projects = [
        ProjectActivity(paths[n], len(sessions[n]), own.total(), {**own}) for n, own in days.items()
    ]
    projects.sort(key=lambda project: (-project.turns, project.project_path))
    sql = "SELECT DISTINCT agent FROM sessions WHERE started IS NOT NULL ORDER BY agent"
    return Activity(projects, [agent for (agent,) in db.execute(sql)])


def summarise_projects(db: apsw.Connection) -> list[ProjectSummary]:
    return [_summary(db, project) for project in all_projects(db)]


def _summary(db: apsw.Connection, project: Project) -> ProjectSummary:
    sessions, turns = db.execute(
        f"""SELECT count(DISTINCT sessions.uuid), count(DISTINCT turns.id) FROM {COPIES}
            WHERE turns.folder IN (SELECT value FROM json_each(?))""",
        (json.dumps(project.folders),),
    ).get
    latest_first = sorted(project.own, key=lambda folder: -folder.last_active)
    return ProjectSummary(
        project_path=project.path,
        remote=next(filter(None, (folder.repository.remote for folder in latest_first)), None),
        other_paths=sorted({folder.project for folder in project.own} - {project.path}),
        sessions=sessions,
        turns=turns,
        last_active=format_time(latest_first[0].last_active),
    )
