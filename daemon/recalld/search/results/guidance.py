"""Suggests the commands that make sense after reading a hit."""

import shlex

from recallctl.types.search import Guidance, Hit

MAX_REPEATED_CHARS = 300


def reading(recall_id: str, session_id: str) -> Guidance:
    return Guidance([_whole_turn(recall_id), f"recallctl show {shlex.quote(session_id)}"])


def add_next_steps(hit: Hit, text: str, scope_name: str, searched_results: bool) -> None:
    """Add what follows from this hit: its successor, its output, or a wider search."""
    steps = hit.guidance.if_this_isnt_it
    if hit.superseded_by:
        steps.insert(0, _whole_turn(hit.superseded_by.recall_id))
    if hit.category == "issue":
        steps.append(f"{_whole_turn(hit.recall_id)} --include-tool-result")
    if not hit.confident and len(text) <= MAX_REPEATED_CHARS:
        again = f"-- {shlex.quote(' '.join(text.split()))}"
        if scope_name != "all":
            steps.append(f"recallctl query --sessions all {again}")
        if not searched_results:
            steps.append(f"recallctl query --sessions {scope_name} --in result,thinking {again}")


def _whole_turn(recall_id: str) -> str:
    return f"recallctl query --id {shlex.quote(recall_id)}"
