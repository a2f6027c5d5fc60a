"""Answers a query: ranked, exact, as a list of titles, or by id."""

import json
from dataclasses import dataclass, replace
from datetime import UTC, datetime, tzinfo
from heapq import merge

from recallctl.types.search import Category, Hit, SearchResult, TitleRow, Titles
from recalld.errors import BadRequest
from recalld.history.deadline import check_deadline
from recalld.history.documents import document_text, find_document
from recalld.history.scope import TOMORROW, Scope
from recalld.history.secrets import turns_holding
from recalld.history.turns import Turn, cite, find_turn
from recalld.history.view import History
from recalld.index.passages import BULK_KINDS
from recalld.index.text import printable
from recalld.language.questions import question_terms
from recalld.search import fields
from recalld.search.candidates import Candidate, inquire
from recalld.search.confidence import answers_among
from recalld.search.documents import add_documents, document_hit, literal_documents
from recalld.search.excerpts import (
    EXCERPT_CHARS,
    LiteralMarker,
    Marker,
    TermMarker,
    literal_excerpt,
    ranked_excerpt,
)
from recalld.search.hits import (
    add_bulk,
    add_next_steps,
    explain,
    make_hit,
    notes_on,
    successor,
    whole,
)
from recalld.search.matching import turns_in_category, turns_with_terms, turns_with_text
from recalld.search.ranking import rank
from recalld.search.semantic.space import SemanticQuery
from recalld.search.sequels import add_sequels
from recalld.search.signals import Recency
from recalld.search.superseding import HITS_EXAMINED, supersession_of
from recalld.times import format_time
from recalld.transcripts.model import Kind

CONFIDENT_AMONG = 3
FAIR_SHARE = 0.6
BRIEF_CHARS = (1200, 800, 500, 250)  # for each hit in turn; the answer is mostly in the first
HELD_AND_MASKED = "That value is held, and masked as a secret. `recallctl secrets` says where."


@dataclass(frozen=True)
class Query:
    text: str
    kinds: frozenset[Kind] = fields.DEFAULT
    exact: bool = False
    limit: int = 10
    recency: Recency = "default"
    include: frozenset[Kind] = frozenset()  # results or thinking, to add to each hit
    category: Category | None = None
    explain: bool = False
    zone: tzinfo | None = None  # for the time words in the text
    also: tuple[str, ...] = ()  # the same question in other words
    brief: bool = False
    documents: bool = False  # search the agent's memory files and plans too
    secrets: tuple[bytes, ...] = ()  # the digests of the masked secrets in the text

    @property
    def wants_documents(self) -> bool:
        return self.documents and self.kinds >= fields.TEXT and not self.category


def search(
    history: History,
    query: Query,
    scope: Scope,
    pending: int,
    semantic: SemanticQuery | None = None,
) -> SearchResult:
    if not query.text.strip():
        raise BadRequest("give some text to search for, or list turns with --show titles")
    sessions = scope.session_count(history.db)
    reply = SearchResult(sessions, 0, scope.name, False, pending, [], scope.notes_for(sessions))
    if query.exact:
        _search_exactly(history, query, scope, reply)
    else:
        _search_ranked(history, query, scope, semantic, reply)
    reply.count = len(reply.results)
    if query.secrets:
        reply.masked, reply.notes = True, [*reply.notes, HELD_AND_MASKED]
    return reply


def notes_on_other_projects(history: History, query: Query, scope: Scope) -> list[str]:
    """Say that an answer lies beyond the project in scope, and nothing of what it is."""
    if scope.name != "project":
        return []
    brief = replace(query, limit=CONFIDENT_AMONG, include=frozenset(), explain=False)
    hits = search(history, brief, scope.everywhere(), 0).results
    if all(_is_in_scope(history, hit, scope) for hit in hits if hit.confident):
        return []
    return ["Other projects have hits. Try --sessions all."]


def _is_in_scope(history: History, hit: Hit, scope: Scope) -> bool:
    if not hit.session_id:
        return hit.project_path in (scope.projects(history.db) or ())
    return bool(cite(history.db, [find_turn(history.db, hit.recall_id).id], scope))


def list_titles(history: History, query: Query, scope: Scope, pending: int) -> Titles:
    total, newest = _unranked(history, query, scope)
    rows = [TitleRow(turn.recall_id, turn.name, format_time(turn.started)) for turn in newest]
    sessions = scope.session_count(history.db)
    return Titles(sessions, len(rows), total, scope.name, pending, rows, scope.notes_for(sessions))


