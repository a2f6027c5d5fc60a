"""Answers a query: ranked, exact, as a list of titles, or by id."""

import json
from dataclasses import dataclass

from recallctl.types.search import Hit, SearchResult, TitleRow, Titles
from recalld.errors import BadRequest
from recalld.index.passages import BULK_KINDS
from recalld.index.text import printable
from recalld.search import fields
from recalld.search.citations import Citation, cite, find_turn
from recalld.search.excerpts import excerpt, literal_excerpt
from recalld.search.history import History
from recalld.search.hits import add_bulk, make_hit, whole
from recalld.search.marking import LiteralMarker, Marker, TermMarker
from recalld.search.matching import turns_with_terms, turns_with_text
from recalld.search.question import question_terms
from recalld.search.ranking import CONFIDENT_COVERAGE, Recency, rank
from recalld.search.scope import Scope
from recalld.transcripts.model import Kind
from recalld.transcripts.times import format_time


@dataclass(frozen=True)
class Query:
    text: str
    kinds: frozenset[Kind] = fields.DEFAULT
    exact: bool = False
    limit: int = 10
    recency: Recency = "default"
    include: frozenset[Kind] = frozenset()  # results or thinking, to add to each hit


def search(history: History, query: Query, scope: Scope, pending: int) -> SearchResult:
    if not query.text.strip():
        raise BadRequest("give some text to search for, or list turns with --show titles")
    reply = SearchResult(
        scope.session_count(history.db), 0, scope.name, False, pending, [], scope.notes
    )
    if query.exact:
        _search_exactly(history, query, scope, reply)
    else:
        _search_ranked(history, query, scope, reply)
    reply.count = len(reply.results)
    return reply


def list_titles(history: History, query: Query, scope: Scope, pending: int) -> Titles:
    total, newest = _unranked(history, query, scope)
    rows = [TitleRow(turn.recall_id, turn.name, format_time(turn.started)) for turn in newest]
    sessions = scope.session_count(history.db)
    return Titles(sessions, len(rows), total, scope.name, pending, rows, scope.notes)


def fetch_turn(history: History, id: str, include: frozenset[Kind], pending: int) -> SearchResult:
    cited = find_turn(history.db, id)
    entries = history.entries([cited.turn])[cited.turn]
    hit = make_hit(history, cited, 1.0, whole(entries), lambda text: [])
    add_bulk(hit, entries, include, None)
    return SearchResult(1, 1, "all", True, pending, [hit], [])


def _search_ranked(history: History, query: Query, scope: Scope, reply: SearchResult) -> None:
    db, terms = history.db, question_terms(printable(query.text))
    ranked = rank(db, terms, query.kinds, scope.turn_ids(db), query.recency, query.limit)
    citations, mark = cite(db, (found.turn for found in ranked), scope), TermMarker(terms)
    for found in ranked:
        quoted = excerpt(history, found.turn, found.passages, mark)
        hit = make_hit(history, citations[found.turn], found.score, quoted, mark)
        reply.results.append(_with_bulk(history, hit, found.turn, query, mark))
    reply.confident = any(found.coverage >= CONFIDENT_COVERAGE for found in ranked[:3])


def _search_exactly(history: History, query: Query, scope: Scope, reply: SearchResult) -> None:
    reply.total_matched, newest = _unranked(history, query, scope)
    mark = LiteralMarker(_literal(query))
    for cited in newest:
        quoted = literal_excerpt(history, cited.turn, query.kinds, mark)
        hit = make_hit(history, cited, 1.0, quoted, mark)
        reply.results.append(_with_bulk(history, hit, cited.turn, query, mark))
    reply.confident = bool(newest)


def _unranked(history: History, query: Query, scope: Scope) -> tuple[int, list[Citation]]:
    """Return how many turns match, and the newest of them."""
    db, turns = history.db, scope.turn_ids(history.db)
    if query.text.strip():
        if query.exact:
            matching = turns_with_text(history, _literal(query), query.kinds, turns)
        else:
            matching = turns_with_terms(history, question_terms(printable(query.text)), query.kinds)
        turns = list(matching if turns is None else matching.intersection(turns))
    rows = list(
        db.execute(
            """SELECT id, count(*) OVER () FROM turns
           WHERE ?1 IS NULL OR id IN (SELECT value FROM json_each(?1))
           ORDER BY started DESC, uuid LIMIT ?2""",
            (None if turns is None else json.dumps(turns), query.limit),
        )
    )
    citations = cite(db, (id for id, _ in rows), scope)
    return rows[0][1] if rows else 0, [citations[id] for id, _ in rows]


def _literal(query: Query) -> str:
    """Stored text has no control characters, so one pasted with them is still found."""
    return printable(query.text) or query.text


def _with_bulk(history: History, hit: Hit, turn: int, query: Query, mark: Marker) -> Hit:
    # What was searched is shown: otherwise a hit would not say why it is one.
    if kinds := query.include | (query.kinds & BULK_KINDS):
        add_bulk(hit, history.entries([turn])[turn], kinds, mark)
    return hit
