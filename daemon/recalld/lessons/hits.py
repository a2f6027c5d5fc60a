"""Ranks lessons among the results of a query."""

from collections import Counter, defaultdict
from collections.abc import Collection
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
from recalld.lessons.store import StoredLesson, select
from recalld.search import fields
from recalld.search.excerpts import EXCERPT_CHARS, Excerpt, TermMarker, marked_words
from recalld.search.hits import make_hit
from recalld.search.query import CONFIDENT_AMONG, Query
from recalld.state.database import State, StateUnusable
from recalld.times import format_time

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
        self._contents: tuple[list[StoredLesson], dict[str, list[int]]] = [], {}

    def holding(self, terms: Collection[str], least: float) -> list[tuple[StoredLesson, int]]:
        """Return the lessons that have at least so many of the terms, with how many."""
        found, holders = self._contents
        counts = Counter(number for term in terms for number in holders.get(term, ()))
        return [(found[number], count) for number, count in counts.items() if count >= least]

    def successor(self, undone: StoredLesson) -> StoredLesson | None:
        """Return the lesson that took its place, if what reversed it became one."""
        for lesson in self._contents[0]:
            if undone.invalidated_by in (lesson.id, *(s.recall_id for s in lesson.sources)):
                return lesson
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
        for number, lesson in enumerate(found):
            for term in set(index_terms(lesson.text).split()):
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
    wordings = [subject_terms(text) for text in (query.text, *query.also)]
    terms = [term for wording in wordings for term in wording]
    hits, kept = reply.results, 0
    matching = _matching(lookup, wordings, projects)
    for lesson, _ in matching:
        if lesson.invalidated and lesson.kind != "note":
            _mark_superseded(lookup, history, lesson, hits)
    for lesson, share in (match for match in matching if not match[0].invalidated):
        hit = next(iter(_saying(lesson, hits)), None)
        is_written = lesson.touched > 0
        if not hit or hit.lesson or (is_written and hit.superseded_by):
            if query.category not in (None, _CATEGORIES.get(lesson.kind)):
                continue
            if not (hit := _own_hit(history, lesson, terms, scope)):
                continue
            hits.append(hit)
        elif hit.superseded_by:
            continue
        hit.lesson = HitLesson(lesson.id, lesson.kind, history.clean(lesson.text))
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


def note_hit(history: History, lesson: StoredLesson, terms: list[str], most: int | None) -> Hit:
    """For a lesson that cites no turn."""
    text = history.clean(lesson.text, most)
    return Hit(
        recall_id=lesson.id,
        session_id="",
        project_path=lesson.project,
        timestamp=format_time(lesson.created),
        score=1.0,
        category=_CATEGORIES.get(lesson.kind),
        agent="",
        machine="",
        branch=None,
        subagent=None,
        title=lesson.kind.capitalize(),
        purged=False,
        text=text,
        tool_call="",
        highlights=marked_words(text, TermMarker(terms)),
        superseded_by=None,
        guidance=Guidance([f"recallctl memory show {lesson.id}"]),
        matched_in=["text"],
        lesson=HitLesson(lesson.id, lesson.kind, text),
    )


def _matching(
    lookup: LessonLookup, wordings: list[list[str]], projects: list[str] | None
) -> list[tuple[StoredLesson, float]]:
    """Return each lesson once, with its share of the wording that it matches best."""
    found = [
        (lesson, count / len(terms))
        for terms in wordings
        for lesson, count in lookup.holding(terms, _SHOWN * len(terms))
        if projects is None or lesson.project in projects
    ]
    found.sort(key=lambda f: (f[0].touched > 0, f[1], f[0].pinned, f[0].created), reverse=True)
    best: dict[str, tuple[StoredLesson, float]] = {}
    for lesson, share in found:
        best.setdefault(lesson.id, (lesson, share))
    return list(best.values())


def _saying(lesson: StoredLesson, hits: list[Hit]) -> list[Hit]:
    turns = {source.turn for source in lesson.sources if source.turn}
    return [hit for hit in hits if hit.recall_id.partition(":")[2] in turns]


def _mark_superseded(
    lookup: LessonLookup, history: History, lesson: StoredLesson, hits: list[Hit]
) -> None:
    """Search misses some reversals that the memory knows of, such as those of preferences."""
    for hit in (hit for hit in _saying(lesson, hits) if not hit.superseded_by):
        hit.superseded_by = _successor(lookup, history, lesson)
        for later in [other for other in hits if other.recall_id == lesson.invalidated_by]:
            _move_up(hits, later, hits.index(hit))


def _successor(lookup: LessonLookup, history: History, lesson: StoredLesson) -> Successor | None:
    later, by = lookup.successor(lesson), lesson.invalidated_by
    try:
        text = later.text if later else request(history.db, find_turn(history.db, by).id)
    except UserError:  # it is forgotten, dropped, or on another machine
        return None
    return Successor(by, format_time(lesson.invalidated or 0), history.clean(text, LESSON_CHARS))


def _own_hit(history: History, lesson: StoredLesson, terms: list[str], scope: Scope) -> Hit | None:
    if cited := citation_of(history, lesson):
        if not (cited := cite(history.db, [cited.id], scope).get(cited.id)):
            return None
        said = next(s.quote for s in lesson.sources if s.turn == cited.turn_id)
        text = history.clean(lesson.text if lesson.touched else said, EXCERPT_CHARS)
        hit = make_hit(history, cited, 1.0, Excerpt(text, ""), TermMarker(terms))
        hit.matched_in = ["text"]
    else:
        if not scope.admits_note(lesson.created):
            return None
        hit = note_hit(history, lesson, terms, EXCERPT_CHARS)
    hit.score, hit.confident = 0, False
    return hit


def citation_of(history: History, lesson: StoredLesson) -> Turn | None:
    for source in (source for source in lesson.sources if source.turn):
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
