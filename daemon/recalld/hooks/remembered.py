"""The lessons, notes and modules that a hook may tell, and those that it must not."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property

from recallctl.protocol.text import plural
from recallctl.types.memory import ORIGINS
from recalld.hooks.hook import Entry, Hook, quoted
from recalld.hooks.loaded import Loaded
from recalld.hooks.ranking import Match, project_cards, rank
from recalld.lessons.finders.finding import IN_DOUBT
from recalld.lessons.silencing import silenced
from recalld.lessons.store import (
    StoredLesson,
    doubted_turns,
    dropped_by_a_person,
    invalidated_turns,
    lessons_of,
)
from recalld.search.excerpts import TermMarker
from recalld.state.database import StateUnusable
from recalld.times import DAY_MS, now

_CANDIDATES = 8


class Remembered:
    """One reading of `state.db`. If that cannot be used, nothing is remembered."""

    def __init__(self, hook: Hook) -> None:
        self._hook = hook
        self.lessons: dict[str, StoredLesson] = {}
        self.unquotable: set[str] = set()  # the turns of lessons that are invalidated or in doubt
        self._barred: set[str] = set()
        with suppress(StateUnusable), hook.state.read() as db:
            self.lessons = {lesson.id: lesson for lesson in lessons_of(db, hook.project.paths)}
            self.unquotable = invalidated_turns(db) | doubted_turns(db, IN_DOUBT)
            self._barred = silenced(db) | dropped_by_a_person(db)
        self._barred |= {id for id, r in self.lessons.items() if r.invalidated and not r.is_retired}

    def is_barred(self, *items: str) -> bool:
        return not self._barred.isdisjoint(items)

    def is_news(self, lesson: StoredLesson) -> bool:
        """Tell whether it may be told, and the agent does not have it already."""
        is_known = lesson.id in self._hook.shown or self._loaded.holds(lesson)
        return lesson.status == "approved" and not (is_known or self.is_barred(lesson.id))

    def entry(self, lesson: StoredLesson, why: str, text: str = "") -> Entry:
        how = "saved" if lesson.touched else ORIGINS[lesson.origin]
        facts = f"{lesson.kind}, {age(lesson.last_said)}, {how}, {lesson.id}"
        source = next((s.session for s in lesson.sources if lesson.kind != "note"), "")
        said = quoted(self._hook.history.clean(text or lesson.text))
        return Entry(lesson.id, source, why, f"[{facts}] {said}")

    def matches(
        self, text: str, terms: list[str], is_about: Callable[[Match], bool]
    ) -> list[Match]:
        hook = self._hook
        with suppress(StateUnusable), hook.state.read() as db:
            cards = project_cards(db, hook.state, hook.event.folder, list(self.lessons.values()))
            return [match for match in rank(cards, text, terms) if is_about(match)]
        return []

    def entries(self, text: str, matches: list[Match]) -> Iterator[Entry]:
        for card, _, _, shared, is_named, _ in matches[:_CANDIDATES]:
            why = "the prompt names its file" if is_named else reason(text, shared)
            if lesson := self.lessons.get(card.id):
                yield from [self.entry(lesson, why)] if self.is_news(lesson) else []
            elif card.id not in self._hook.shown and not self.is_barred(card.id):
                said = self._hook.history.clean(f"[module {card.id}] {quoted(card.text)}")
                yield Entry(card.id, "", why, said)

    @cached_property
    def _loaded(self) -> Loaded:
        return Loaded(self._hook.event.folder, self._hook.project.path, self._hook.event.agent)


def reason(text: str, shared: set[str]) -> str:
    spelt = {word.lower(): None for _, word in TermMarker(shared)(text)}
    return f"shares with the prompt: {', '.join((list(spelt) or sorted(shared))[:10])}"


def age(time: int) -> str:
    days = max(0, now() - time) // DAY_MS
    if days >= 60:
        return f"{days // 30} months ago"
    return f"{plural(days, 'day')} ago" if days else "today"
