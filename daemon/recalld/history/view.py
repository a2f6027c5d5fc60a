"""One consistent view of the past: the index, with the archive behind it for whole turns."""

import json
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import apsw

from recalld.archive.manifest import Generation
from recalld.archive.segments import PatchedSegments, Segments
from recalld.archive.store import Archive, SessionKey
from recalld.errors import ArchiveDamage
from recalld.history.deadline import check_deadline
from recalld.history.gaps import FROZEN_NOTE
from recalld.index import ledger
from recalld.index.batch import clean_entry
from recalld.index.passages import KIND_BIT, MAX_ENTRY_CHARS, kind_of, record_key, turn_range
from recalld.index.saved_outputs import read_saved_output
from recalld.index.text import Cleaner, printable
from recalld.transcripts import FORMATS
from recalld.transcripts.model import Clean, Entry, Kind, Origin, Reading, only_cut, passes

_FILES = """FROM files JOIN sessions ON sessions.id = session
            WHERE (machine, agent, uuid) = (?, ?, ?)"""
_Read = tuple[dict[str, int], Reading]  # with the ids of the wanted turns, by their uuids


class StoredPassage(NamedTuple):
    id: int
    part: int
    text: str

    @property
    def kind(self) -> Kind:
        return kind_of(self.id)


class Span(NamedTuple):
    """The stretch of an archived file that holds some turns."""

    key: SessionKey
    folder: str
    name: str
    start: int
    end: int
    turns: str  # JSON, from uuid to id; unrelated sessions can share a uuid


