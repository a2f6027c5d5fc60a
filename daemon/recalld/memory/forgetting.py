"""Takes a forgotten session out of `state.db`."""

from recallctl.types.memory import Note
from recalld.index.text import Cleaner
from recalld.memory.handoffs import remove_handoffs
from recalld.memory.notes import drop_note, notes_from
from recalld.memory.state import State


def derived_notes(state: State, clean: Cleaner, session: str) -> list[Note]:
    with state.read() as db:
        return notes_from(db, clean, session)


def purge_session(state: State, clean: Cleaner, session: str, drop_notes: bool) -> list[Note]:
    """Erase a session's snapshots and handoffs, and what hooks showed to it or quoted from it.

    Return the notes that came from it, which are erased too if `drop_notes`. It can be repeated.
    """
    remove_handoffs(state, session)
    with state.write() as db:
        notes = notes_from(db, clean, session)
        for note in notes if drop_notes else []:
            drop_note(db, clean, note.id)
        db.execute("DELETE FROM snapshots WHERE session = ?", (session,))
        db.execute("DELETE FROM injections WHERE ? IN (session, source)", (session,))
    return notes
