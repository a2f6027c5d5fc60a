"""What some turns got done, from the facts in the index: files, checks, commits and tasks."""

import re
from typing import NamedTuple

import apsw

from recallctl.types.resume import CheckRun, Evidence
from recalld.history.actions import Check, checks_of, edits_of, task_changes_of
from recalld.history.locations import Locator
from recalld.history.outcomes import amended, commits_of, pull_requests_of
from recalld.history.turns import Turn
from recalld.resume.reruns import Step, is_settled, steps_of

_SCRATCH = re.compile(r"[/\\](?:\.claude|tmp|Temp)[/\\]")
_NOT_CODE = (".md", ".mdx", ".txt", ".rst")
_MOST_CHECKS = 100  # each run is held against all that are kept
_OPEN = ("in_progress", "pending")


class LastEdit(NamedTuple):
    turn: Turn
    time: int
    path: str


def changes(db: apsw.Connection, turns: list[Turn]) -> list[LastEdit]:
    """Return the last edit of each file, newest first. Scratch files and plans are left out."""
    by_id = {turn.id: turn for turn in turns}
    last: dict[str, LastEdit] = {}
    for edit in sorted(edits_of(db, by_id, Locator(db)), key=lambda edit: edit.time):
        if edit.is_in_own_project or not _SCRATCH.search(edit.spelling):
            last[edit.shown] = LastEdit(by_id[edit.turn], edit.time, edit.shown)
    return sorted(last.values(), key=lambda change: -change.time)


def checks(
    db: apsw.Connection, turns: list[Turn], edits: list[LastEdit]
) -> tuple[list[CheckRun], list[CheckRun]]:
    """Return the checks that last passed, and those that still fail; newest first."""
    passed: list[Check] = []
    failing: list[Check] = []
    later: list[Step] = []
    ids = {turn.id: turn.recall_id for turn in turns}
    for run in reversed(checks_of(db, ids)):
        if len(passed) + len(failing) == _MOST_CHECKS:
            break
        if not is_settled(run, later):
            later += steps_of(run)
            (failing if run.error else passed).append(run)
    edited = max((edit.time for edit in edits if not edit.path.endswith(_NOT_CODE)), default=0)

    def described(runs: list[Check]) -> list[CheckRun]:
        return [CheckRun(r.command, ids[r.turn], r.error or None, edited > r.time) for r in runs]

    return described(passed), described(failing)


def delivered(db: apsw.Connection, turns: list[Turn]) -> list[Evidence]:
    """Return the pull requests opened and then the commits made, each newest first."""
    ids = {turn.id: turn.recall_id for turn in turns}
    requests = [(p.turn, f"{p.url} {p.title}") for p in pull_requests_of(db, ids)]
    made = commits_of(db, ids)
    replaced = amended(made)
    commits = [(c.turn, f"commit {c.hash} {c.subject}") for c in made if c not in replaced]
    return [
        Evidence(" ".join(text.split()), ids[turn]) for turn, text in (commits + requests)[::-1]
    ]


def open_tasks(db: apsw.Connection, turns: list[Turn]) -> list[Evidence]:
    """Return what is left on the last session's list, the task in hand first."""
    own = [turn for turn in turns if turn.origin == "user"]
    own = [turn for turn in own if turn.session_id == own[-1].session_id]
    tasks: dict[object, tuple[str, Evidence]] = {}
    ids = {turn.id: turn.recall_id for turn in own}
    for turn, _, place, number, status, text in task_changes_of(db, ids):
        if not number and place == 0:
            tasks.clear()
        key = number or place
        text = text or (tasks[key][1].text if key in tasks else "")
        tasks[key] = status, Evidence(text, ids[turn])
    return [
        task
        for wanted in _OPEN
        for status, task in tasks.values()
        if status == wanted and task.text
    ]
