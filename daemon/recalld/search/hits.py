"""Builds the results of a query, with the commands to try next and the parts of each score."""

import shlex
from collections.abc import Collection
from datetime import datetime, tzinfo

from recallctl.types.search import Explanation, Guidance, Hit, Successor
from recalld.history.scope import Scope
from recalld.history.sessions import session_title
from recalld.history.turns import Turn, cite
from recalld.history.view import History
from recalld.language.questions import Question
from recalld.search import fields
from recalld.search.candidates import Candidate, Inquiry
from recalld.search.confidence import confidence
from recalld.search.excerpts import EXCERPT_CHARS, Excerpt, Marker, best_window, marked_words
from recalld.search.matching import category_of, cues_of
from recalld.search.signals import SIGNALS
from recalld.search.superseding import Supersession
from recalld.times import format_time
from recalld.transcripts.model import Entry, Kind

MAX_HIGHLIGHTS = 30

MAX_REPEATED_CHARS = 300


def make_hit(
    history: History,
    cited: Turn,
    score: float,
    quoted: Excerpt,
    mark: Marker,
    ranked: Candidate | None = None,
) -> Hit:
    """What ranking has read of the turn is not read again."""
    db = history.db
    cues = ranked.cues if ranked else cues_of(db, [cited.id])[cited.id]
    title = ranked.title if ranked and ranked.session == cited.session else None
    return Hit(
        recall_id=cited.recall_id,
        session_id=cited.session_id,
        project_path=cited.project,
        timestamp=format_time(cited.started),
        score=round(score, 4),
        category=category_of(cues),
        agent=cited.agent,
        machine=cited.machine,
        other_machine=cited.machine != history.archive.machine,
        branch=cited.branch or None,
        subagent=cited.subagent or None,
        title=title or session_title(db, cited.session),
        purged=bool(cited.purged),
        text=quoted.text,
        tool_call=quoted.tool_call,
        highlights=marked_words("\n".join(quoted), mark)[:MAX_HIGHLIGHTS],
        superseded_by=None,
        guidance=_reading_steps(cited.recall_id, cited.session_id),
    )


def successor(history: History, supersession: Supersession | None) -> Successor | None:
    if not supersession:
        return None
    later = cite(history.db, [supersession.by.turn], Scope())[supersession.by.turn]
    return Successor(later.recall_id, format_time(later.started), supersession.text)


def whole(entries: list[Entry]) -> Excerpt:
    calls = (
        f"{entry.call.subject}\n{entry.text}"
        if entry.call and entry.kind is Kind.EDIT
        else entry.text
        for entry in entries
        if entry.kind in fields.TOOL
    )
    return Excerpt(_all_of(entries, fields.TEXT), "\n\n".join(calls))


def add_bulk(hit: Hit, entries: list[Entry], kinds: Collection[Kind], mark: Marker | None) -> None:
    """Add results or thinking to a hit: an excerpt, or with no `mark` all of it."""

    def quote(kind: Kind) -> str:
        everything = _all_of(entries, [kind])
        if not mark:
            return everything
        texts = (entry.text for entry in entries if entry.kind is kind)
        return best_window(texts, EXCERPT_CHARS, mark) or everything[-EXCERPT_CHARS:]

    if Kind.RESULT in kinds:
        hit.tool_result = quote(Kind.RESULT)
    if Kind.THINKING in kinds:
        hit.thinking = quote(Kind.THINKING)
    if mark:
        marked = marked_words(f"{hit.tool_result or ''}\n{hit.thinking or ''}", mark)
        hit.highlights = [*dict.fromkeys(hit.highlights + marked)][:MAX_HIGHLIGHTS]


def _all_of(entries: list[Entry], kinds: Collection[Kind]) -> str:
    return "\n\n".join(entry.text for entry in entries if entry.kind in kinds and entry.text)


def _reading_steps(recall_id: str, session_id: str) -> Guidance:
    return Guidance([_whole_turn(recall_id), f"recallctl show {shlex.quote(session_id)}"])


def add_next_steps(hit: Hit, text: str, scope_name: str, searched_results: bool) -> None:
    """Add what follows from this hit: its successor, its output, or a wider search."""
    steps = hit.guidance.if_this_isnt_it
    if hit.superseded_by:
        steps.insert(0, _whole_turn(hit.superseded_by.recall_id))
    if hit.category == "issue":
        steps.append(f"{_whole_turn(hit.recall_id)} --include-tool-result")
    if not hit.confident and len(text) <= MAX_REPEATED_CHARS:
        again = f"-- {shlex.quote(' '.join(text.split()))}"
        if scope_name != "all":
            steps.append(f"recallctl query --sessions all {again}")
        if not searched_results:
            steps.append(f"recallctl query --sessions {scope_name} --in result,thinking {again}")


def _whole_turn(recall_id: str) -> str:
    return f"recallctl query --id {shlex.quote(recall_id)}"


def explain(inquiry: Inquiry, found: Candidate) -> Explanation:
    terms = list(zip(inquiry.matches.terms, found.frequencies, strict=True))
    parts = {name: weight * found.measures[name] for name, weight, _ in SIGNALS}
    return Explanation(
        signals={name: round(points, 2) for name, points in parts.items() if points},
        terms={term.text: round(term.weight, 2) for term, count in terms if count},
        missing=[
            t.text for t, count in terms if not count and t.text not in inquiry.question.joined
        ],
        intent=inquiry.question.intent,
        age_days=round(found.age, 1),
        confidence=round(confidence(inquiry, found), 2),
    )


def notes_on(question: Question, zone: tzinfo | None) -> list[str]:
    notes = [f'Read "{typed}" as "{meant}".' for typed, meant in question.corrections.items()]
    if question.period:
        start, end = question.period
        first, last = (datetime.fromtimestamp(at / 1000, zone).date() for at in (start, end - 1))
        days = first if first == last else f"{first} to {last}"
        how = "listed" if question.is_only_a_time else "favoured; --since and --until filter"
        notes.append(f"Turns from {days} are {how}.")
    return notes
