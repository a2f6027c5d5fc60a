"""What the project's memory has on a prompt or an error: lessons, notes and modules."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

import apsw

from recallctl.protocol.text import plural
from recalld.hooks.hook import Entry, Hook, quoted
from recalld.hooks.ranking import Match, project_cards, rank
from recalld.lessons.finders.finding import IN_DOUBT
from recalld.lessons.store import StoredLesson, doubted_turns, invalidated_turns, lessons_of
from recalld.search.excerpts import TermMarker
from recalld.state.database import StateUnusable
from recalld.times import DAY_MS, now

_CANDIDATES = 8


class Remembered(NamedTuple):
    entries: list[Entry]
    told: set[str]  # the turns that these lessons come from
    unquotable: set[str]  # the turns of lessons that are invalidated or in doubt


def remembered(
    hook: Hook, text: str, terms: list[str], is_about: Callable[[Match], bool]
) -> Remembered:
    with suppress(StateUnusable), hook.state.read() as db:
        lessons = {lesson.id: lesson for lesson in lessons_of(db, hook.project.paths)}
        cards = project_cards(db, hook.state, hook.event.folder, list(lessons.values()))
        matches = [match for match in rank(cards, text, terms) if is_about(match)]
        told = [lessons[match.card.id] for match in matches if match.card.id in lessons]
        turns = {s.turn for lesson in told if lesson.kind != "note" for s in lesson.sources}
        entries = list(_entries(hook, text, matches, lessons))
        return Remembered(entries, turns, unquotable_turns(db))
    return Remembered([], set(), set())


def unquotable_turns(db: apsw.Connection) -> set[str]:
    return invalidated_turns(db) | doubted_turns(db, IN_DOUBT)


def reason(text: str, shared: set[str]) -> str:
    spelt = {word.lower(): None for _, word in TermMarker(shared)(text)}
    return f"shares with the prompt: {', '.join(list(spelt)[:10])}"


def age(time: int) -> str:
    days = max(0, now() - time) // DAY_MS
    if days >= 60:
        return f"{days // 30} months ago"
    return f"{plural(days, 'day')} ago" if days else "today"


def _entries(
    hook: Hook, text: str, matches: list[Match], lessons: dict[str, StoredLesson]
) -> Iterator[Entry]:
    clean = hook.history.clean
    new = [match for match in matches if match.card.id not in hook.shown]
    for card, _, _, shared, is_named in new[:_CANDIDATES]:
        why = "the prompt names its file" if is_named else reason(text, shared)
        if lesson := lessons.get(card.id):
            how = "saved" if lesson.touched else "distilled"
            facts = f"{lesson.kind}, {age(lesson.last_said)}, {how}, {lesson.id}"
            source = next((s.session for s in lesson.sources if lesson.kind != "note"), "")
            yield Entry(lesson.id, source, why, f"[{facts}] {quoted(clean(lesson.text))}")
        else:
            yield Entry(card.id, "", why, clean(f"[module {card.id}] {quoted(card.text)}"))
