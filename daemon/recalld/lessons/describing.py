"""Turns stored lessons and recurring errors into replies."""

from collections.abc import Collection

import apsw

from recallctl.types.memory import Friction, Lesson, LessonStatus, Source
from recalld.history.projects import Project
from recalld.history.scope import project_scope
from recalld.history.scripts import script
from recalld.history.view import History
from recalld.index.text import Cleaner
from recalld.lessons.ageing import strength, use_times
from recalld.lessons.cures import told
from recalld.lessons.observers.friction import troubles
from recalld.lessons.observers.observation import observed_ids
from recalld.lessons.silencing import silenced
from recalld.lessons.store import StoredLesson, lessons_of
from recalld.times import format_time, now

_COMMAND_CHARS = 200
_SOURCES_NAMED = 3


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


def list_friction(
    db: apsw.Connection, history: History, project: Project, limit: int
) -> list[Friction]:
    held = {lesson.id for lesson in lessons_of(db, project.paths) if not lesson.invalidated}
    found = []
    for trouble in troubles(history, project_scope(project))[:limit]:
        (failure, _), cure = trouble.failures[0], trouble.cure
        cure = cure if cure and cure.holds else None
        ids = observed_ids(project.paths, cure.key) if cure else []
        text = told(history, cure, cure.best_shown(history, cure.successes)) if cure else ""
        sources = dict.fromkeys(turn.recall_id for _, turn in trouble.failures)
        found.append(
            Friction(
                error=history.clean(failure.errors[trouble.kind]),
                command=history.clean(script(failure.command).text, _COMMAND_CHARS),
                count=len(trouble.failures),
                sessions=trouble.sessions,
                last_seen=format_time(failure.time),
                cure=history.clean(text) or None,
                worked=len(cure.successes) if cure else 0,
                tried=len(cure.attempts) if cure else 0,
                lesson=next((id for id in ids if id in held), None),
                sources=list(sources)[:_SOURCES_NAMED],
            )
        )
    return found


def describe(db: apsw.Connection, clean: Cleaner, found: list[StoredLesson]) -> list[Lesson]:
    """Texts are masked again, for the patterns that were added since they were stored."""
    used, time = use_times(db, {lesson.project for lesson in found}), now()
    silent = silenced(db)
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
            origin=lesson.origin,
            about=clean(lesson.about),
            silenced=lesson.id in silent,
        )
        for lesson in found
    ]
