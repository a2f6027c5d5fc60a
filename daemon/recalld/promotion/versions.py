"""The last twelve versions of recall's lines in each file, and where those lines came from."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import apsw

from recalld.errors import NotFound
from recalld.lessons.store import Cited
from recalld.lessons.versions import KEPT
from recalld.promotion.document import decode, encode, item_line, read_line
from recalld.times import now


class Item(NamedTuple):
    """A lesson, a note or a turn, as it is written."""

    id: str
    text: str
    project: str
    sources: list[Cited]

    @property
    def line(self) -> str:
        return item_line(self.text, self.id)


class Version(NamedTuple):
    number: int
    time: int
    change: str
    header: str | None
    lines: list[str]


def versions(db: apsw.Connection, path: Path) -> list[Version]:
    """Return them newest first."""
    rows = db.execute(
        """SELECT number, time, change, header, body FROM block_versions
           WHERE path = ? ORDER BY number DESC""",
        (str(path),),
    )
    return [Version._make([*row, _lines(body)]) for *row, body in rows]


def find_version(db: apsw.Connection, path: Path, number: int | None, own: list[str]) -> Version:
    """With no number, the newest that differs from the lines that the file has now."""
    for version in versions(db, path):
        if version.number == number or (number is None and version.lines != own):
            return version
    which = f"no version {number}" if number else "no other version"
    raise NotFound(f"{which} of {path} is kept; `recallctl memory history FILE` lists them")


def keep(db: apsw.Connection, path: Path, change: str, header: str | None, own: list[str]) -> None:
    own = _without(own, _forgotten(db))
    last = next(iter(versions(db, path)), None)
    if last and (last.lines, last.header) == (own, header):
        return
    number = last.number + 1 if last else 1
    row = str(path), number, now(), change, header, _body(own)
    db.execute("INSERT INTO block_versions VALUES (?, ?, ?, ?, ?, ?)", row)
    db.execute("DELETE FROM block_versions WHERE path = ? AND number <= ?", (row[0], number - KEPT))


def note_origins(db: apsw.Connection, path: Path, items: Iterable[Item]) -> None:
    db.executemany(
        "INSERT OR IGNORE INTO written_items VALUES (?, ?, ?, ?, ?, 0)",
        [
            (str(path), item.id, item.project, source.session, source.turn)
            for item in items
            for source in item.sources or [Cited("", "", 0)]
        ],
    )


def erase_lines_from(db: apsw.Connection, session: str) -> None:
    """For `forget`, once its lessons are gone. The user's files change only on their command."""
    db.execute(
        """UPDATE written_items SET forgotten = 1
           WHERE session = ? AND item NOT IN (SELECT id FROM lessons)""",
        (session,),
    )
    gone = _forgotten(db)
    for rowid, body in list(db.execute("SELECT rowid, body FROM block_versions")) if gone else []:
        if (rest := _body(_without(_lines(body), gone))) != body:
            db.execute("UPDATE block_versions SET body = ? WHERE rowid = ?", (rest, rowid))


def _forgotten(db: apsw.Connection) -> set[str]:
    return {item for (item,) in db.execute("SELECT item FROM written_items WHERE forgotten")}


def _without(lines: list[str], items: set[str]) -> list[str]:
    return [line for line in lines if read_line(line)[1] not in items]


def _body(lines: list[str]) -> bytes:
    return encode("".join(f"{line}\n" for line in lines))


def _lines(body: bytes) -> list[str]:
    return decode(body).split("\n")[:-1]
