"""Judges whose words a lesson holds, for those that distilling does not judge: an agent's notes,
and what an earlier release stored.
"""

from collections.abc import Iterable

from msgspec.structs import replace

from recalld.history.borrowing import Surroundings
from recalld.history.projects import Project
from recalld.history.sessions import sessions_ending_in
from recalld.history.turns import find_turn, turns_at
from recalld.history.view import History
from recalld.language.wording import sentences
from recalld.lessons.distilling import distil_turn
from recalld.lessons.finders.finding import APPROVED, IN_DOUBT
from recalld.lessons.hits import citation_of
from recalld.lessons.store import Cited, StoredLesson

_SENTENCES_JUDGED = 40
_EVER = 1 << 62


def is_borrowed(history: History, text: str, turns: Iterable[int]) -> bool:
    """Tell whether a note that an agent wrote in these turns may hold a stranger's words."""
    places = [Surroundings(history, turn) for turn in set(turns)]
    said = sentences(text, with_code=True)
    said = [s for s in said if not any(place.user_said(s) for place in places)]
    is_long = bool(places) and len(said) > _SENTENCES_JUDGED
    return is_long or any(place.may_have_lent(s) for place in places for s in said)


def turns_behind(history: History, project: Project, sources: list[Cited]) -> list[int]:
    """Return where a new note comes from. A client that names no session is in the newest."""
    db = history.db
    writing = [turn for s in sources if not s.turn for turn in turns_at(db, s.session, _EVER)]
    for session in [] if writing else sessions_ending_in(db, project.folders, 1):
        writing = turns_at(db, session.session_id, _EVER)
    return [*writing, *(find_turn(db, s.recall_id).id for s in sources if s.turn)]


def rechecked(history: History, lesson: StoredLesson, was_approved: bool) -> StoredLesson:
    """A lesson gets its standing back if today's rules find it in its author's own words."""
    if lesson.touched:
        written = (source for source in lesson.sources if not source.turn)
        turns = [turn for s in written for turn in turns_at(history.db, s.session, s.time)]
        is_sound = not is_borrowed(history, lesson.text, turns)
        return lesson if is_sound else replace(lesson, approved=False, confidence=IN_DOUBT)
    found = [new for source in lesson.sources if (new := _found_again(history, lesson, source))]
    if not found:
        return replace(lesson, confidence=IN_DOUBT)
    if len(found) == len(lesson.sources):
        return replace(lesson, approved=was_approved)
    best = max(found, key=lambda new: new.confidence)
    is_approved = was_approved and best.confidence >= APPROVED
    return replace(lesson, text=best.text, confidence=best.confidence, approved=is_approved)


def _found_again(history: History, lesson: StoredLesson, source: Cited) -> StoredLesson | None:
    cited, quote = citation_of(history, replace(lesson, sources=[source])), source.quote
    for new in distil_turn(history, cited).lessons if cited else []:
        if new.confidence > IN_DOUBT and history.clean(quote) in (s.quote for s in new.sources):
            return new
    return None
