"""Everything in a project's memory that may be recalled."""

from collections.abc import Collection

import apsw

from recalld.memory.lessons.ageing import strength
from recalld.memory.lessons.store import Record, records
from recalld.memory.lessons.uses import use_times
from recalld.memory.ranking import Card
from recalld.memory.state import now


def project_cards(db: apsw.Connection, projects: Collection[str]) -> list[Card]:
    used, time = use_times(db, projects), now()

    def standing(record: Record) -> float:
        return float("inf") if record.pinned else strength(record, used[record.id], time)

    return [
        Card(record.id, record.kind, record.text, record.files, confidence=standing(record))
        for record in records(db, projects)
        if record.status == "approved"
    ]
