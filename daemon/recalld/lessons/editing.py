"""What a person does to lessons. Each change first keeps a version of the memory."""

import secrets
from collections.abc import Collection
from typing import Any

import apsw
from msgspec.structs import replace

from recallctl.types.memory import LessonKind
from recalld.errors import BadRequest, NotFound
from recalld.history.messages import last_message, request
from recalld.history.scope import Filters, Scope, resolve_scope
from recalld.history.turns import find_turn
from recalld.history.view import History
from recalld.index.text import Cleaner
from recalld.language.statements import restates
from recalld.language.wording import both_ends, gist, subject_terms
from recalld.lessons import store
from recalld.lessons.finders.finding import IN_DOUBT
from recalld.lessons.fingerprint import fingerprint
from recalld.lessons.store import Cited, StoredLesson
from recalld.lessons.versions import keep_version
from recalld.search.excerpts import quote
from recalld.search.query import Query, search
from recalld.times import now
from recalld.transcripts.model import Kind

MAX_NOTE_CHARS = 4000
_IDS_NAMED = 3

_REQUEST_CHARS = 200
_REPLY_CHARS = 400
_QUOTE_TOKENS = 170


def add_note(
    db: apsw.Connection,
    clean: Cleaner,
    text: str,
    project: str,
    sources: Collection[Cited] = (),
    kind: LessonKind = "note",
    is_in_doubt: bool = False,
    by_agent: bool = False,
) -> StoredLesson:
    """Saving the same again, or the same and more, gives the same note in the new words."""
    text, time = checked(clean, text), now()
    note = StoredLesson(f"n{secrets.token_hex(5)}", kind, project, text, time)
    note.origin = "agent" if by_agent else "user"
    held = store.select(db, "project = ? AND kind = ?", project, kind)
    same = [old for old in held if old.text == text]
    if is_in_doubt:  # it waits for review, and rewords nothing
        if not same:
            keep_version(db, project, f"add {note.id}")
            store.save(db, replace(note, approved=False, confidence=IN_DOUBT, sources=[*sources]))
        return store.find_lesson(db, (same[0] if same else note).id)
    note = next(iter(same or (old for old in held if restates(text, old.text))), note)
    keep_version(db, project, f"add {note.id}")
    note = replace(note, **approval(), text=text, touched=time, sources=[*note.sources, *sources])
    store.save(db, note)
    return store.find_lesson(db, note.id)


def invalidate_contradicted(
    db: apsw.Connection, note: StoredLesson, projects: Collection[str]
) -> list[StoredLesson]:
    """Part of adding the note, so it keeps no version of its own."""
    undone = [
        replace(old, invalidated=note.touched, invalidated_by=note.id, touched=note.touched)
        for old in store.lessons_of(db, projects)
        if note.kind == "note" and not old.invalidated
        if old.id != note.id and old.is_superseded_by([note.text])
    ]
    for lesson in undone:
        store.save(db, lesson)
    return undone


def checked(clean: Cleaner, text: str) -> str:
    if not (text := clean(text).strip()):
        raise BadRequest("give the note some text")
    if len(text) > MAX_NOTE_CHARS:
        raise BadRequest(f"the note is over {MAX_NOTE_CHARS:,} characters; save it in parts")
    return text


def approval() -> dict[str, Any]:
    """Whoever vouches for a lesson also overrules its invalidation."""
    return {"approved": True, "confidence": 1.0, "invalidated": None, "invalidated_by": ""}


def change(
    db: apsw.Connection, found: list[StoredLesson], verb: str, **values: Any
) -> list[StoredLesson]:
    _keep_versions(db, found, verb)
    changed = [replace(lesson, touched=now(), **values) for lesson in found]
    for lesson in changed:
        store.save(db, lesson)
    return changed


def drop(db: apsw.Connection, found: list[StoredLesson], verb: str = "drop") -> None:
    _keep_versions(db, found, verb)
    for lesson in found:
        store.bury(db, lesson.id, now(), "" if lesson.kind == "note" else fingerprint(lesson))


def _keep_versions(db: apsw.Connection, found: list[StoredLesson], verb: str) -> None:
    for project in sorted({lesson.project for lesson in found}):
        ids = [lesson.id for lesson in found if lesson.project == project]
        named = " ".join(ids) if len(ids) <= _IDS_NAMED else f"{len(ids)} lessons"
        keep_version(db, project, f"{verb} {named}")


def excerpt(history: History, turn: int) -> str:
    """Return what a turn asked and how it ended."""
    reply = last_message(history.db, turn, [Kind.REPLY])
    asked = gist(request(history.db, turn), _REQUEST_CHARS)
    return " → ".join(filter(None, [asked, reply and both_ends(reply.text, _REPLY_CHARS)]))


def capture(
    history: History, folder: str, source: str | None, query: str | None
) -> tuple[str, Cited]:
    """Return the project of a turn, named or searched for, and the turn as a source."""
    cited, said = find_turn(history.db, source) if source else None, ""
    if query:
        if cited:
            scope = Scope().only_turn(cited.id)
        else:
            scope = resolve_scope(history.db, Filters(sessions="project", project_dir=folder))
        for hit in search(history, Query(query, limit=1), scope, 0).results:
            if cited or hit.confident:
                cited = cited or find_turn(history.db, hit.recall_id)
                said = quote(history, hit, subject_terms(query), _QUOTE_TOKENS)
    if not cited:
        raise NotFound(
            "no turn of this project looks like an answer to that query; find one with "
            "`recallctl query`, and name it with --source"
        )
    said = history.clean(said or excerpt(history, cited.id))
    asked = history.clean(query or "")
    return cited.project, Cited(cited.session_id, cited.turn_id, cited.started, said, asked)