@dataclass(frozen=True)
class History:
    db: apsw.Connection
    archive: Archive
    clean: Cleaner
    lost: set[Path] = field(default_factory=set, kw_only=True)  # segments read around so far

    def passages(self, turn: int, kinds: Collection[Kind]) -> list[StoredPassage]:
        """Return a turn's passages in order. Results and thinking are not stored."""
        rows = self.db.execute(
            f"""SELECT id, part, text FROM passages
               WHERE id BETWEEN ? AND ? AND {KIND_BIT} & ? AND text IS NOT NULL""",
            (*turn_range(turn), kind_mask(kinds)),
        )
        return list(map(StoredPassage._make, rows))

    def passages_by_id(self, ids: list[int]) -> list[StoredPassage]:
        rows = self.db.execute(
            """SELECT passages.id, part, text FROM json_each(?) AS wanted
               CROSS JOIN passages ON passages.id = wanted.value WHERE text IS NOT NULL""",
            (json.dumps(ids),),
        )
        return list(map(StoredPassage._make, rows))

    def entries(self, turns: Collection[int], session: int | None = None) -> dict[int, list[Entry]]:
        """Read whole turns from the archive, cleaned; from all copies, or from one session's."""
        return self._entries_in(self._readings(turns, session), turns, frozenset(Kind))

    def with_attached(self, turn: int, kinds: Collection[Kind]) -> tuple[list[Entry], list[str]]:
        """Return a turn's entries of some kinds, and the files and selections that came with it."""
        read = list(self._readings([turn], None))
        texts = (text for ids, reading in read for id, text in reading.attached if id in ids)
        attached = [self.clean(text, MAX_ENTRY_CHARS) for text in texts]
        return self._entries_in(read, [turn], kinds)[turn], attached

    def spans(self, turns: Collection[int], session: int | None = None) -> list[Span]:
        rows = self.db.execute(
            """SELECT machine, agent, sessions.uuid, files.folder, files.name, min(start), max(end),
                      json_group_object(turns.uuid, turn)
               FROM copies JOIN turns ON turns.id = turn JOIN files ON files.id = file
               JOIN sessions ON sessions.id = files.session
               WHERE turn IN (SELECT value FROM json_each(?1)) AND (?2 IS NULL OR sessions.id = ?2)
               GROUP BY file
               ORDER BY superseded, forked, max(end) - min(start) DESC, 3, 4""",
            (json.dumps(list(turns)), session),
        )
        return [Span(SessionKey(*row[:3]), *row[3:]) for row in rows]

    def whole(self, span: Span) -> Span:
        """Widen a span to all of its file."""
        size = self.db.execute(f"SELECT size {_FILES} AND folder = ?", (*span.key, span.folder)).get
        return span._replace(start=0, end=size)

    def side_files(self, key: SessionKey, under: str) -> dict[str, tuple[str, int]]:
        """Map the name of each of a session's files under a folder to its place and size."""
        sql = f"SELECT name, folder, size {_FILES} AND name GLOB ? || '/*' AND NOT superseded"
        return {name: (folder, size) for name, folder, size in self.db.execute(sql, (*key, under))}

    def read(self, span: Span, clean: Clean) -> Iterator[Reading]:
        """Entries come unmasked. `clean` is for what the reader keeps, such as a call's subject."""
        segments = self.segments(span.key, span.folder)
        dating = [] if FORMATS[span.key.agent].is_timed else self._generations(span)
        for reading in readings(span.key, span.name, segments, span.end, span.start, clean):
            check_deadline()
            for generation in dating:
                generation.fill_in(reading)
            yield reading

    def segments(self, key: SessionKey, folder: str) -> Segments:
        return PatchedSegments(self.archive.session(key).folder / folder, self.lost)

    def notes(self, session: str) -> list[str]:
        """Say what is missing from a session whose turns have just been read."""
        damage = [
            printable(f"{path} is damaged, and was left out; run `recallctl check --deep`.")
            for path in sorted(self.lost)
        ]
        return [FROZEN_NOTE, *damage] if ledger.is_frozen(self.db, session) else damage

    def _readings(self, turns: Collection[int], session: int | None) -> Iterator[_Read]:
        for span in self._separate_spans(turns, session):
            ids = json.loads(span.turns)
            yield from ((ids, reading) for reading in self.read(span, self.clean))

    def _entries_in(
        self, read: Iterable[_Read], turns: Collection[int], kinds: Collection[Kind]
    ) -> dict[int, list[Entry]]:
        found: dict[int, list[Entry]] = {turn: [] for turn in turns}
        seen = set()
        for ids, reading in read:
            for entry in reading.entries:
                check_deadline()
                turn = ids.get(entry.turn)
                if turn is None or (turn, entry.record, entry.position) in seen:
                    continue
                if entry.kind in kinds and not self._answers_earlier_turn(entry, turn):
                    seen.add((turn, entry.record, entry.position))
                    if entry.saved_as:
                        entry.text = self._saved_output(turn, entry.saved_as) or entry.text
                    found[turn].append(clean_entry(entry, self.clean))
        return found

    def _separate_spans(self, turns: Collection[int], session: int | None) -> list[Span]:
        """Read on from a summary, the rest of the turn that it interrupted would seem its own."""
        sql = """SELECT turns.id FROM json_each(?) CROSS JOIN turns ON turns.id = value
                 WHERE origin = ?"""
        rows = self.db.execute(sql, (json.dumps(list(turns)), Origin.SUMMARY.value))
        summaries = [turn for (turn,) in rows]
        groups = [set(turns) - set(summaries), *([turn] for turn in summaries)]
        return [span for group in groups for span in self.spans(group, session)]

    def _generations(self, span: Span) -> list[Generation]:
        """Return the one that the span lies in; none if the manifest is damaged."""
        with suppress(ArchiveDamage):
            manifest = self.archive.session(span.key).load()
            return [found for found in manifest.generations if found.folder == span.folder]
        return []

    def _answers_earlier_turn(self, entry: Entry, turn: int) -> bool:
        """Reading from mid-file, a late result to an earlier turn's call looks like this turn's."""
        if not entry.call or entry.call.tool:
            return False
        sql = "SELECT 1 FROM passages WHERE key = ? AND id BETWEEN ? AND ?"
        key = record_key(entry.record, entry.position)
        return not self.db.execute(sql, (key, *turn_range(turn))).get

    def _saved_output(self, turn: int, name: str) -> str:
        """A fork gets no copy of the file, so any session that holds the turn may have it."""
        row = self.db.execute(
            """SELECT machine, agent, uuid, folder, files.size
               FROM saved_outputs JOIN files USING (session, name)
               JOIN sessions ON sessions.id = session
               WHERE turn = ? AND name = ? AND NOT superseded LIMIT 1""",
            (turn, name),
        ).get
        if not row:
            return ""
        segments = self.segments(SessionKey(*row[:3]), row[3])
        return read_saved_output(segments.read, row[4])


def readings(
    key: SessionKey,
    name: str,
    segments: Segments,
    end: int,
    start: int = 0,
    clean: Clean = only_cut,
) -> Iterator[Reading]:
    """Read a stretch of an archived file. It must start where a turn does."""
    reader = FORMATS[key.agent].reader(key.session, name, b"", clean)
    for reading, _ in passes(reader, lambda offset: segments.read(offset, end), start, end):
        yield reading


def kind_mask(kinds: Collection[Kind]) -> int:
    return sum(1 << kind for kind in kinds)
