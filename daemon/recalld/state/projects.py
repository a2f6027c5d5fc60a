"""Which project a folder means to notes and hooks, which never look beyond it."""

import json
import logging
from dataclasses import replace

import apsw

from recalld.archive.links import is_one
from recalld.archive.manifest import Repository
from recalld.archive.repositories import cloned_at, find_repository
from recalld.history.membership import WorkingFolder
from recalld.history.projects import Project, project_of
from recalld.history.sessions import session_ids_in
from recalld.paths import repository_name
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


def find_project(db: apsw.Connection, state: State, directory: str) -> Project:
    """Call this outside any transaction on `state`: it may have to write.

    Memory is filed under a path. Once another repository has taken the path, what the former one
    left is filed under a name of its own.
    """
    project = project_of(db, directory)
    paths = {*project.paths, *map(_former_name, project.own)}
    taken = {link.old.root for link in project.links if _is_taken(link.old)}
    for shared in sorted(taken | {folder.project for folder in project.others}):
        own = [folder for folder in project.own if folder.project == shared]
        others = [folder for folder in project.others if folder.project == shared]
        if shared != project.path and _clones(own) & _clones(others):
            paths.discard(shared)  # a clone that has since become another project
            continue
        # Elsewhere it is this project that may have left.
        holds_it = shared == project.path or (shared not in taken and _is_held_by(own, others))
        present, former = (own, others) if holds_it else (others, own)
        if not (_set_aside(db, state, shared, former, present) and holds_it):
            paths.discard(shared)
    return replace(project, paths=sorted(paths))


def noted_projects(state: State) -> list[str]:
    """Return each path that a lesson or a note is filed under."""
    with state.read() as db:
        sql = "SELECT DISTINCT project FROM lessons WHERE project NOT LIKE '% (formerly %)'"
        return [project for (project,) in db.execute(sql)]


def _is_taken(former: Repository) -> bool:
    there = find_repository(former.root)
    return there.is_marked and there.root == former.root and not is_one(there, former)


def _former_name(folder: WorkingFolder) -> str:
    was = folder.repository
    mark = repository_name(was.remote).replace("/", ":") or was.clone or "a folder"
    return f"{folder.project} (formerly {mark})"


def _clones(folders: list[WorkingFolder]) -> set[str]:
    return {folder.repository.clone for folder in folders} - {""}


def _is_held_by(own: list[WorkingFolder], others: list[WorkingFolder]) -> bool:
    if there := find_repository(others[0].project).clone:
        return there in _clones(own)
    return max([*own, *others], key=lambda folder: folder.last_active) in own


def _set_aside(
    index: apsw.Connection,
    state: State,
    path: str,
    former: list[WorkingFolder],
    present: list[WorkingFolder],
) -> bool:
    """Return whether nothing of `former` is filed under `path` any more."""
    there = find_repository(path)
    asked = {"path": path, "ours": _sessions(index, present)}
    try:
        for folder in former:
            until = _left_at(folder, [*former, *present], there)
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


def _left_at(folder: WorkingFolder, at_path: list[WorkingFolder], there: Repository) -> int:
    """Return when the next `.git` was made at its path; at the earliest, its own last turn."""
    made = [cloned_at(state) for state in (there, *(other.repository for other in at_path))]
    later = [time for time in made if time > cloned_at(folder.repository)]
    return max(folder.last_active, min(later, default=0))


def _sessions(db: apsw.Connection, folders: list[WorkingFolder]) -> str:
    return json.dumps(session_ids_in(db, [folder.id for folder in folders]))
