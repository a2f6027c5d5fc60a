"""What a session left undone, as far as its transcript shows."""

import posixpath
import re

from recallctl.protocol.text import some
from recallctl.types.resume import Evidence
from recalld.digest.stints import Ending
from recalld.history.actions import checks_of
from recalld.history.view import History
from recalld.language.wording import sentences, topic
from recalld.resume import ending, progress

_NAMED = 2
_DELIVERS = re.compile(r"(?i)\b(?:PR|pull request|commit)\b")


def unfinished(history: History, end: Ending, is_latest: bool) -> list[Evidence]:
    """Return the most telling first. Unless `is_latest`, others have worked on the branch since,
    and would have met failing checks and uncommitted files."""
    found = _failing(history, end) if is_latest else []
    found += _open_tasks(history, end) or _next_step(history, end)
    return found + (_uncommitted(end) if is_latest else [])


def _failing(history: History, end: Ending) -> list[Evidence]:
    _, failing = progress.checks(history.db, end.turns, progress.changes(history.db, end.turns))
    ids = {turn.id: turn.recall_id for turn in end.turns}
    since = {(ids[c.turn], c.command) for c in checks_of(history.db, ids) if c.time > end.delivered}
    return [
        Evidence(f"Still failing: `{run.command}`", run.recall_id)
        for run in failing[:1]
        if not run.edited_since and (run.recall_id, run.command) in since
    ]


def _open_tasks(history: History, end: Ending) -> list[Evidence]:
    """Agents forget to tick off a list, so what a later turn's commit has overtaken is not open."""
    before = [turn.recall_id for turn in end.turns if turn.started <= end.delivered][:-1]
    tasks = [task for task in progress.open_tasks(history.db, end.turns) if topic(task.text)]
    tasks = [task for task in tasks if not (end.delivered and _DELIVERS.search(task.text))]
    if all(task.recall_id in before for task in tasks):
        return []
    return [Evidence(some([task.text for task in tasks], _NAMED, "; "), tasks[0].recall_id)]


def _next_step(history: History, end: Ending) -> list[Evidence]:
    prompts = [turn for turn in reversed(end.turns) if turn.origin == "user"]
    step = ending.next_step(ending.closing_exchanges(history.db, prompts))
    return [Evidence(sentences(step.text)[0].rstrip(".。"), step.recall_id)] if step else []


def _uncommitted(end: Ending) -> list[Evidence]:
    names = dict.fromkeys(posixpath.basename(edit.location.path) for edit, _ in end.uncommitted)
    text = f"Edits since the last commit: {some(list(names), _NAMED)}"
    return [Evidence(text, id) for _, id in end.uncommitted[-1:]]
