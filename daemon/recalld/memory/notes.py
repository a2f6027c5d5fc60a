"""Notes: short texts that a person or an agent chose to keep for a project."""

import json
import secrets
from collections.abc import Collection, Iterable

import apsw

from recallctl.types.memory import Note
from recalld.errors import BadRequest, NotFound
from recalld.index.text import Cleaner
from recalld.memory.state import now
from recalld.transcripts.times import format_time

MAX_NOTE_CHARS = 4000

Source = tuple[str, str]  # a session, and one of its turns or nothing


def add_note(
    db: apsw.Connection, clean: Cleaner, text: str, project: str, sources: Iterable[Source]
) -> Note:
    """Saving the same text for a project again gives the same note."""
    text = clean(text).strip()
    if not text:
        raise BadRequest("give the note some text")
    if len(text) > MAX_NOTE_CHARS:
        raise BadRequest(f"the note is over {MAX_NOTE_CHARS:,} characters; save it in parts")
    id = db.execute("SELECT id FROM notes WHERE project = ? AND text = ?", (project, text)).get
    if not id:
        id = f"n{secrets.token_hex(5)}"
        db.execute("INSERT INTO notes VALUES (?, 'note', ?, ?, ?)", (id, project, now(), text))
    db.executemany(
        "INSERT OR IGNORE INTO note_sources VALUES (?, ?, ?)", [(id, *source) for source in sources]
    )
    return _select(db, clean, "id = ?", id)[0]


def list_notes(db: apsw.Connection, clean: Cleaner, projects: Collection[str] | None) -> list[Note]:
    """Return the notes of these projects, or of all, newest first."""
    wanted = None if projects is None else json.dumps(list(projects))
    return _select(db, clean, "?1 IS NULL OR project IN (SELECT value FROM json_each(?1))", wanted)


def notes_from(db: apsw.Connection, clean: Cleaner, session: str) -> list[Note]:
    """Return the notes that were written in a session, or cite one of its turns."""
    return _select(db, clean, "id IN (SELECT note FROM note_sources WHERE session = ?)", session)


def drop_note(db: apsw.Connection, clean: Cleaner, prefix: str) -> Note:
    found = _select(db, clean, "?1 != '' AND substr(id, 1, length(?1)) = ?1", prefix)
    if not found:
        raise NotFound(f"no note has the id {prefix!r}; `recallctl memory list` shows them")
    if len(found) > 1:
        raise BadRequest(f"{prefix!r} starts {len(found)} notes' ids; type more")
    db.execute("DELETE FROM notes WHERE id = ?", (found[0].id,))
    db.execute("DELETE FROM injections WHERE item = ?", (found[0].id,))
    return found[0]


def _select(db: apsw.Connection, clean: Cleaner, condition: str, value: str | None) -> list[Note]:
    rows = db.execute(
        f"""SELECT id, kind, text, project, created,
                   (SELECT json_group_array(session || iif(turn = '', '', ':' || turn))
                    FROM note_sources WHERE note = id)
            FROM notes WHERE {condition} ORDER BY created DESC, rowid DESC""",
        (value,),
    )
    # Masked again, for the patterns that were added since.
    return [
        Note(id, kind, clean(text), project, format_time(created), json.loads(sources))
        for id, kind, text, project, created, sources in rows
    ]
