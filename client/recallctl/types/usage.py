"""Tokens, and an estimate of their cost."""

from typing import Literal

from recallctl.types.base import Reply
from recallctl.types.search import ScopeName

Grouping = Literal["day", "project", "model", "branch", "session", "agent"]


class Spending(Reply):
    """The requests of one group. What they are not grouped by is null.

    No token is in two counts, and `tokens` is their sum. `estimated_cost` is in US dollars. It
    leaves out the `unpriced_tokens`, and is null if that is all of them.
    """

    day: str | None = None
    project_path: str | None = None
    model: str | None = None
    branch: str | None = None
    session_id: str | None = None
    title: str | None = None
    agent: str | None = None
    requests: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    tokens: int = 0
    estimated_cost: float | None = None
    unpriced_tokens: int = 0


class Usage(Reply):
    """Days come in order, and other groups by their tokens. `prices` names the price table."""

    scope: ScopeName
    pending: int
    by: list[Grouping]
    total: Spending
    results: list[Spending]
    prices: str
    notes: list[str]
