"""Which project a folder means to notes and hooks, which never look beyond it."""

import json
from typing import NamedTuple

import apsw

from recalld.archive.repositories import find_repository
from recalld.history.scope import project_folders


class Project(NamedTuple):
    path: str  # what new things are filed under
    paths: list[str]  # with its clones
    folders: list[int]  # its working folders in the index


def find_project(db: apsw.Connection, directory: str) -> Project:
    here, folders = find_repository(directory), project_folders(db, directory)
    rows = db.execute(
        """SELECT DISTINCT project FROM folders
           WHERE id IN (SELECT value FROM json_each(?)) ORDER BY project""",
        (json.dumps(folders),),
    )
    known = [project for (project,) in rows]
    path = here.root if here.confirmed or not known else known[0]
    return Project(path, list({here.root, *known}), folders)
