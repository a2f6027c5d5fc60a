"""Adds batches to the index. Adding the same records twice changes nothing."""

import json
from collections.abc import Callable
from typing import NamedTuple

import apsw

from recalld.index import sightings
from recalld.index.batch import Batch, TurnBatch
from recalld.index.facts import FACTS
from recalld.index.passages import MAX_POSITION, TURN_SHIFT, Passage, passage_id, record_key
from recalld.index.projects import fold_projects
from recalld.paths import comparable, place_key, repository_name
from recalld.transcripts.model import Opening, Request

_INSERT_FACT = {fact.table: fact.insert for fact in FACTS}


class Folder(NamedTuple):
    path: str
    root: str
    remote: str
    confirmed: bool
    clone: str = ""
    first_commit: str = ""


class Writer:
    """One transaction. Rows and read offsets commit together, or not at all."""

    def __init__(self, db: apsw.Connection) -> None:
        self.db = db
        self.sightings: list[sightings.Sighting] = []
        # FTS5 writes a segment whenever an id is lower than the last, so terms wait for the end.
        self._terms: list[tuple[int, bytes]] = []
        self._bulk_terms: list[tuple[int, bytes]] = []
        self._folders: dict[tuple[Folder, bool], int] = {}
        self._folders_changed = False
        db.execute("BEGIN IMMEDIATE")

    @property
    def size(self) -> int:
        return len(self._terms) + len(self._bulk_terms)

    def commit(self) -> None:
        self._terms.sort()
        self._bulk_terms.sort()
        self.db.executemany("INSERT INTO terms (rowid, words) VALUES (?, ?)", self._terms)
        self.db.executemany("INSERT INTO bulk_terms (rowid, words) VALUES (?, ?)", self._bulk_terms)
        self.db.execute(
            f"""UPDATE record_titles SET turn = passages.id >> {TURN_SHIFT} FROM passages
                WHERE turn IS NULL AND passages.key = record_titles.key"""
        )
        if self._folders_changed:
            fold_projects(self.db)
        self.db.execute("COMMIT")

    def rollback(self) -> None:
        if self.db.in_transaction:
            self.db.execute("ROLLBACK")

    def add(self, session: int, file: int, batch: Batch, folder: Callable[[str], Folder]) -> None:
        """Add what was read from a file. `folder` describes a working folder by its path."""
        for uuid, added in batch.turns.items():
            if opening := added.opening:
                self._open_turn(session, file, opening, added.name, folder(opening.folder))
            if (turn := self._turn_in(file, uuid)) is not None:
                self._extend_turn(session, file, turn, added)
        self._add_requests(session, file, batch.requests)
        self._describe_session(session, batch)
        self.add_sightings(session, batch.sightings)

    def add_sightings(self, session: int, seen: list[sightings.Sighting]) -> None:
        sightings.save(self.db, session, seen)
        self.sightings += seen

    def add_passages(self, session: int, turn: int, passages: list[Passage]) -> None:
        # A fork repeats a record in the same turn, a compaction in the same session.
        known = {
            key
            for (key,) in self.db.execute(
                f"""SELECT passages.key FROM json_each(?)
                    CROSS JOIN passages ON passages.key = value
                    WHERE session = ? OR passages.id >> {TURN_SHIFT} = ?""",
                (json.dumps([passage.key for passage in passages]), session, turn),
            )
        }
        position = self.db.execute("SELECT passages FROM turns WHERE id = ?", (turn,)).get
        rows, length = [], 0
        for passage in passages:
            if passage.key in known or position > MAX_POSITION:
                continue
            known.add(passage.key)
            id = passage_id(turn, position, passage.tag)
            position += 1
            rows.append((id, passage.key, session, passage.part, passage.time, passage.text))
            if passage.text is None:
                self._bulk_terms.append((id, passage.terms))
            else:
                self._terms.append((id, passage.terms))
                length += len(passage.text)
        self.db.executemany("INSERT INTO passages VALUES (?, ?, ?, ?, ?, ?)", rows)
        self.db.execute(
            "UPDATE turns SET passages = ?, length = length + ? WHERE id = ?",
            (position, length, turn),
        )

    def _turn_in(self, file: int, uuid: str) -> int | None:
        sql = "SELECT min(id) FROM turns CROSS JOIN copies ON turn = id WHERE uuid = ? AND file = ?"
        turn: int | None = self.db.execute(sql, (uuid, file)).get
        return turn

    def _add_requests(self, session: int, file: int, requests: list[Request]) -> None:
        """The records of one reply count its tokens so far, so the highest figures are final."""
        turns = {uuid: self._turn_in(file, uuid) for uuid in {r.turn for r in requests}}
        self.db.executemany(
            """INSERT INTO requests VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10)
               ON CONFLICT DO UPDATE SET
               turn = coalesce(turn, ?3), time = min(time, ?4), input = max(input, ?6),
               output = max(output, ?7), cache_read = max(cache_read, ?8),
               cache_write = max(cache_write, ?9), long_cache_write = max(long_cache_write, ?10)""",
            [
                (session, record_key(r.id), turns[r.turn], r.time, r.model, *r.tokens)
                for r in requests
            ],
        )

    def _open_turn(
        self, session: int, file: int, opening: Opening, name: str, folder: Folder
    ) -> None:
        folder_id = self._folder_id(folder, has_branch=opening.branch not in ("", "HEAD"))
        # An id alone does not make another session's turn a copy: unrelated ones can share it.
        turn = self.db.execute(
            """SELECT id FROM turns WHERE uuid = ?1 AND ((started, name) = (?2, ?3)
                   OR EXISTS (SELECT 1 FROM copies WHERE turn = id AND session = ?4))
               LIMIT 1""",
            (opening.turn, opening.time, name, session),
        ).get
        if turn is None:
            who = opening.turn, opening.origin.value, opening.subagent, name
            self.db.execute(
                """INSERT INTO turns
                   (uuid, origin, subagent, name, folder, cwd, branch, started, ended)
                   VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?8)""",
                (*who, folder_id, opening.cwd, opening.branch, opening.time),
            )
            turn = self.db.last_insert_rowid()
        else:
            self._settle_place(turn, opening, folder, folder_id)
        self.db.execute(
            "INSERT OR IGNORE INTO copies VALUES (?1, ?2, ?3, ?4, ?4, ?5)",
            (turn, file, session, opening.offset, opening.copied),
        )

    def _settle_place(self, turn: int, opening: Opening, folder: Folder, folder_id: int) -> None:
        """A copy may name another branch, or no folder. Which was read first must not decide."""
        self.db.execute(
            """UPDATE turns SET (branch, cwd, folder) = (?3, ?4, ?6)
               WHERE id = ?1 AND (?4 = '', ?2, ?3, ?4, ?5) < (
                   cwd = '', (SELECT min(forked) FROM copies WHERE turn = ?1), branch, cwd,
                   (SELECT path FROM folders WHERE folders.id = turns.folder))""",
            (turn, opening.copied, opening.branch, opening.cwd, folder.path, folder_id),
        )

    def _extend_turn(self, session: int, file: int, turn: int, added: TurnBatch) -> None:
        self.db.execute("UPDATE turns SET ended = max(ended, ?) WHERE id = ?", (added.ended, turn))
        self.db.execute(
            "UPDATE copies SET end = max(end, ?) WHERE turn = ? AND file = ?",
            (added.end, turn, file),
        )
        self.add_passages(session, turn, added.passages)
        for table, rows in added.facts.items():
            self.db.executemany(_INSERT_FACT[table], [(turn, *row) for row in rows])
        for name, time in added.saved_outputs:
            self.db.execute(
                "INSERT OR IGNORE INTO saved_outputs (session, name, turn, time) VALUES (?,?,?,?)",
                (session, name, turn, time),
            )

    def _describe_session(self, session: int, batch: Batch) -> None:
        starts = [turn.opening.time for turn in batch.turns.values() if turn.opening]
        ends = [turn.ended for turn in batch.turns.values()]
        self.db.execute(
            """UPDATE sessions SET
               chosen_title = iif(?1 = '', chosen_title, ?1),
               generated_title = iif(?2 = '', generated_title, ?2),
               started = coalesce(min(started, ?3), started, ?3),
               ended = coalesce(max(ended, ?4), ended, ?4)
               WHERE id = ?5""",
            (
                batch.chosen_title,
                batch.generated_title,
                min(starts, default=None),
                max(ends, default=None),
                session,
            ),
        )
        self.db.executemany(
            "INSERT OR IGNORE INTO compactions VALUES (?, ?)",
            [(session, time) for time in batch.compactions],
        )
        self.db.executemany(
            "INSERT OR IGNORE INTO linked_files VALUES (?, ?)",
            [(session, path) for path in batch.linked_files],
        )
        self.db.executemany(
            "INSERT OR REPLACE INTO record_titles (key, session, title) VALUES (?, ?, ?)",
            [(key, session, title) for key, title in batch.record_titles],
        )

    def _folder_id(self, folder: Folder, has_branch: bool) -> int:
        if (folder, has_branch) not in self._folders:
            keys = comparable(folder.root), place_key(folder.path), repository_name(folder.remote)
            self.db.execute(
                """INSERT INTO folders VALUES (NULL, ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?2, ?8, ?9, ?10)
                   ON CONFLICT DO UPDATE SET has_branch = 1 WHERE ?7 AND NOT has_branch""",
                (*folder, has_branch, *keys),
            )
            self._folders_changed |= bool(self.db.changes())
            self._folders[folder, has_branch] = self.db.execute(
                """SELECT id FROM folders WHERE (path, root, remote, confirmed, clone, first_commit)
                                              = (?, ?, ?, ?, ?, ?)""",
                folder,
            ).get
        return self._folders[folder, has_branch]
