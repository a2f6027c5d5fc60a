"""Turns stored lessons into replies."""

from collections.abc import Collection

import apsw

from recallctl.types.memory import Lesson, LessonStatus, Source
from recalld.index.text import Cleaner
from recalld.lessons.ageing import strength, use_times
from recalld.lessons.store import StoredLesson, lessons_of
from recalld.times import format_time, now


def list_lessons(
    db: apsw.Connection,
    clean: Cleaner,
    projects: Collection[str] | None,
    status: LessonStatus | None = None,
    limit: int | None = None,
) -> list[Lesson]:
    """Return the lessons of these projects, or of all, newest first."""
    wanted = [lesson for lesson in lessons_of(db, projects) if status in (None, lesson.status)]
    return describe(db, clean, wanted[:limit])


def describe(db: apsw.Connection, clean: Cleaner, found: list[StoredLesson]) -> list[Lesson]:
    """Texts are masked again, for the patterns that were added since they were stored."""
    used, time = use_times(db, {lesson.project for lesson in found}), now()
    return [
        Lesson(
            id=lesson.id,
            kind=lesson.kind,
            text=clean(lesson.text),
            project_path=lesson.project,
            timestamp=format_time(lesson.created),
            status=lesson.status,
            confidence=round(lesson.confidence, 2),
            pinned=lesson.pinned,
            strength=round(strength(lesson, used[lesson.id], time), 3),
            uses=len(used[lesson.id]),
            files=[clean(path) for path in lesson.files],
            sources=[
                Source(s.recall_id, format_time(s.time), clean(s.quote), clean(s.query))
                for s in lesson.sources
            ],
            invalidated_at=format_time(lesson.invalidated) if lesson.invalidated else None,
            invalidated_by=lesson.invalidated_by or None,
        )
        for lesson in found
    ]
