"""Turns stored lessons into replies."""

from collections.abc import Collection

import apsw

from recallctl.types.memory import Lesson, LessonStatus, Source
from recalld.clock import now
from recalld.index.text import Cleaner
from recalld.lessons.ageing import strength, use_times
from recalld.lessons.store import Record, records
from recalld.transcripts.times import format_time


def list_lessons(
    db: apsw.Connection,
    clean: Cleaner,
    projects: Collection[str] | None,
    status: LessonStatus | None = None,
    limit: int | None = None,
) -> list[Lesson]:
    """Return the lessons of these projects, or of all, newest first."""
    wanted = [record for record in records(db, projects) if status in (None, record.status)]
    return describe(db, clean, wanted[:limit])


def describe(db: apsw.Connection, clean: Cleaner, found: list[Record]) -> list[Lesson]:
    """Texts are masked again, for the patterns that were added since they were stored."""
    used, time = use_times(db, {record.project for record in found}), now()
    return [
        Lesson(
            id=record.id,
            kind=record.kind,
            text=clean(record.text),
            project_path=record.project,
            timestamp=format_time(record.created),
            status=record.status,
            confidence=round(record.confidence, 2),
            pinned=record.pinned,
            strength=round(strength(record, used[record.id], time), 3),
            uses=len(used[record.id]),
            files=[clean(path) for path in record.files],
            sources=[
                Source(s.recall_id, format_time(s.time), clean(s.quote), clean(s.query))
                for s in record.sources
            ],
            invalidated_at=format_time(record.invalidated) if record.invalidated else None,
            invalidated_by=record.invalidated_by or None,
        )
        for record in found
    ]
