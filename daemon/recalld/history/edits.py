"""The edits that worked, each placed in its repository."""

import json
from collections.abc import Collection
from typing import Any, NamedTuple

import apsw

from recalld.history.locations import Location, Locator, Standpoint


class Edit(NamedTuple):
    turn: int
    time: int
    spelling: str  # the path as the agent gave it
    location: Location
    is_in_own_project: bool

    @property
    def shown(self) -> str:
        return self.location.path if self.is_in_own_project else self.spelling


def edits_of(db: apsw.Connection, turns: Collection[int], locator: Locator) -> list[Edit]:
    """Return the edits that `turns` made, oldest first."""
    return _edits(db, "turn IN (SELECT value FROM json_each(?))", json.dumps(list(turns)), locator)


def edits_naming(db: apsw.Connection, name: str, locator: Locator) -> list[Edit]:
    """Return the edits whose full path may have `name` in it, in any case, oldest first."""
    return _edits(db, "instr(lower(cwd || '/' || edits.path), lower(?))", name, locator)


def _edits(db: apsw.Connection, condition: str, value: Any, locator: Locator) -> list[Edit]:
    edits = []
    for turn, time, path, cwd, project, branch in db.execute(
        f"""SELECT turn, time, edits.path, cwd, project, branch FROM edits
            CROSS JOIN turns ON turns.id = turn CROSS JOIN folders ON folders.id = folder
            WHERE {condition} ORDER BY time""",
        (value,),
    ):
        location = locator.locate(path, Standpoint(cwd, project, branch))
        edits.append(Edit(turn, time, path, location, location.project == project))
    return edits
