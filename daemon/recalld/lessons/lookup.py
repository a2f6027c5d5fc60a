"""Approved and reversed lessons by their terms, so that a query need not open `state.db`."""

from collections import Counter, defaultdict
from collections.abc import Collection
from contextlib import suppress

from recalld.language.terms import index_terms
from recalld.lessons.store import Record, select
from recalld.state.database import State, StateUnusable

# Most writes log an injection or a use, and leave this as it was.
_FINGERPRINT = """SELECT count(*), sum(touched), sum(created), sum(approved), sum(invalidated),
                         (SELECT sum(time + length(quote)) FROM lesson_sources) FROM lessons"""


class LessonLookup:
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
