"""Lists the distinct commands that ran, with how each went."""

from bisect import insort
from itertools import groupby
from typing import NamedTuple

import apsw

from recallctl.types.commands import Command, CommandList
from recalld.history.attempts import has_passed, main_error
from recalld.history.deadline import check_deadline
from recalld.history.runs import Outcome, Run, check_error, outcomes_in
from recalld.history.scope import Scope
from recalld.history.scripts import script
from recalld.history.turns import cite
from recalld.index.shell import commands
from recalld.times import format_time
from recalld.transcripts.calls import SUBJECT_CHARS


class _Tally(NamedTuple):
    last: Outcome
    worked: Outcome | None  # the last run that did
    runs: int
    failed: int
    only_mentions: bool  # the words asked for, as a commit's message does


def list_commands(
    db: apsw.Connection, scope: Scope, text: str, limit: int, pending: int
) -> CommandList:
    words = text.split()
    outcomes = outcomes_in(db, scope, words)
    ranked: list[_Tally] = []
    total = 0
    for _, runs in groupby(outcomes, lambda outcome: outcome.run.command.strip()):
        check_deadline()
        total += 1
        insort(ranked, _tally(db, list(runs), words), key=_rank)
        del ranked[limit:]
    results = [_described(db, scope, tally) for tally in ranked]
    sessions = scope.session_count(db)
    notes = scope.notes_for(sessions)
    return CommandList(sessions, len(results), total, scope.name, pending, results, notes)


def _tally(db: apsw.Connection, runs: list[Outcome], words: list[str]) -> _Tally:
    worked = [outcome for outcome in runs if not _has_failed(db, outcome)]
    last, failed = runs[-1], len(runs) - len(worked)
    only_mentions = bool(words) and not _has_as_arguments(last.run.command, words)
    return _Tally(last, worked[-1] if worked else None, len(runs), failed, only_mentions)


def _has_as_arguments(command: str, words: list[str]) -> bool:
    """Here-documents and quoted sentences do not count."""
    arguments = (word for step in commands(command) for word in step.words)
    plain = " ".join(word for word in arguments if len(word.split()) == 1).lower()
    return all(word.lower() in plain for word in words)


def _rank(tally: _Tally) -> tuple[bool, bool, int]:
    return tally.only_mentions, not tally.worked, -(tally.worked or tally.last).run.time


def _has_failed(db: apsw.Connection, outcome: Outcome) -> bool:
    """A pipe hides the exit code, so the output counts too, unless the command only looks."""
    run = outcome.run
    if run.failed or outcome.has_failed_check:
        return True
    return bool(run.errors and script(run.command).acts) and not has_passed(db, run)


def _described(db: apsw.Connection, scope: Scope, tally: _Tally) -> Command:
    told = tally.worked or tally.last
    run, last = told.run, tally.last.run
    turn = cite(db, [run.turn], scope)[run.turn]
    has_failed_last = tally.worked is not tally.last
    return Command(
        command=run.command.strip(),
        count=tally.runs,
        failed=tally.failed,
        folder=told.run.folder or turn.cwd,
        last_worked=format_time(run.time) if tally.worked else None,
        last_run=format_time(last.time),
        recall_id=turn.recall_id,
        project_path=turn.project,
        error=_error(db, last) if has_failed_last else None,
        cut=len(run.command) >= SUBJECT_CHARS,
    )


def _error(db: apsw.Connection, run: Run) -> str:
    return run.errors.get(main_error(db, run.errors)) or check_error(db, run)
