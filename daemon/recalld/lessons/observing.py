"""Keeps a project's lessons in step with what its sessions show, and with its files."""

import os
from collections.abc import Iterator
from pathlib import Path

import apsw
from msgspec.structs import replace

from recalld.history.projects import Project
from recalld.history.scope import project_scope
from recalld.history.turns import turns_in
from recalld.history.view import History
from recalld.lessons import store
from recalld.lessons.finders.finding import APPROVED
from recalld.lessons.finders.writings import written_in
from recalld.lessons.observers import checks, friction, repeats, routines
from recalld.lessons.observers.observation import Observation, observed_ids
from recalld.lessons.store import StoredLesson
from recalld.lessons.versions import keep_version
from recalld.times import now

_OBSERVERS = (friction.observe, checks.observe, routines.observe, repeats.observe)
_TURNS_READ = 1000


def observations(history: History, project: Project) -> list[Observation]:
    scope = project_scope(project)
    newest_first = turns_in(history.db, scope)[::-1][:_TURNS_READ]
    return [each for observe in _OBSERVERS for each in observe(history, scope, newest_first)]


def reconcile(db: apsw.Connection, project: Project, seen: list[Observation]) -> list[StoredLesson]:
    """Return the new lessons. What a person or a model has worded keeps its words."""
    held = {lesson.id: lesson for lesson in store.lessons_of(db, project.paths)}
    wanted = {lesson.id: lesson for lesson in _with_files_checked(project, list(held.values()))}
    observed = set()
    said = (r for r in held.values() if r.kind == "preference" and r.origin != "behaviour")
    ruled = {source.turn for lesson in said for source in lesson.sources}
    for each in seen:
        if each.kind == "preference" and ruled.issuperset(source.turn for source in each.sources):
            continue  # the user's own rule says it better
        ids = observed_ids([project.path, *project.paths], each.key)
        sql = "SELECT 1 FROM dropped WHERE id IN (SELECT value FROM json_each(?))"
        old = next((held[id] for id in ids if id in held), None)
        if old or (each.holds and not db.execute(sql, (store.among(ids),)).get):
            lesson = _updated(old or StoredLesson(ids[0], each.kind, project.path, "", 0), each)
            wanted[lesson.id] = lesson
            observed.add(lesson.id)
    for id, lesson in wanted.items():
        is_gone = lesson.origin == "behaviour" and id not in observed and not lesson.touched
        if is_gone or lesson != held.get(id):
            keep_version(db, lesson.project, "distil", in_a_run=True)
            store.erase(db, id) if is_gone else store.save(db, lesson)
    return [lesson for id, lesson in wanted.items() if id not in held]


def _updated(old: StoredLesson, seen: Observation) -> StoredLesson:
    if not (old.text and (old.touched or old.origin != "behaviour")):
        old = replace(
            old,
            text=seen.text,
            created=seen.sources[0].time,
            confidence=seen.confidence,
            approved=seen.confidence >= APPROVED,
            origin="behaviour",
            about=seen.about,
            sources=seen.sources,
        )
    is_vouched_for = old.touched > seen.sources[-1].time
    return _standing(old, seen.holds or is_vouched_for)


def _standing(lesson: StoredLesson, holds: bool) -> StoredLesson:
    if holds:
        return replace(lesson, invalidated=None) if lesson.is_retired else lesson
    return lesson if lesson.invalidated or lesson.pinned else replace(lesson, invalidated=now())


def _with_files_checked(project: Project, held: list[StoredLesson]) -> Iterator[StoredLesson]:
    """A checkout that is not on this machine shows nothing either way."""
    roots = {root for root in (project.path, *(f.path for f in project.own)) if os.path.isdir(root)}
    for lesson in held:
        written = [lesson.written_in] if lesson.written_in else []
        named = written or [path for path in lesson.files if os.path.basename(path) in lesson.text]
        if not (roots and named) or lesson.touched:
            yield lesson
            continue
        places = [Path(root, path) for root in roots for path in named]
        if written:
            quote = lesson.sources[-1].quote
            yield _standing(lesson, any(quote in written_in(place) for place in places))
        else:
            yield _standing(lesson, any(map(os.path.lexists, places)))
