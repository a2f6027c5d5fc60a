"""Which project a folder means to notes and hooks, which never look beyond it."""

import json
import logging
from typing import NamedTuple

import apsw

from recalld.archive.manifest import Repository
from recalld.archive.repositories import cloned_at, find_repository
from recalld.history.membership import Worked, period, project_members
from recalld.remotes import repository_name
from recalld.state.database import State, StateUnusable

# A lesson goes by the sessions that it came from, and one with none by when it was written.
_LESSONS_OF_FOLDER = """
    SELECT id FROM lessons WHERE project = :path AND coalesce(
        (SELECT max(session IN (SELECT value FROM json_each(:theirs)))
                AND NOT max(session IN (SELECT value FROM json_each(:ours)))
         FROM lesson_sources WHERE lesson = lessons.id AND session IN (
             SELECT value FROM json_each(:theirs) UNION SELECT value FROM json_each(:ours))),
        created < :until)"""
_VERSIONS_OF_FOLDER = "SELECT id FROM memory_versions WHERE project = :path AND time < :until"
_INJECTIONS_OF_FOLDER = """SELECT id FROM injections
    WHERE project = :path AND session IN (SELECT value FROM json_each(:theirs))"""
_FILED = {
    "lessons": _LESSONS_OF_FOLDER,
    "memory_versions": _VERSIONS_OF_FOLDER,
    "injections": _INJECTIONS_OF_FOLDER,
}


class Project(NamedTuple):
    path: str  # what new things are filed under
    paths: list[str]  # with its clones
    folders: list[int]  # its working folders in the index


def find_project(db: apsw.Connection, state: State, directory: str) -> Project:
    """Call this outside any transaction on `state`: it may have to write.

    Memory is filed under a path. Once another repository has taken the path, what the former one
    left is filed under a name of its own.
    """
    here, members = find_repository(directory), project_members(db, directory)
    known = sorted({folder.project for folder in members.own})
    path = here.root if here.confirmed or not known else known[0]
    paths = {here.root, *known, *map(_former_name, members.own)}
    for shared in {folder.project for folder in members.others}:
        own = [folder for folder in members.own if folder.project == shared]
        others = [folder for folder in members.others if folder.project == shared]
        if shared != path and {f.clone for f in own} & {f.clone for f in others if f.clone}:
            paths.discard(shared)  # a clone that has since become another project
            continue
        # Elsewhere it is this project that may have left.
        holds_it = shared in (path, here.root) or _is_held_by(db, own, others)
        present, former = (own, others) if holds_it else (others, own)
        if not (_set_aside(db, state, shared, former, present) and holds_it):
            paths.discard(shared)
    return Project(path, list(paths), members.ids)


def _former_name(folder: Worked) -> str:
    mark = repository_name(folder.remote).replace("/", ":") or folder.clone or "a folder"
    return f"{folder.project} (formerly {mark})"


def _is_held_by(db: apsw.Connection, own: list[Worked], others: list[Worked]) -> bool:
    there, both = find_repository(others[0].project), [*own, *others]
    if there.clone:
        return any(folder.clone == there.clone for folder in own)
    return max(both, key=lambda folder: period(db, folder)[1]) in own


def _set_aside(
    index: apsw.Connection, state: State, path: str, former: list[Worked], present: list[Worked]
) -> bool:
    """Return whether nothing of `former` is filed under `path` any more."""
    there = find_repository(path)
    asked = {"path": path, "ours": _sessions(index, present)}
    try:
        for folder in sorted(former, key=lambda folder: period(index, folder)):
            until = _left_at(index, folder, [*former, *present], there)
            values = {**asked, "theirs": _sessions(index, [folder]), "until": until}
            with state.read() as db:
                if not any(db.execute(sql, values).fetchone() for sql in _FILED.values()):
                    continue
            with state.write() as db:
                for table, rows in _FILED.items():
                    sql = f"UPDATE {table} SET project = :name WHERE id IN ({rows})"
                    db.execute(sql, {**values, "name": _former_name(folder)})
    except StateUnusable as error:
        logging.getLogger(__name__).warning("the memory of %s is held back: %s", path, error)
        return False
    return True


def _left_at(db: apsw.Connection, folder: Worked, at_path: list[Worked], there: Repository) -> int:
    """Return when the next `.git` was made at its path; at the earliest, its own last turn."""
    made = [cloned_at(state) for state in (there, *(other.repository for other in at_path))]
    later = [time for time in made if time > cloned_at(folder.repository)]
    return max(period(db, folder)[1], min(later, default=0))


def _sessions(db: apsw.Connection, folders: list[Worked]) -> str:
    found: str = db.execute(
        """SELECT json_group_array(DISTINCT sessions.uuid)
           FROM turns JOIN copies ON turn = turns.id JOIN sessions ON sessions.id = session
           WHERE folder IN (SELECT value FROM json_each(?))""",
        (json.dumps([folder.id for folder in folders]),),
    ).get
    return found
