"""Builds the results of a query."""

from collections.abc import Collection

from recallctl.types.search import Hit
from recalld.history.citations import Citation, session_title
from recalld.history.view import History
from recalld.search import fields
from recalld.search.candidates import Candidate
from recalld.search.categories import category_of, cues_of
from recalld.search.results import guidance
from recalld.search.results.excerpts import EXCERPT_CHARS, Excerpt, best_window
from recalld.search.results.marking import Marker, marked_words
from recalld.transcripts.model import Entry, Kind
from recalld.transcripts.times import format_time

MAX_HIGHLIGHTS = 30


def make_hit(
    history: History,
    cited: Citation,
    score: float,
    quoted: Excerpt,
    mark: Marker,
    ranked: Candidate | None = None,
) -> Hit:
    """What ranking has read of the turn is not read again."""
    db = history.db
    cues = ranked.cues if ranked else cues_of(db, [cited.turn])[cited.turn]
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
        guidance=guidance.reading(cited.recall_id, cited.session_id),
    )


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
