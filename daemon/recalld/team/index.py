"""Teammates' turns, in an index of their own, so that nothing else can see them by accident.

It also holds the pieces, to show turns whole. It is disposable: what it lacks is fetched again.
"""

import json
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import apsw

from recalld.archive.durable import make_folder, why_unwritable
from recalld.errors import Unavailable
from recalld.index import ledger
from recalld.index.batch import prepare
from recalld.index.database import Index, IndexDamaged
from recalld.index.removal import merge_terms, remove_sessions
from recalld.index.text import Cleaner
from recalld.index.writer import Folder, Writer
from recalld.sync.envelope import unpack_document
from recalld.team.layout import Piece, stream_of
from recalld.team.packing import authored, unpack

_SCHEMA = """
CREATE TABLE pieces (
    name TEXT PRIMARY KEY,
    file INTEGER NOT NULL REFERENCES files ON DELETE CASCADE,
    payload BLOB NOT NULL
);
CREATE INDEX pieces_by_file ON pieces (file);
CREATE TABLE heads (author TEXT PRIMARY KEY, tokens TEXT NOT NULL);  -- as last fetched in full
"""
_NOT_OURS = "teammate"  # as a clone's mark: a teammate's folder is not ours for having its path


class TeamIndex:
    """A session's `machine` is its author. Only the holder of the team's lock writes."""

    def __init__(self, path: Path, clean: Cleaner, masking: tuple[str, ...]) -> None:
        self._path, self._clean = path, clean
        make_folder(path.parent)
        self._index = Index(path, repr(masking), _SCHEMA)

    def require_masking(self, masking: tuple[str, ...]) -> None:
        """If it was filled under other rules, it is emptied at the next write."""
        self._index.change_settings(repr(masking))

    @contextmanager
    def read(self) -> Iterator[apsw.Connection]:
        try:
            if damage := self._index.damage():
                raise IndexDamaged(f"{self._path} is damaged ({damage})")
            with self._index.read() as db:
                yield db
        except IndexDamaged as error:
            raise Unavailable(f"{error}; `recallctl team sync` fetches it anew") from error

    def turns_by_author(self) -> dict[str, int]:
        with self.read() as db:
            rows = db.execute(
                """SELECT machine, count(DISTINCT turn) FROM copies
                   JOIN sessions ON sessions.id = session GROUP BY machine"""
            )
            return dict(list(rows))

    def fetched_authors(self) -> set[str]:
        with self.read() as db:
            return {author for (author,) in db.execute("SELECT author FROM heads")}

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Surrounds every use of the methods below."""
        index = self._index
        if index.damage():
            index.reset()
        elif index.unwritable:
            index.reopen()
        try:
            yield
            index.trim()
        except (apsw.Error, OSError) as error:
            if not index.is_damage(error, index.writer):
                raise Unavailable(why_unwritable(self._path.parent, error)) from error
            index.reset()
            raise Unavailable(f"{self._path} was damaged; the next pass fetches it anew") from error
        finally:
            index.release_memory()

    def names(self, author: str) -> set[str]:
        sql = "SELECT name FROM pieces WHERE name GLOB ? || '/*'"
        return {name for (name,) in self._index.writer.execute(sql, (author,))}

    def authors(self) -> set[str]:
        sql = "SELECT machine FROM sessions UNION SELECT author FROM heads"
        return {author for (author,) in self._index.writer.execute(sql)}

    def tokens(self, author: str) -> str | None:
        sql = "SELECT tokens FROM heads WHERE author = ?"
        tokens: str | None = self._index.writer.execute(sql, (author,)).get
        return tokens

    def set_tokens(self, author: str, tokens: str | None) -> None:
        self._index.writer.execute("DELETE FROM heads WHERE author = ?", (author,))
        if tokens is not None:
            self._index.writer.execute("INSERT INTO heads VALUES (?, ?)", (author, tokens))

    def add(self, name: str, payload: bytes) -> None:
        """Raise ValueError if it is no piece."""
        piece, clean = unpack_document(payload, Piece), self._clean
        author, stream = name.partition("/")[0], stream_of(name)
        batch = prepare(unpack(piece, author, clean), clean)
        folders = {
            turn.folder: Folder(
                clean(turn.folder), clean(turn.project), clean(turn.remote), True, _NOT_OURS
            )
            for turn in piece.turns
        }
        writer = Writer(db := self._index.writer)
        try:
            session = ledger.session_id(
                db, (author, clean(piece.agent), authored(piece.session, author))
            )
            file = ledger.save_progress(db, session, ledger.Progress(stream, ""))
            writer.add(session, file, batch, folders.__getitem__)
            db.execute("INSERT INTO pieces VALUES (?, ?, ?)", (name, file, payload))
            writer.commit()
        finally:
            writer.rollback()

    def remove(self, names: Collection[str]) -> None:
        """The other pieces of their sessions go too, and are fetched again."""
        if not names:
            return
        db = self._index.writer
        rows = db.execute(
            """SELECT machine, agent, uuid FROM pieces JOIN files ON files.id = file
               JOIN sessions ON sessions.id = session
               WHERE pieces.name IN (SELECT value FROM json_each(?))""",
            (json.dumps(list(names)),),
        )
        remove_sessions(db, list(rows))
        merge_terms(db)
        self._index.rewrite()

    def close(self) -> None:
        self._index.close()


def pieces_holding(
    db: apsw.Connection, turns: Collection[int], session: int | None
) -> list[tuple[str, dict[str, int]]]:
    """Return the name of each piece with some of these turns, and those turns' rows by id."""
    rows = db.execute(
        """SELECT pieces.name, json_group_object(uuid, turn) FROM copies
           JOIN turns ON turns.id = turn JOIN pieces USING (file)
           WHERE turn IN (SELECT value FROM json_each(?1)) AND (?2 IS NULL OR session = ?2)
           GROUP BY pieces.name ORDER BY forked, pieces.name""",
        (json.dumps(list(turns)), session),
    )
    return [(name, json.loads(ids)) for name, ids in rows]
