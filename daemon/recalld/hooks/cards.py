"""Everything in a project's memory that may be recalled."""

import apsw

from recalld.clock import now
from recalld.codemap.store import find_map
from recalld.hooks.ranking import Card
from recalld.lessons.ageing import strength
from recalld.lessons.store import Record
from recalld.lessons.uses import use_times
from recalld.state.database import State


def project_cards(
    db: apsw.Connection, state: State, directory: str, lessons: list[Record]
) -> list[Card]:
    """A module takes the confidence of its best lesson, and a lesson its modules' importance."""
    used, time = use_times(db, {record.project for record in lessons}), now()
    mapped = find_map(state, directory)
    modules = {
        m.path: Card(m.path, "module", m.summary, (m.path,), m.importance, also=" ".join(m.names))
        for m in (mapped.modules if mapped else [])
    }
    cards = []
    for record in (record for record in lessons if record.status == "approved"):
        standing = float("inf") if record.pinned else strength(record, used[record.id], time)
        edited = [modules[path] for path in record.files if path in modules]
        importance = max((module.importance for module in edited), default=0)
        cards.append(Card(record.id, record.kind, record.text, record.files, importance, standing))
        for module in edited:
            modules[module.id] = module._replace(confidence=max(module.confidence, standing))
    return [*cards, *modules.values()]
