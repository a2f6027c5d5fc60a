"""Reads and writes lessons in `state.db`. A note is a lesson that someone wrote."""

import json
from collections.abc import Callable, Collection
from hashlib import sha256
from typing import Any

import apsw
import msgspec
from msgspec import Struct, field

from recallctl.types.memory import LessonKind, LessonOrigin, LessonStatus
from recalld.errors import BadRequest, NotFound
from recalld.language.statements import superseding, tag
from recalld.times import now

CHOICES = ("note", "decision", "preference")  # the kinds that a change of mind can undo
AMONG_PROJECTS = "(?1 IS NULL OR project IN (SELECT value FROM json_each(?1)))"


class Cited(Struct):
    session: str
    turn: str  # empty for the session in which a note was written
    time: int
    quote: str = ""
    query: str = ""

    @property
    def recall_id(self) -> str:
        return f"{self.session}:{self.turn}" if self.turn else self.session


class StoredLesson(Struct):
    """A lesson as it is stored, also in versions and between machines: add, but do not rename."""

    id: str
    kind: LessonKind
    project: str
    text: str
    created: int
    confidence: float = 1.0
    approved: bool = True
    pinned: bool = False
    touched: int = 0
    invalidated: int | None = None
    invalidated_by: str = ""
    reworded: bool = False  # by a person
    origin: LessonOrigin = "agent"
    about: str = ""  # words, between commas, that bring it up
    files: list[str] = field(default_factory=list)
    sources: list[Cited] = field(default_factory=list)  # oldest first

    @property
    def status(self) -> LessonStatus:
        return "invalidated" if self.invalidated else "approved" if self.approved else "pending"

    def is_superseded_by(self, said: list[str]) -> bool:
        later, is_choice = [tag(text) for text in said], self.kind == "decision"
        return self.kind in CHOICES and bool(superseding(later, [tag(self.text)], is_choice))

    @property
    def is_retired(self) -> bool:
        """recall saw that it no longer holds, and brings it back if it does again."""
        return bool(self.invalidated and not self.invalidated_by and not self.touched)

    @property
    def written_in(self) -> str:
        """The file for agents, such as CLAUDE.md, that it is a line of."""
        return (
            self.files[0] if self.kind == "fact" and self.origin == "agent" and self.files else ""
        )

    @property
    def last_said(self) -> int:
        return max([self.created, *(source.time for source in self.sources)])


_COLUMNS = ", ".join(StoredLesson.__struct_fields__[:-1])


def lesson_id(key: str) -> str:
    """The same on every machine, and after every rebuild."""
    return "l" + sha256(key.encode()).hexdigest()[:10]


def lessons_of(db: apsw.Connection, projects: Collection[str] | None) -> list[StoredLesson]:
    """Return the lessons of these projects, or of all, newest first."""
    return select(db, AMONG_PROJECTS, among(projects))


def among(projects: Collection[str] | None) -> str | None:
    return None if projects is None else json.dumps(list(projects))


def counts(db: apsw.Connection) -> tuple[int, int]:
    """Return how many lessons are approved, and how many wait for review."""
    approved, pending = db.execute(
        "SELECT total(approved), total(NOT approved) FROM lessons WHERE invalidated IS NULL"
    ).get
    return int(approved), int(pending)


def lessons_from(db: apsw.Connection, session: str) -> list[StoredLesson]:
    """Return the lessons that were written in a session, or cite one of its turns."""
    return select(db, "id IN (SELECT lesson FROM lesson_sources WHERE session = ?)", session)


def invalidated_turns(db: apsw.Connection) -> set[str]:
    """Return the turns that said an invalidated lesson, which hooks must not quote."""
    rows = db.execute(
        """SELECT turn FROM lessons JOIN lesson_sources ON lesson = id
           WHERE invalidated AND kind != 'note'"""
    )
    return {turn for (turn,) in rows}


def doubted_turns(db: apsw.Connection, most_confident: float) -> set[str]:
    """Return the turns with a choice that may be a stranger's, until a person has judged it."""
    rows = db.execute(
        """SELECT turn FROM lessons JOIN lesson_sources ON lesson = id
           WHERE NOT approved AND confidence <= ? AND kind IN ('decision', 'preference')""",
        (most_confident,),
    )
    return {turn for (turn,) in rows}


