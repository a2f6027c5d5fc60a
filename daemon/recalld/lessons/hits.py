"""Ranks lessons among the results of a query."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress

from recallctl.types.search import Category, Guidance, Hit, HitLesson, SearchResult, Successor
from recalld.errors import UserError
from recalld.history.messages import request
from recalld.history.scope import Scope
from recalld.history.turns import Turn, cite, find_turn
from recalld.history.view import History
from recalld.language.terms import index_terms
from recalld.language.wording import subject_terms
from recalld.lessons.finders.finding import LESSON_CHARS
from recalld.lessons.store import Record, select
from recalld.search import fields
from recalld.search.excerpts import EXCERPT_CHARS, Excerpt, TermMarker, marked_words
from recalld.search.hits import make_hit
from recalld.search.query import CONFIDENT_AMONG, Query
from recalld.state.database import State, StateUnusable
from recalld.transcripts.times import format_time

# Most writes log an injection or a use, and leave this as it was.
_FINGERPRINT = """SELECT count(*), sum(touched), sum(created), sum(approved), sum(invalidated),
                         (SELECT sum(time + length(quote)) FROM lesson_sources) FROM lessons"""

MOST_LESSONS = 3
# The share of a question's terms that a lesson needs to be shown, and to lead.
_SHOWN, _LEADS = 0.6, 0.75
_CATEGORIES: dict[str, Category] = {
    "fix": "issue",
    "gotcha": "learning",
    "decision": "decision",
    "preference": "pattern",
}


class LessonLookup:
    """Approved and superseded lessons by their terms, so that a query need not open `state.db`."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._stamp: object = None
        self._fingerprint: object = None
        self._contents: tuple[list[Record], dict[str, list[int]]] = [], {}

    def holding(self, terms: Collection[str], least: float) -> list[tuple[Record, int]]:
        """Return the lessons that have at least so many of the terms, with how many."""
        found, holders = self._contents
        counts = Counter(number for term in terms for number in holders.get(term, ()))
        return [(found[number], count) for number, count in counts.items() if count >= least]

    def successor(self, undone: Record) -> Record | None:
        """Return the lesson that took its place, if what reversed it became one."""
        for record in self._contents[0]:
            if undone.invalidated_by in (record.id, *(s.recall_id for s in record.sources)):
                return record
        return None

    def refresh(self) -> bool:
        """Return whether there is anything on it."""
        if (stamp := self._state.stamp()) != self._stamp:
            with suppress(StateUnusable):  # `status` reports it, and searching goes on
                self._load()
            self._stamp = stamp
        return bool(self._contents[0])

    def _load(self) -> None:
        with self._state.read() as db:
            if (fingerprint := db.execute(_FINGERPRINT).get) == self._fingerprint:
                return
            found = select(db, "iif(invalidated, invalidated_by != '', approved)")
        holders = defaultdict(list)
        for number, record in enumerate(found):
            for term in set(index_terms(record.text).split()):
                holders[term].append(number)
        self._contents, self._fingerprint = (found, dict(holders)), fingerprint


def add_lessons(
    lookup: LessonLookup,
    history: History,
    query: Query,
    scope: Scope,
    projects: list[str] | None,
    reply: SearchResult,
) -> None:
    """A lesson joins the hit of its turn, or else becomes a hit of its own."""
    if not (query.kinds >= fields.TEXT and lookup.refresh()):
        return
    terms = subject_terms(query.text)
    hits, kept = reply.results, 0
    matching = list(_matching(lookup, terms, projects))
    for record, _ in matching:
        if record.invalidated and record.kind != "note":
            _mark_reversed(lookup, history, record, hits)
    for record, share in (match for match in matching if not match[0].invalidated):
        hit = next(iter(_saying(record, hits)), None)
        is_written = record.touched > 0
        if not hit or hit.lesson or (is_written and hit.superseded_by):
            if query.category not in (None, _CATEGORIES.get(record.kind)):
                continue
            if not (hit := _own_hit(history, record, terms, scope)):
                continue
            hits.append(hit)
        elif hit.superseded_by:
            continue
        hit.lesson = HitLesson(record.id, record.kind, history.clean(record.text))
        # Ranking has already weighed the words of a distilled lesson, with much else.
        leads = is_written and (share >= _LEADS or not reply.confident)
        _move_up(hits, hit, kept if leads else CONFIDENT_AMONG + kept)
        hit.confident = hit.confident or is_written or share >= _LEADS
        if (kept := kept + 1) == MOST_LESSONS:
            break
    if kept:
        del hits[query.limit :]
        reply.count = len(hits)
        reply.confident = any(hit.confident for hit in hits[:CONFIDENT_AMONG])


