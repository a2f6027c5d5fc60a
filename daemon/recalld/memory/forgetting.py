"""Takes a forgotten session, or text that was edited out of one, out of `state.db`."""

from collections.abc import Callable, Collection
from functools import partial

import apsw

from recalld.index.ledger import Edit
from recalld.lessons import store
from recalld.lessons.store import StoredLesson
from recalld.lessons.versions import rewrite_versions
from recalld.promotion.versions import erase_lines_from
from recalld.resume.handoffs import remove_handoffs
from recalld.state.database import State


def lessons_from(
    db: apsw.Connection, sessions: Collection[str]
) -> tuple[list[StoredLesson], list[StoredLesson]]:
    """Return the lessons that go with these sessions, and those that stay unless asked to go."""
    found = {r.id: r for session in sessions for r in store.lessons_from(db, session)}.values()
    staying = [lesson for lesson in found if store.without_sessions(lesson, sessions.__contains__)]
    return [lesson for lesson in found if lesson not in staying], staying


def quoted_sessions(state: State) -> set[str]:
    with state.read() as db:
        rows = db.execute(
            """SELECT session FROM lesson_sources WHERE quote != ''
               UNION SELECT session FROM distilled UNION SELECT session FROM snapshots
               UNION SELECT session FROM learnt UNION SELECT source FROM injections"""
        )
        return {session for (session,) in rows}


def purge_sessions(
    state: State, sessions: Collection[str], drop_notes: bool, everywhere: bool = False
) -> None:
    """Erase sessions' lessons, snapshots and handoffs, and what hooks showed or quoted.

    The user's own lessons only lose their quotations, unless `drop_notes`. It can be repeated.
    """

    def remainder(lesson: StoredLesson) -> StoredLesson | None:
        if drop_notes and any(source.session in sessions for source in lesson.sources):
            return None
        return store.without_sessions(lesson, sessions.__contains__)

    with state.write() as db:
        for session in sessions:
            _purge_lessons(db, session, remainder, everywhere)
            erase_lines_from(db, session)
            for table in ("findings", "snapshots", "edits", "learnt"):
                db.execute(f"DELETE FROM {table} WHERE session = ?", (session,))
            sql = "DELETE FROM uses WHERE session = ?1 OR instr(item, ?1 || ':') = 1"
            db.execute(sql, (session,))
            db.execute("DELETE FROM silenced WHERE instr(item || ':', ? || ':') = 1", (session,))
            db.execute("DELETE FROM injections WHERE ? IN (session, source)", (session,))
    for session in sessions:
        remove_handoffs(state, session)


def purge_edits(state: State, edits: list[Edit]) -> bool:
    """Erase what came from the changed turns, once for each edit. Return whether any was new."""
    with state.read() as db:
        done = set(db.execute("SELECT session, file FROM edits"))
    if not (edits := [edit for edit in edits if (edit.session, edit.file) not in done]):
        return False
    with state.write() as db:
        for edit in edits:
            _purge_lessons(db, edit.session, partial(_without_edit, edit), everywhere=False)
            since = min(edit.turns.values(), default=None)
            sql = "DELETE FROM snapshots WHERE session = ? AND saved >= ?"
            db.execute(sql, (edit.session, since))
            db.execute("DELETE FROM injections WHERE ? IN (session, source)", (edit.session,))
            db.execute("INSERT OR IGNORE INTO edits VALUES (?, ?)", (edit.session, edit.file))
            remove_handoffs(state, edit.session)
    return True


def _without_edit(edit: Edit, lesson: StoredLesson) -> StoredLesson | None:
    gone = [s for s in lesson.sources if s.session == edit.session and s.turn in edit.turns]
    is_quotation = not lesson.touched or (lesson.kind == "excerpt" and not lesson.reworded)
    return None if gone and is_quotation else store.without_quotes(lesson, gone)


def _purge_lessons(
    db: apsw.Connection,
    session: str,
    remainder: Callable[[StoredLesson], StoredLesson | None],
    everywhere: bool,
) -> None:
    for lesson in store.lessons_from(db, session):
        if kept := remainder(lesson):
            store.save(db, kept)
            continue
        store.remove(db, lesson, shared=everywhere)
        # What other turns said of it is distilled again, in their own words.
        others = "SELECT session FROM findings WHERE lesson = ?1"
        db.execute(f"DELETE FROM distilled WHERE session IN ({others})", (lesson.id,))
        if lesson.origin == "model":
            db.execute(f"DELETE FROM learnt WHERE session IN ({others})", (lesson.id,))
        if lesson.origin == "behaviour":
            db.execute("REPLACE INTO unobserved VALUES (?)", (lesson.project,))
        db.execute("DELETE FROM findings WHERE lesson = ?", (lesson.id,))
        db.execute("DELETE FROM uses WHERE item = ?", (lesson.id,))
    rewrite_versions(db, session, remainder)
    db.execute("DELETE FROM distilled WHERE session = ?", (session,))
