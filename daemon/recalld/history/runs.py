"""The commands that ran, each with the errors that it printed."""

import json
import re
from collections.abc import Collection, Iterator
from itertools import takewhile
from typing import NamedTuple

import apsw

from recalld.history.essences import essence
from recalld.history.scope import COPIES, Scope
from recalld.history.view import kind_mask
from recalld.index.passages import KIND_BIT, turn_range
from recalld.transcripts.model import Kind

_COLUMNS = """turn, key, time, text, failed, commands.folder, (
    SELECT json_group_object(kind, line ORDER BY place) FROM errors
    WHERE (errors.turn, errors.key) = (commands.turn, commands.key))"""
_RUNS = f"SELECT {_COLUMNS} FROM commands"
_WORD_START = r"(?:(?<![a-z])|(?![a-z]))"  # `test` is in `run_tests`, and not in `latest`
_AMONG = "turn IN (SELECT value FROM json_each(:turns))"


class Run(NamedTuple):
    turn: int
    key: int
    time: int
    command: str
    failed: bool  # by its exit code, which a pipe hides
    folder: str  # in which it started, if the transcript says
    errors: dict[str, str]  # a line for each kind of error, the most telling first


def runs_of(
    db: apsw.Connection, turns: Collection[int], after: int = 0, most: int = -1
) -> list[Run]:
    """Return what these turns ran, oldest first."""
    sql = f"{_RUNS} WHERE {_AMONG} AND time > :after ORDER BY time, key LIMIT :most"
    return _runs(db, sql, {"turns": json.dumps(list(turns)), "after": after, "most": most})


def working_runs(db: apsw.Connection, turns: Collection[int], after: int = 0) -> list[Run]:
    """The same, without the commands that only look."""
    return [run for run in runs_of(db, turns, after) if not essence(run.command).only_looks]


def failures_in(
    db: apsw.Connection, scope: Scope, most: int, kinds: Collection[str] | None = None
) -> list[Run]:
    """Return the newest runs that failed with an error, or with one of these kinds of error."""
    wanted = "1" if kinds is None else "kind IN (SELECT value FROM json_each(:kinds))"
    sql = f"""{_RUNS} WHERE failed AND (turn, key) IN (SELECT turn, key FROM errors WHERE {wanted})
              AND EXISTS (SELECT 1 FROM {COPIES}
                          WHERE copies.turn = commands.turn AND {scope.where})
              ORDER BY time DESC, key LIMIT :most"""
    return _runs(db, sql, {**scope.values, "kinds": json.dumps(list(kinds or ())), "most": most})


class Outcome(NamedTuple):
    """A run, as shell history tells of it."""

    run: Run
    has_failed_check: bool


def outcomes_in(db: apsw.Connection, scope: Scope, words: list[str]) -> Iterator[Outcome]:
    """Yield the runs whose command has all the words, by command and then oldest first."""
    sql = f"""SELECT {_COLUMNS}, EXISTS (
                  SELECT 1 FROM checks
                  WHERE (checks.turn, checks.key) = (commands.turn, commands.key) AND error != '')
              FROM commands WHERE turn IN (SELECT turns.id FROM {COPIES} WHERE {scope.where})
              ORDER BY trim(text, char(9, 10, 32)), time, key"""
    wanted = [re.compile(_WORD_START + re.escape(word), re.I) for word in words]
    for turn, key, time, text, failed, folder, errors, has_failed in db.execute(sql, scope.values):
        if all(word.search(text) for word in wanted):
            run = Run(turn, key, time, text, bool(failed), folder, json.loads(errors))
            yield Outcome(run, bool(has_failed))


def commands_between(db: apsw.Connection, folder: int, start: int, end: int) -> Iterator[str]:
    """Yield what ran in a working folder between two times."""
    sql = """SELECT text FROM turns CROSS JOIN commands ON turn = id
             WHERE turns.folder = ?1 AND started <= ?3 AND ended > ?2
               AND time > ?2 AND time <= ?3"""
    return (text for (text,) in db.execute(sql, (folder, start, end)))


def check_error(db: apsw.Connection, run: Run) -> str:
    """Return what a test, linter or build in the run failed with; nothing if none did."""
    sql = "SELECT error FROM checks WHERE (turn, key) = (?, ?) AND error != '' LIMIT 1"
    return db.execute(sql, (run.turn, run.key)).get or ""


def is_harmless(db: apsw.Connection, kind: str, line: str) -> bool:
    """Tests log errors on purpose, so a line that a passing check has printed explains nothing."""
    sql = """SELECT 1 FROM errors JOIN checks USING (turn, key)
             WHERE kind = ? AND line = ? AND checks.error = '' LIMIT 1"""
    return bool(db.execute(sql, (kind, line)).get)


def turns_from(db: apsw.Connection, turn: int, count: int, session: int = 0) -> list[int]:
    """Return a turn and the next few: in `session` if that holds it, or else in the original.

    They end where the session goes on to another project.
    """
    rows = db.execute(
        """SELECT later.turn, project = (SELECT project FROM turns JOIN folders
                                         ON folders.id = folder WHERE turns.id = ?1)
           FROM copies later JOIN turns ON turns.id = later.turn
           JOIN folders ON folders.id = turns.folder,
               (SELECT file, start FROM copies WHERE turn = ?1
                ORDER BY session != ?3, forked LIMIT 1) here
           WHERE later.file = here.file AND later.start >= here.start AND origin != 'summary'
           ORDER BY later.start LIMIT ?2""",
        (turn, count, session),
    )
    own = takewhile(lambda row: row[1], list(rows))
    return list(dict.fromkeys([turn, *(id for id, _ in own)]))


def files_between(db: apsw.Connection, turns: Collection[int], start: int, end: int) -> list[str]:
    """Return the files that these turns edited between two times, in order."""
    sql = f"""SELECT path FROM edits WHERE {_AMONG} AND time > :start AND time <= :end
              GROUP BY path ORDER BY min(time)"""
    values = {"turns": json.dumps(list(turns)), "start": start, "end": end}
    return [path for (path,) in db.execute(sql, values)]


def said_between(
    db: apsw.Connection, turns: Collection[int], kind: Kind, start: int, end: int
) -> list[str]:
    """Return how each message of one kind starts, between two times."""
    sql = f"""SELECT text FROM passages WHERE id BETWEEN ? AND ? AND {KIND_BIT} & ?
              AND part = 0 AND time > ? AND time <= ?"""
    return [
        text
        for turn in sorted(turns)
        for (text,) in db.execute(sql, (*turn_range(turn), kind_mask([kind]), start, end))
    ]


def _runs(db: apsw.Connection, sql: str, values: dict[str, object]) -> list[Run]:
    return [
        Run(turn, key, time, text, bool(failed), folder, json.loads(errors))
        for turn, key, time, text, failed, folder, errors in db.execute(sql, values)
    ]
