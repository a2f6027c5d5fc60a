"""What a hook is told, and what it gives back.

Entries are fitted into a budget of tokens, inside a quoting that they cannot close.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from recalld.history.projects import Project
from recalld.history.scope import Filters, Scope, resolve_scope
from recalld.history.view import History
from recalld.language.token_count import CHARS_PER_TOKEN, count_tokens
from recalld.language.wording import gist
from recalld.state.database import State

# The transcript reader strips this tag, so what is injected is never indexed.
OPENING, CLOSING = "<recalled-context>", "</recalled-context>"

# Closing tags, and the opening ones that a client or a model takes for structure.
_TAG = re.compile(
    r"(?i)[<＜﹤](?=\W{0,20}(?:$|[/／]|system|human|user|assistant)|\W?[a-z]+[-_:][a-z])"
)


@dataclass(frozen=True, kw_only=True)
class Event:
    name: str
    session: str
    folder: str
    subagent: str = ""
    source: str = ""  # why a session starts
    text: str = ""  # the prompt, or the error
    command: str = ""  # the one that failed
    deadline: float | None = None  # when the caller stops listening, in seconds since the epoch
    agent: str = "claude"


@dataclass(frozen=True)
class Hook:
    event: Event
    history: History
    state: State
    project: Project
    shown: set[str]  # the items that are in the agent's context already

    def out_of_context(self) -> Scope:
        """Return the project's turns, but for the session's own since it was last compacted."""
        filters = Filters(sessions="project", project_dir=self.event.folder)
        return resolve_scope(self.history.db, filters).without_context_of(self.event.session)


class Entry(NamedTuple):
    item: str  # the id of the turn, session or note
    source: str  # the session that it quotes
    reason: str
    text: str


class Context(NamedTuple):
    entries: list[Entry]
    text: str


NOTHING = Context([], "")


def fit(heading: str, entries: Iterable[Entry], footing: str, budget: int, most: int) -> Context:
    """Take entries in order, whole. One that is too long is skipped, and the next is tried."""
    kept: list[Entry] = []
    start = [OPENING, _inert(heading)]
    end = [*filter(None, [_inert(footing)]), CLOSING]
    room = budget - count_tokens("\n".join(start + end))
    for entry in entries:
        entry = entry._replace(text=_inert(entry.text))
        if (cost := count_tokens(f"\n- {entry.text}")) <= room:
            kept.append(entry)
            room -= cost
            if len(kept) == most:
                break
    lines = [*start, *(f"- {entry.text}" for entry in kept), *end]
    return Context(kept, "\n".join(lines)) if kept else NOTHING


def brief(text: str, tokens: int) -> str:
    """Return how a message starts, in about as many tokens in any script."""
    most = int(tokens * CHARS_PER_TOKEN)
    while count_tokens(start := gist(text, most)) > tokens + 4:
        most = most * 4 // 5
    return start


def quoted(text: str) -> str:
    return "“" + text.replace("“", '"').replace("”", '"') + "”"


def _inert(text: str) -> str:
    """Put text on one line, so that it cannot pass for another entry, and break its tags."""
    return _TAG.sub("‹", " ".join(text.split()))
