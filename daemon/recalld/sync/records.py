"""Replicates the small things: tombstones, removed secrets and notes. Each group is one object."""

import zlib
from collections.abc import Callable
from typing import Any, Literal

import msgspec
from msgspec import Struct

from recalld.archive.marks import EVERYWHERE, Marks
from recalld.archive.removals import Removal
from recalld.archive.store import SessionKey
from recalld.errors import BadObject
from recalld.local import LocalData
from recalld.memory.replication import export_notes, merge_notes
from recalld.state.database import StateUnusable
from recalld.sync.envelope import sorted_json
from recalld.sync.layout import RECORDS, Shard, group_of, session_place
from recalld.sync.progress import Expiry, Progress
from recalld.sync.vault import Vault

MARKS, REMOVALS = "marks", "removed"
# So that one new note does not send them all.
_NOTE_GROUPS = [f"notes{number:x}" for number in range(16)]
_KINDS = "forgotten", "frozen", EVERYWHERE

Record = dict[str, Any]


class Mark(Struct):
    id: str
    kind: Literal["forgotten", "frozen", "everywhere"]
    agent: str
    session: str
    announced: int = 0


class Records:
    def __init__(
        self,
        local: LocalData,
        vault: Vault,
        progress: Progress,
        problems: list[str],
        now: Callable[[], int],
    ) -> None:
        self._local, self._vault, self._progress = local, vault, progress
        self._problems, self._now = problems, now
        self._machine = local.archive.machine

    def have_changed(self) -> bool:
        exported = self._progress.exported
        return any(self._tag(of) != exported.get(group) for group, of in self._export().items())

    def receive(self, machine: str, shard: Shard) -> None:
        """Merge the objects that are new. Marks sort first."""
        merged = self._progress.merged
        merged -= {n for n in merged if n.startswith(f"{machine}/") and n not in shard.records}
        for name in shard.records:
            if name not in merged:
                self._merge(machine, name)

    def send(self, shard: Shard) -> None:
        """What the store has stays in it, unless a record of the same id takes its place."""
        for group, records in self._export().items():
            old = [name for name in shard.records if group_of(name) == group]
            if self._tag(records) == self._progress.exported.get(group) and (old or not records):
                continue
            read = {n: of for n in old if (of := self._merge(self._machine, n)) is not None}
            records = self._export().get(group, []) if read else records
            kept = {record["id"]: record for of in read.values() for record in of}
            if group == MARKS:
                union = {r["id"]: {**r, "announced": self._now()} for r in records} | kept
            else:
                union = kept | {record["id"]: record for record in records}
            self._replace(shard, group, list(read), [union[id] for id in sorted(union)])
            self._progress.exported[group] = self._tag(records)

    def _replace(self, shard: Shard, group: str, old: list[str], records: list[Record]) -> None:
        name = f"{self._machine}/{RECORDS}/{group}-{self._tag(records)}.age"
        if records and name not in old:
            self._vault.put_document(name, records)
            shard.records = sorted({*shard.records, name})
            self._progress.merged.add(name)
            if group == MARKS:
                self._apply_marks(self._machine, records)
        replaced = [other for other in old if other != name]
        self._vault.store.delete(replaced)
        shard.records = [other for other in shard.records if other not in replaced]

    def _export(self) -> dict[str, list[Record]]:
        marks = [
            Mark(f"{kind}/{agent}/{session}", kind, agent, session)  # type: ignore[arg-type]
            for kind in _KINDS
            for agent, session in sorted(self._marks(self._machine, kind).own())
        ]
        groups: dict[str, list[Record]] = {group: [] for group in _NOTE_GROUPS}
        try:
            with self._local.state.read() as db:
                for note in export_notes(db):
                    groups[_NOTE_GROUPS[zlib.crc32(note["id"].encode()) % len(groups)]].append(note)
        except StateUnusable as error:
            self._problems.append(f"notes were not synced: {error}")
            groups = {}
        removals = msgspec.to_builtins(list(self._local.archive.removals.all))
        return {MARKS: msgspec.to_builtins(marks), REMOVALS: removals, **groups}

    def _merge(self, machine: str, name: str) -> list[Record] | None:
        try:
            records = self._vault.get_document(name, list[Record])
            try:
                if group_of(name) == MARKS:
                    self._apply_marks(machine, records)
                elif group_of(name) == REMOVALS:
                    self._apply_removals(records)
                else:
                    self._apply_notes(records)
            except ValueError as error:
                raise self._vault.bad(name, f"is malformed ({error})") from None
        except (BadObject, StateUnusable) as error:
            self._problems.append(str(error))
            return None
        self._progress.merged.add(name)
        return records

    def _apply_removals(self, records: list[Record]) -> None:
        for removal in msgspec.convert(records, list[Removal]):
            if removal not in self._local.archive.removals.all:
                self._local.remove_secret(removal)

    def _apply_notes(self, records: list[Record]) -> None:
        forgotten = {session for _, session in self._local.archive.tombstones}
        with self._local.state.write() as db:
            merge_notes(db, self._local.clean, records, forgotten.__contains__)

    def _apply_marks(self, machine: str, records: list[Record]) -> None:
        """Only `everywhere` binds another machine. The rest is its writer's own backup."""
        is_own, archive = machine == self._machine, self._local.archive
        marks = [m for m in msgspec.convert(records, list[Mark]) if is_own or m.kind == EVERYWHERE]
        forgotten = set(archive.tombstones)
        if keys := {
            SessionKey(machine, mark.agent, mark.session)
            for mark in marks
            if mark.kind != "frozen" and (mark.agent, mark.session) not in forgotten
        }:
            self._local.erase(keys, {key.session for key in keys})
        held = {kind: set(self._marks(machine, kind).own()) for kind in _KINDS}
        for mark in marks:
            if (mark.agent, mark.session) not in held[mark.kind]:
                self._marks(machine, mark.kind).add(mark.agent, mark.session, mark.announced)
            place = session_place(self._vault.key, mark.agent, mark.session)
            if mark.kind == EVERYWHERE and (is_own or place not in self._progress.expiring):
                self._progress.expiring[place] = Expiry(mark.announced, is_own)

    def _marks(self, machine: str, kind: str) -> Marks:
        return Marks(self._local.archive.folder, machine, kind)

    def _tag(self, records: list[Record]) -> str:
        return self._vault.key.tag(RECORDS, sorted_json(records))