def note_hit(history: History, record: Record, terms: list[str], most: int | None) -> Hit:
    """For a lesson that cites no turn."""
    text = history.clean(record.text, most)
    return Hit(
        recall_id=record.id,
        session_id="",
        project_path=record.project,
        timestamp=format_time(record.created),
        score=1.0,
        category=_CATEGORIES.get(record.kind),
        agent="",
        machine="",
        branch=None,
        subagent=None,
        title=record.kind.capitalize(),
        purged=False,
        text=text,
        tool_call="",
        highlights=marked_words(text, TermMarker(terms)),
        superseded_by=None,
        guidance=Guidance([f"recallctl memory show {record.id}"]),
        matched_in=["text"],
        lesson=HitLesson(record.id, record.kind, text),
    )


def _matching(
    lookup: LessonLookup, terms: list[str], projects: list[str] | None
) -> Iterator[tuple[Record, float]]:
    found = lookup.holding(terms, _SHOWN * len(terms))
    if projects is not None:
        found = [(record, count) for record, count in found if record.project in projects]
    found.sort(key=lambda f: (f[0].touched > 0, f[1], f[0].pinned, f[0].created), reverse=True)
    return ((record, count / len(terms)) for record, count in found)


def _saying(record: Record, hits: list[Hit]) -> list[Hit]:
    turns = {source.turn for source in record.sources if source.turn}
    return [hit for hit in hits if hit.recall_id.partition(":")[2] in turns]


def _mark_reversed(lookup: LessonLookup, history: History, record: Record, hits: list[Hit]) -> None:
    """Search misses some reversals that the memory knows of, such as those of preferences."""
    for hit in (hit for hit in _saying(record, hits) if not hit.superseded_by):
        hit.superseded_by = _successor(lookup, history, record)
        for later in [other for other in hits if other.recall_id == record.invalidated_by]:
            _move_up(hits, later, hits.index(hit))


def _successor(lookup: LessonLookup, history: History, record: Record) -> Successor | None:
    lesson, by = lookup.successor(record), record.invalidated_by
    try:
        text = lesson.text if lesson else request(history.db, find_turn(history.db, by).id)
    except UserError:  # it is forgotten, dropped, or on another machine
        return None
    return Successor(by, format_time(record.invalidated or 0), history.clean(text, LESSON_CHARS))


def _own_hit(history: History, record: Record, terms: list[str], scope: Scope) -> Hit | None:
    if cited := citation_of(history, record):
        if not (cited := cite(history.db, [cited.id], scope).get(cited.id)):
            return None
        said = next(s.quote for s in record.sources if s.turn == cited.turn_id)
        text = history.clean(record.text if record.touched else said, EXCERPT_CHARS)
        hit = make_hit(history, cited, 1.0, Excerpt(text, ""), TermMarker(terms))
        hit.matched_in = ["text"]
    else:
        if not scope.admits_note(record.created):
            return None
        hit = note_hit(history, record, terms, EXCERPT_CHARS)
    hit.score, hit.confident = 0, False
    return hit


def citation_of(history: History, record: Record) -> Turn | None:
    for source in (source for source in record.sources if source.turn):
        try:
            cited = find_turn(history.db, source.recall_id)
        except UserError:  # it is forgotten, or on another machine
            continue
        if cited.turn_id == source.turn:
            return cited
    return None


def _move_up(hits: list[Hit], hit: Hit, place: int) -> None:
    """Scores stay in order."""
    now_at = next(number for number, other in enumerate(hits) if other is hit)
    if place < now_at:
        hit.score = hits[place].score
        hits.insert(place, hits.pop(now_at))
    elif not hit.score:
        hit.score = hits[now_at - 1].score if now_at else 1.0
