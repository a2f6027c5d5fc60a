"""Captures a past turn after the fact."""

from recalld.errors import NotFound
from recalld.memory.hooks.quoting import quote
from recalld.memory.turns import last_message, request
from recalld.memory.wording import both_ends, gist, subject_terms
from recalld.search.citations import Citation, find_turn
from recalld.search.history import History
from recalld.search.query import Query, search
from recalld.search.scope import Scope
from recalld.transcripts.model import Kind

_REQUEST_CHARS = 200
_REPLY_CHARS = 400
_QUOTE_TOKENS = 170


def excerpt(history: History, turn: int) -> str:
    """Return what a turn asked and how it ended."""
    reply = last_message(history.db, turn, [Kind.REPLY])
    asked = gist(request(history.db, turn), _REQUEST_CHARS)
    return " → ".join(filter(None, [asked, reply and both_ends(reply.text, _REPLY_CHARS)]))


def found_by(history: History, query: str, scope: Scope, is_chosen: bool) -> tuple[Citation, str]:
    """Return the turn that best answers a query, with the sentences that do."""
    hits = search(history, Query(query, limit=1), scope, 0).results
    if not hits or not (is_chosen or hits[0].confident):
        where = "that turn" if is_chosen else "any turn in this project"
        raise NotFound(f"{query!r} is not answered by {where}; try it with `recallctl query`")
    cited = find_turn(history.db, hits[0].recall_id)
    return cited, quote(hits[0], subject_terms(query), _QUOTE_TOKENS)
