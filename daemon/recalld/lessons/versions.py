"""The last twelve versions of each project's memory. Each is what a change found there."""

from collections.abc import Callable, Collection
from typing import NamedTuple

import apsw
import msgspec

from recalld.errors import NotFound
from recalld.index.text import Cleaner
from recalld.lessons.store import AMONG_PROJECTS, StoredLesson, among, lessons_of, remove, save
from recalld.times import now

KEPT = 12


class Version(NamedTuple):
    id: int
    project: str
    time: int
    change: str  # what replaced it, such as "drop l3f9a0c11d2"; never a lesson's text


def keep_version(db: apsw.Connection, project: str, change: str, in_a_run: bool = False) -> None:
    """Call it before a change. A run of background changes keeps one version, so that they
    cannot push out the version from before a person's mistake."""
    sql = "SELECT change FROM memory_versions WHERE project = ? ORDER BY id DESC LIMIT 1"
    if in_a_run and db.execute(sql, (project,)).get == change:
        return
    row = project, now(), change, _encode(lessons_of(db, [project]))
    db.execute("INSERT INTO memory_versions VALUES (NULL, ?, ?, ?, ?)", row)
    db.execute(
        """DELETE FROM memory_versions WHERE project = ?1 AND id NOT IN (
               SELECT id FROM memory_versions WHERE project = ?1 ORDER BY id DESC LIMIT ?2)""",
        (project, KEPT),
    )


def list_versions(db: apsw.Connection, projects: Collection[str]) -> list[Version]:
    """Return them newest first."""
    sql = f"SELECT id, project, time, change FROM memory_versions WHERE {AMONG_PROJECTS}"
    return list(map(Version._make, db.execute(f"{sql} ORDER BY id DESC", (among(projects),))))


def version_texts(db: apsw.Connection, clean: Cleaner, id: int) -> tuple[str, str]:
    """Return a version and the present memory of its project, a lesson a line, for a diff."""
    project, then = _load(db, id)
    return clean(_listing(then)), clean(_listing(lessons_of(db, [project])))


def restore_version(db: apsw.Connection, id: int) -> None:
    """What it replaces is kept as the newest version, so restoring that one undoes it."""
    project, then = _load(db, id)
    keep_version(db, project, f"restore {id}")
    present, time = {lesson.id: lesson for lesson in lessons_of(db, [project])}, now()
    for lesson in reversed(then):
        was = present.pop(lesson.id, None)
        if lesson != was:
            # Other machines take the newest change that a person made.
            is_shared = lesson.touched or not was or was.touched
            save(db, msgspec.structs.replace(lesson, touched=time) if is_shared else lesson)
    for lesson in present.values():
        remove(db, lesson)


def rewrite_versions(
    db: apsw.Connection, holding: str, change: Callable[[StoredLesson], StoredLesson | None]
) -> None:
    """Change or remove the lessons of every version that holds a text."""
    sql = "SELECT id FROM memory_versions WHERE instr(body, ?)"
    for (id,) in list(db.execute(sql, (_encode(holding)[1:-1],))):
        kept = [changed for lesson in _load(db, id)[1] if (changed := change(lesson))]
        db.execute("UPDATE memory_versions SET body = ? WHERE id = ?", (_encode(kept), id))


def _load(db: apsw.Connection, id: int) -> tuple[str, list[StoredLesson]]:
    row = db.execute("SELECT project, body FROM memory_versions WHERE id = ?", (id,)).get
    if not row:
        raise NotFound(f"no version {id} is kept; `recallctl memory history` lists those that are")
    return row[0], msgspec.json.decode(row[1], type=list[StoredLesson])


def _encode(value: object) -> str:
    return msgspec.json.encode(value).decode()


def _listing(found: list[StoredLesson]) -> str:
    return "".join(
        f"{r.id} {r.kind}, {r.status}{', pinned' if r.pinned else ''}: {' '.join(r.text.split())}\n"
        for r in sorted(found, key=lambda lesson: (lesson.created, lesson.id))
    )
