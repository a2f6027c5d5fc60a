"""Takes a forgotten session out of `state.db`."""

import apsw

from recallctl.types.memory import Lesson
from recalld.index.text import Cleaner
from recalld.memory.lessons import store
from recalld.memory.lessons.describing import describe
from recalld.memory.lessons.store import Record
from recalld.memory.lessons.versions import rewrite_versions
from recalld.memory.resume.handoffs import remove_handoffs
from recalld.memory.state import State
from recalld.memory.writing.versions import erase_lines_from


def derived_notes(state: State, clean: Cleaner, session: str) -> list[Lesson]:
    """Return the notes that came from a session, and stay unless they are asked to go."""
    with state.read() as db:
        return _notes(db, clean, session)


def purge_session(
    state: State, clean: Cleaner, session: str, drop_notes: bool, everywhere: bool = False
) -> list[Lesson]:
    """Erase a session's lessons, snapshots and handoffs, and what hooks showed or quoted.

    Return the notes that came from it, which are erased too if `drop_notes`. It can be repeated.
    """
    remove_handoffs(state, session)
    with state.write() as db:
        notes = _notes(db, clean, session)
        _purge_lessons(db, session, drop_notes, everywhere)
        erase_lines_from(db, session)
        db.execute("DELETE FROM snapshots WHERE session = ?", (session,))
        db.execute("DELETE FROM injections WHERE ? IN (session, source)", (session,))
    return notes


def _notes(db: apsw.Connection, clean: Cleaner, session: str) -> list[Lesson]:
    found = store.records_from(db, session)
    return describe(db, clean, [r for r in found if store.without_sessions(r, session.__eq__)])


def _purge_lessons(db: apsw.Connection, session: str, drop_notes: bool, everywhere: bool) -> None:
    def remainder(record: Record) -> Record | None:
        if drop_notes and any(source.session == session for source in record.sources):
            return None
        return store.without_sessions(record, session.__eq__)

    for record in store.records_from(db, session):
        if kept := remainder(record):
            store.save(db, kept)
            continue
        store.remove(db, record, shared=everywhere)
        # What other sessions said of it is distilled again, in their own words.
        others = "SELECT session FROM findings WHERE lesson = ?1"
        db.execute(f"DELETE FROM distilled WHERE session IN ({others})", (record.id,))
        db.execute("DELETE FROM findings WHERE lesson = ?", (record.id,))
        db.execute("DELETE FROM uses WHERE item = ?", (record.id,))
    rewrite_versions(db, session, remainder)
    db.execute("DELETE FROM findings WHERE session = ?", (session,))
    db.execute("DELETE FROM distilled WHERE session = ?", (session,))
    db.execute("DELETE FROM uses WHERE session = ?1 OR instr(item, ?1 || ':') = 1", (session,))