def fetch_turn(history: History, id: str, include: frozenset[Kind], pending: int) -> SearchResult:
    if document := find_document(history.db, id):
        hit = document_hit(history, document, document_text(history.db, document), lambda text: [])
        return SearchResult(0, 1, "all", True, pending, [hit], [])
    cited = find_turn(history.db, id)
    entries = history.entries([cited.id])[cited.id]
    hit = make_hit(history, cited, 1.0, whole(entries), lambda text: [])
    hit.superseded_by = successor(history, supersession_of(history, cited.id))
    add_sequels(history, [hit])
    add_bulk(hit, entries, include, None)
    return SearchResult(1, 1, "all", True, pending, [hit], [])


def _search_ranked(
    history: History,
    query: Query,
    scope: Scope,
    semantic: SemanticQuery | None,
    reply: SearchResult,
) -> None:
    now = datetime.now(UTC).astimezone(query.zone)
    eligible = _eligible(history, query, scope)
    inquiry = inquire(history, query.text, query.kinds, scope, eligible, now, query.also)
    if query.kinds >= fields.TEXT and inquiry.question.words:  # only prose is embedded
        inquiry.semantic = semantic
    shown, supersessions = rank(inquiry, query.recency, query.limit)
    citations = cite(history.db, (found.turn for found in shown), scope)
    mark = TermMarker(inquiry.question.terms)
    answers = answers_among(inquiry, shown, supersessions)
    for place, found in enumerate(shown):
        check_deadline()
        quoted = ranked_excerpt(inquiry, found, mark, _room(query, place))
        hit = make_hit(history, citations[found.turn], found.score, quoted, mark, found)
        hit.confident, hit.matched_in = found.turn in answers, _matched_in(found)
        hit.superseded_by = successor(history, supersessions.get(found.turn))
        if query.explain:
            hit.explain = explain(inquiry, found)
        add_next_steps(hit, inquiry.question.text, scope.name, Kind.RESULT in query.kinds)
        reply.results.append(_with_bulk(history, hit, found.turn, query, mark))
    if query.wants_documents:
        add_documents(inquiry, scope, reply.results, query.limit, mark, _room(query, 1))
    reply.confident = any(hit.confident for hit in reply.results[:CONFIDENT_AMONG])
    reply.notes = [*reply.notes, *notes_on(inquiry.question, query.zone)]


def _eligible(history: History, query: Query, scope: Scope) -> list[int] | None:
    """Return the turns in scope and of the category asked for, or None for all."""
    turns = scope.turn_ids(history.db)
    return turns_in_category(history.db, query.category, turns) if query.category else turns


def _matched_in(found: Candidate) -> list[str]:
    best = max((match.share for match in found.matched), default=0)
    kinds = [Kind(match.kind) for match in found.matched if match.share >= FAIR_SHARE * best]
    return fields.names_of(kinds or [Kind.REPLY])  # else it was found by meaning or by name


def _search_exactly(history: History, query: Query, scope: Scope, reply: SearchResult) -> None:
    reply.total_matched, newest = _unranked(history, query, scope)
    mark = LiteralMarker(history.clean(query.text) if query.secrets else _literal(query))
    for place, cited in enumerate(newest):
        check_deadline()
        quoted = literal_excerpt(history, cited.id, query.kinds, mark, _room(query, place))
        hit = make_hit(history, cited, 1.0, quoted, mark)
        if len(reply.results) < HITS_EXAMINED:
            hit.superseded_by = successor(history, supersession_of(history, cited.id))
        reply.results.append(_with_bulk(history, hit, cited.id, query, mark))
    if query.wants_documents:
        held = literal_documents(history, _literal(query), scope, mark, _room(query, 1))
        reply.total_matched += len(held)
        reply.results = list(merge(reply.results, held, key=_time, reverse=True))[: query.limit]
    reply.confident = bool(reply.results)
    if query.also:
        reply.notes = [*reply.notes, "An exact search leaves the other wordings out."]


def _time(hit: Hit) -> str:
    return hit.timestamp


def _room(query: Query, place: int) -> int:
    return BRIEF_CHARS[min(place, len(BRIEF_CHARS) - 1)] if query.brief else EXCERPT_CHARS


def _unranked(history: History, query: Query, scope: Scope) -> tuple[int, list[Turn]]:
    """Return how many turns match, and the newest of them."""
    db, turns = history.db, _eligible(history, query, scope)
    if query.text.strip():
        if query.exact:
            matching = turns_with_text(history, _literal(query), query.kinds, turns)
            matching |= turns_holding(db, query.secrets)
        else:
            wordings = map(printable, [query.text, *query.also])
            terms = {term for wording in wordings for term in question_terms(wording)}
            matching = turns_with_terms(history, terms, query.kinds)
        turns = list(matching if turns is None else matching.intersection(turns))
    rows = list(
        db.execute(
            f"""SELECT id, count(*) OVER () FROM turns
           WHERE ?1 IS NULL OR id IN (SELECT value FROM json_each(?1))
           ORDER BY started > {TOMORROW}, started DESC, uuid LIMIT ?2""",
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
