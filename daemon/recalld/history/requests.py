"""The requests that agents made to models."""

from collections.abc import Iterator
from typing import NamedTuple

import apsw

from recalld.history.scope import COPIES, Scope
from recalld.transcripts.model import Tokens

# One that the client made for itself, as for a compaction, counts to the turn that was under way.
_NEAREST_TURN = """
    (SELECT turns.id FROM copies JOIN turns ON turns.id = copies.turn
     WHERE copies.session = requests.session AND started <= requests.time
     ORDER BY started DESC LIMIT 1),
    (SELECT min(turn) FROM copies WHERE copies.session = requests.session)"""


class Request(NamedTuple):
    turn: int | None  # None if its session has no turns
    session: int
    time: int
    model: str
    tokens: Tokens


def requests_in(db: apsw.Connection, scope: Scope) -> Iterator[Request]:
    """Yield each request of the sessions in scope once, however many forks repeat it."""
    among = f"session IN (SELECT sessions.id FROM {COPIES} WHERE {scope.where})"
    rows = db.execute(
        f"""SELECT min(coalesce(turn, {_NEAREST_TURN})), min(session), min(time), max(model),
                   max(input), max(output), max(cache_read), max(cache_write), max(long_cache_write)
            FROM requests WHERE {among if scope.conditions else 1} GROUP BY key""",
        scope.values,
    )
    return (Request._make((*row[:4], Tokens._make(row[4:]))) for row in rows)


def agents_without_requests(db: apsw.Connection, scope: Scope) -> list[str]:
    """Return the agents in scope of which no request is known at all."""
    sql = f"""SELECT agent FROM {COPIES} WHERE {scope.where} EXCEPT
              SELECT agent FROM sessions WHERE EXISTS (SELECT 1 FROM requests WHERE session = id)"""
    return [agent for (agent,) in db.execute(sql, scope.values)]
