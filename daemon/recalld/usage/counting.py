"""Groups the requests to models, and adds up each group."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from functools import cache
from importlib.metadata import version
from math import inf
from operator import add

import apsw

from recallctl.protocol.agents import AGENTS
from recallctl.protocol.text import some
from recallctl.types.usage import Grouping, Spending, Usage
from recalld.history.deadline import check_deadline
from recalld.history.projects import all_projects
from recalld.history.requests import Request, agents_without_requests, requests_in
from recalld.history.scope import Filters, Scope, resolve_scope
from recalld.history.sessions import get_session, session_copies, session_title
from recalld.history.threads import branch_at, branches_of
from recalld.history.turns import cite
from recalld.transcripts.model import Tokens
from recalld.usage.prices import Lot, Rate, costs_of, rate_of
from recalld.when import parse_when, parse_zone

Names = dict[Grouping, str | None]


def count_usage(db: apsw.Connection, filters: Filters, by: list[Grouping], pending: int) -> Usage:
    # A turn can cross midnight or change its branch, and some requests have no turn at all.
    # So those filters go by each request.
    scope = resolve_scope(db, replace(filters, since=None, until=None, branch=None, agent=None))
    narrow = resolve_scope(db, filters)
    if "branch" in by and scope.name == "all":  # projects share the names of their branches
        by = [*by, "project"]
    by = list(dict.fromkeys(by))
    sums: dict[tuple[tuple[str | None, ...], Rate], tuple[int, Tokens]] = {}
    for request, names in _named(db, scope, filters, "branch" in by):
        key = (
            tuple(names[name] for name in by),
            rate_of(request.model, request.time, request.tokens),
        )
        count, tokens = sums.get(key, (0, Tokens()))
        sums[key] = count + 1, Tokens._make(map(add, tokens, request.tokens))

    total, unpriced = Spending(), set()
    rows: dict[tuple[str | None, ...], Spending] = {}
    costs = costs_of([Lot(rate, *summed) for (_, rate), summed in sums.items()])
    for ((group, rate), (count, tokens)), cost in zip(sums.items(), costs, strict=True):
        if cost is None:
            unpriced.add(rate.model or "an unnamed model")
        if group not in rows:
            rows[group] = _row(db, dict(zip(by, group, strict=True)))
        for spending in (total, rows[group]):
            _add(spending, count, tokens, cost)
    for spending in (total, *rows.values()):
        spending.estimated_cost = spending.estimated_cost and round(spending.estimated_cost, 6)
    results = sorted(rows.values(), key=lambda r: (r.day if by[0] == "day" else "", -r.tokens))

    notes = list(narrow.notes)
    if unpriced:
        notes.append(f"No price is known for {some(sorted(unpriced), 5)}, so costs leave that out.")
    if silent := [AGENTS[a].title for a in agents_without_requests(db, narrow) if a in AGENTS]:
        notes.append(f"The transcripts of {', '.join(silent)} do not say what each request used.")
    prices = f"genai-prices {version('genai-prices')}"
    return Usage(scope.name, pending, by, total, results, prices, notes)


def _named(
    db: apsw.Connection, scope: Scope, filters: Filters, with_branch: bool
) -> Iterator[tuple[Request, Names]]:
    """Yield the requests that pass the filters, each with the groups that it belongs to."""
    zone = parse_zone(filters.tz)
    since = 0 if filters.since is None else parse_when(filters.since, "since", zone)
    until = inf if filters.until is None else parse_when(filters.until, "until", zone)
    projects = {folder: project.path for project in all_projects(db) for folder in project.folders}
    turn_of = cache(lambda id: cite(db, [id], scope).get(id))
    session_of, branches = (
        cache(lambda id: get_session(db, id)),
        cache(lambda id: branches_of(db, id)),
    )
    for request in requests_in(db, scope):
        check_deadline()
        if not since <= request.time < until:
            continue
        turn = None if request.turn is None else turn_of(request.turn)
        needs_branch = turn and (with_branch or filters.branch)
        branch = branch_at(branches(request.turn), request.time) if needs_branch else ""
        session = session_of(turn.session if turn else request.session)
        is_wanted = filters.branch in (None, branch) and filters.agent in (None, session.agent)
        if is_wanted and (turn or scope.is_everything):
            yield (
                request,
                {
                    "day": datetime.fromtimestamp(request.time / 1000, zone).date().isoformat(),
                    "project": projects.get(turn.folder) if turn else None,
                    "model": request.model or None,
                    "branch": branch or None,
                    "session": session.session_id,
                    "agent": session.agent,
                },
            )


def _row(db: apsw.Connection, names: Names) -> Spending:
    session = names.get("session")
    return Spending(
        day=names.get("day"),
        project_path=names.get("project"),
        model=names.get("model"),
        branch=names.get("branch"),
        session_id=session,
        title=session and session_title(db, session_copies(db, session)[0].id),
        agent=names.get("agent"),
    )


def _add(spending: Spending, requests: int, tokens: Tokens, cost: float | None) -> None:
    spending.requests += requests
    spending.input_tokens += tokens.input
    spending.output_tokens += tokens.output
    spending.cache_read_tokens += tokens.cache_read
    spending.cache_write_tokens += tokens.cache_write + tokens.long_cache_write
    spending.tokens += sum(tokens)
    if cost is None:
        spending.unpriced_tokens += sum(tokens)
    else:
        spending.estimated_cost = (spending.estimated_cost or 0) + cost
