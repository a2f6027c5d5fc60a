"""Gives each module the lessons of the turns that edited it."""

from collections import defaultdict
from collections.abc import Collection, Mapping

import apsw

from recalld.history.actions import edits_of
from recalld.history.locations import Locator
from recalld.history.turns import turns_named
from recalld.lessons.store import Cited, StoredLesson, lessons_of


def edited_files(index: apsw.Connection, cited: Mapping[str, list[Cited]]) -> dict[str, set[str]]:
    """Return, for each id, the files of their own project that its source turns edited."""
    uuids = [source.turn for sources in cited.values() for source in sources]
    turns = turns_named(index, uuids)
    edited = defaultdict(set)
    for edit in edits_of(index, turns, Locator(index)):
        if edit.is_in_own_project:
            edited[turns[edit.turn]].add(edit.location.path)
    return {id: {p for s in sources for p in edited[s.turn]} for id, sources in cited.items()}


def lessons_by_file(
    db: apsw.Connection, index: apsw.Connection, projects: Collection[str]
) -> dict[str, list[StoredLesson]]:
    """Approved ones only: pins first, then the most confident, then the newest."""
    approved = [lesson for lesson in lessons_of(db, projects) if lesson.status == "approved"]
    edited = edited_files(index, {lesson.id: lesson.sources for lesson in approved})
    found = defaultdict(list)
    for lesson in sorted(approved, key=lambda lesson: (not lesson.pinned, -lesson.confidence)):
        for path in edited[lesson.id].union(lesson.files):
            found[path].append(lesson)
    return found
