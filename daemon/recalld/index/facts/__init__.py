"""What the index notices in messages. Each fact has a table of its own."""

from functools import cache

from recalld.index.fact import Fact
from recalld.index.facts import (
    checks,
    commands,
    cues,
    edits,
    errors,
    git_calls,
    git_outputs,
    pull_request_links,
    pushback,
    reads,
    recalls,
    task_changes,
)
from recalld.transcripts.model import Action, Kind

FACTS: list[Fact] = [
    checks.FACT,
    commands.FACT,
    cues.FACT,
    edits.FACT,
    errors.FACT,
    git_calls.FACT,
    git_outputs.FACT,
    pull_request_links.FACT,
    pushback.FACT,
    reads.FACT,
    recalls.FACT,
    task_changes.FACT,
]


@cache
def facts_about(kind: Kind, action: Action | None) -> list[Fact]:
    return [
        fact
        for fact in FACTS
        if (not fact.kinds or kind in fact.kinds) and (not fact.actions or action in fact.actions)
    ]
