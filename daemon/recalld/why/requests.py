"""Reads what a turn was asked to do."""

from recalld.memory.reading.turns import request
from recalld.memory.reading.wording import gist, subject_terms
from recalld.search.history import History
from recalld.search.timeline import Timeline

REQUEST_CHARS = 400


def is_go_ahead(prompt: str) -> bool:
    """Tell whether a prompt, like "yes, commit that", leans on an earlier one for its meaning."""
    return len(subject_terms(prompt[:REQUEST_CHARS])) < 2


def earlier_request(history: History, timeline: Timeline, turn: int) -> str | None:
    for moment in timeline.prompts_before(turn):
        if not is_go_ahead(moment.name):
            return gist(request(history.db, moment.turn), REQUEST_CHARS)
    return None