def dropped_by_a_person(db: apsw.Connection) -> set[str]:
    return {id for (id,) in db.execute("SELECT id FROM dropped WHERE wording != ''")}


def find_lesson(db: apsw.Connection, prefix: str) -> StoredLesson:
    found = select(db, "?1 != '' AND substr(id, 1, length(?1)) = ?1", prefix)
    if not found:
        raise NotFound(f"no lesson has the id {prefix!r}; `recallctl memory list` shows them")
    if len(found) > 1:
        raise BadRequest(f"{prefix!r} starts {len(found)} lessons' ids; type more")
    return found[0]


def find_lessons(db: apsw.Connection, prefixes: Collection[str]) -> list[StoredLesson]:
    found = (find_lesson(db, prefix) for prefix in prefixes)
    return list({lesson.id: lesson for lesson in found}.values())


def select(db: apsw.Connection, condition: str, *values: str | None) -> list[StoredLesson]:
    rows = db.execute(
        f"""SELECT {_COLUMNS}, (
                SELECT json_group_array(json_object('session', session, 'turn', turn,
                    'time', time, 'quote', quote, 'query', query) ORDER BY time)
                FROM lesson_sources WHERE lesson = id)
            FROM lessons WHERE {condition} ORDER BY created DESC, rowid DESC""",
        values,
    )
    return [_from_row(*row) for row in rows]


def save(db: apsw.Connection, lesson: StoredLesson) -> None:
    *columns, files, sources = msgspec.structs.astuple(lesson)
    rowid = db.execute("SELECT rowid FROM lessons WHERE id = ?", (lesson.id,)).get
    db.execute("DELETE FROM lesson_sources WHERE lesson = ?", (lesson.id,))
    values = (*columns, json.dumps(files))
    marks = ", ".join("?" * len(values))
    if rowid:
        db.execute(f"UPDATE lessons SET ({_COLUMNS}) = ({marks}) WHERE rowid = ?", (*values, rowid))
    else:
        db.execute(f"INSERT INTO lessons ({_COLUMNS}) VALUES ({marks})", values)
    db.executemany(
        "REPLACE INTO lesson_sources VALUES (?, ?, ?, ?, ?, ?)",
        [(lesson.id, *msgspec.structs.astuple(source)) for source in sources],
    )
    db.execute("DELETE FROM dropped WHERE id = ?", (lesson.id,))


def erase(db: apsw.Connection, id: str) -> None:
    db.execute("DELETE FROM lessons WHERE id = ?", (id,))
    db.execute("DELETE FROM injections WHERE item = ?", (id,))


def bury(db: apsw.Connection, id: str, time: int, wording: str = "", shared: bool = True) -> None:
    """Erase a lesson so that it stays away, on other machines too."""
    erase(db, id)
    db.execute("REPLACE INTO dropped VALUES (?, ?, ?, ?)", (id, time, wording, shared))


def remove(db: apsw.Connection, lesson: StoredLesson, shared: bool = True) -> None:
    """Other machines have a copy of what a person touched, and would send it back."""
    if lesson.touched:
        bury(db, lesson.id, now(), shared=shared)
    else:
        erase(db, lesson.id)


def without_sessions(lesson: StoredLesson, is_gone: Callable[[str], bool]) -> StoredLesson | None:
    """What someone wrote, reworded or pinned only loses its quotations. Other lessons go whole."""
    gone = [source for source in lesson.sources if is_gone(source.session)]
    is_own = lesson.kind == "note" or lesson.reworded or lesson.pinned
    return without_quotes(lesson, gone) if is_own or not any(s.turn for s in gone) else None


def without_quotes(lesson: StoredLesson, gone: list[Cited]) -> StoredLesson:
    sources = [Cited(s.session, s.turn, s.time) if s in gone else s for s in lesson.sources]
    return msgspec.structs.replace(lesson, sources=sources)


def _from_row(*row: Any) -> StoredLesson:
    lesson = StoredLesson(*row[:-2])
    lesson.approved, lesson.pinned = bool(lesson.approved), bool(lesson.pinned)
    lesson.reworded = bool(lesson.reworded)
    lesson.files = msgspec.json.decode(row[-2])
    lesson.sources = msgspec.json.decode(row[-1], type=list[Cited])
    return lesson
