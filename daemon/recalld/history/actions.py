"""What turns did: their edits, checks and tasks. Commits are in `outcomes`."""

import json
from collections.abc import Collection
from typing import Any, NamedTuple

import apsw

from recalld.history.locations import Location, Locator, Standpoint
from recalld.history.runs import working_runs
from recalld.history.scope import COPIES
from recalld.history.turns import Turn
from recalld.language.cue_words import STRONG
from recalld.paths import below

_NAMING = "instr(lower(cwd || '/' || calls.path), lower(?))"


class Edit(NamedTuple):
    turn: int
    time: int
    spelling: str  # the path as the agent gave it
    location: Location
    is_in_own_project: bool

    @property
    def shown(self) -> str:
        return self.location.path if self.is_in_own_project else self.spelling


class Check(NamedTuple):
    """A run of tests, a build or a linter."""

    turn: int
    time: int
    command: str
    family: str
    error: str  # empty if it passed
    folders: str  # where each command of the line ran, a line each
    failures: str  # the tests or files that failed, a line each


class TaskChange(NamedTuple):
    turn: int
    time: int
    place: int
    number: str  # empty for an item of a whole new list
    status: str
    text: str


def edits_of(db: apsw.Connection, turns: Collection[int], locator: Locator) -> list[Edit]:
    """Return the edits that `turns` made, oldest first."""
    return _edits(db, "turn IN (SELECT value FROM json_each(?))", json.dumps(list(turns)), locator)


def edits_naming(db: apsw.Connection, name: str, locator: Locator) -> list[Edit]:
    """Return the edits whose full path may have `name` in it, in any case, oldest first."""
    return _edits(db, _NAMING, name, locator)


def reads_naming(db: apsw.Connection, name: str, locator: Locator) -> list[Edit]:
    """The same for the calls that only read a file."""
    return _edits(db, _NAMING, name, locator, "reads")


def files_edited(db: apsw.Connection, turn: int) -> list[str]:
    """Return the files that a turn edited below its own repository, in order."""
    roots = db.execute(
        "SELECT root, project FROM turns JOIN folders ON folders.id = folder WHERE turns.id = ?",
        (turn,),
    ).get
    sql = "SELECT path FROM edits WHERE turn = ? GROUP BY path ORDER BY min(time), path"
    inside = (below(path, root) for (path,) in db.execute(sql, (turn,)) for root in roots)
    return list(dict.fromkeys(path[1:] for path in inside if path))


def deep_files_edited(db: apsw.Connection) -> list[tuple[str, str]]:
    """Return each project with each file that was edited two or more folders down in it."""
    sql = """SELECT DISTINCT project, substr(edits.path, length(project) + 2)
             FROM edits JOIN turns ON turns.id = turn JOIN folders ON folders.id = folder
             WHERE edits.path GLOB project || '/*/*/*'"""
    return list(db.execute(sql))


def previous_editor(db: apsw.Connection, turn: Turn, since: int) -> int | None:
    """Return the other session that last made an edit in a turn's folder and branch before it."""
    session: int | None = db.execute(
        f"""SELECT sessions.id FROM {COPIES}
            WHERE turns.folder = ? AND turns.branch = ? AND sessions.id != ?
              AND turns.started BETWEEN ? AND ? AND turns.id IN (SELECT turn FROM edits)
            ORDER BY turns.started DESC LIMIT 1""",
        (turn.folder, turn.branch, turn.session, since, turn.started),
    ).get
    return session


def checks_of(db: apsw.Connection, turns: Collection[int]) -> list[Check]:
    return list(map(Check._make, _facts(db, "checks", Check._fields, turns)))


def task_changes_of(db: apsw.Connection, turns: Collection[int]) -> list[TaskChange]:
    return list(map(TaskChange._make, _facts(db, "task_changes", TaskChange._fields, turns)))


def asked_recall(db: apsw.Connection, turn: int) -> bool:
    return bool(db.execute("SELECT 1 FROM recalls WHERE turn = ? LIMIT 1", (turn,)).get)


def met_trouble(db: apsw.Connection, turn: int) -> bool:
    """Tell whether something failed in a turn, or the user said so."""
    sql = "SELECT 1 FROM cues WHERE turn = ? AND cue = 'issue' AND strength >= ?"
    is_said = bool(db.execute(sql, (turn, STRONG)).get)
    return is_said or any(run.failed for run in working_runs(db, [turn]))


def _facts(
    db: apsw.Connection, table: str, columns: tuple[str, ...], turns: Collection[int]
) -> apsw.Cursor:
    """Return the rows of these turns, oldest first. The third column orders those of one call."""
    return db.execute(
        f"""SELECT {", ".join(columns)} FROM {table}
            WHERE turn IN (SELECT value FROM json_each(?)) ORDER BY time, key, 3""",
        (json.dumps(list(turns)),),
    )


def _edits(
    db: apsw.Connection, condition: str, value: Any, locator: Locator, table: str = "edits"
) -> list[Edit]:
    edits = []
    for turn, time, path, cwd, project, branch in db.execute(
        f"""SELECT turn, time, calls.path, cwd, project, branch FROM {table} calls
            CROSS JOIN turns ON turns.id = turn CROSS JOIN folders ON folders.id = folder
            WHERE {condition} ORDER BY time""",
        (value,),
    ):
        location = locator.locate(path, Standpoint(cwd, project, branch))
        edits.append(Edit(turn, time, path, location, location.project == project))
    return edits
