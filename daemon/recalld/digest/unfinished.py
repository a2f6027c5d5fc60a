"""What a session left undone, as far as its transcript shows."""

import posixpath

from recallctl.types.resume import Evidence
from recalld.digest.stints import Stint
from recalld.memory import ending, progress
from recalld.search.history import History

_NAMED = 2


def unfinished(history: History, stint: Stint, is_latest: bool) -> list[Evidence]:
    """Return the most telling first. Unless `is_latest`, others have worked on the branch since,
    and would have met failing checks and uncommitted files."""
    if not stint.prompts or not stint.ends_session:
        return []
    found = _failing(history, stint) if is_latest else []
    found += _open_tasks(history, stint) or _next_step(history, stint)
    return found + (_uncommitted(stint) if is_latest else [])


def _since_last_commit(stint: Stint) -> set[str]:
    """Agents forget to tick off a list, so what a later turn's commit has overtaken is not open."""
    delivered = [id for _, id in [*stint.commits, *stint.pull_requests]]
    ids = [turn.recall_id for turn in stint.turns]
    return set(ids[max((at for at, id in enumerate(ids) if id in delivered), default=0) :])


def _failing(history: History, stint: Stint) -> list[Evidence]:
    _, failing = progress.checks(history.db, stint.turns, progress.changes(history.db, stint.turns))
    return [
        Evidence(f"Still failing: `{run.command}`", run.recall_id)
        for run in failing[:1]
        if not run.edited_since and run.recall_id in _since_last_commit(stint)
    ]


def _open_tasks(history: History, stint: Stint) -> list[Evidence]:
    tasks = progress.open_tasks(history.db, stint.turns)
    if not any(task.recall_id in _since_last_commit(stint) for task in tasks):
        return []
    return [Evidence(_some([task.text for task in tasks], "; "), tasks[0].recall_id)]


def _next_step(history: History, stint: Stint) -> list[Evidence]:
    step = ending.next_step(ending.closing_exchanges(history.db, stint.prompts[::-1]))
    return [Evidence(step.text.rstrip("."), step.recall_id)] if step else []


def _uncommitted(stint: Stint) -> list[Evidence]:
    names = dict.fromkeys(posixpath.basename(edit.location.path) for edit, _ in stint.uncommitted)
    text = f"Edits since the last commit: {_some(list(names), ', ')}"
    return [Evidence(text, id) for _, id in stint.uncommitted[-1:]]


def _some(texts: list[str], separator: str) -> str:
    more = len(texts) - _NAMED
    return separator.join(texts[:_NAMED]) + (f" and {more} more" if more > 0 else "")
