"""Follows a transcript that has lost its last lines, without reading it all again.

The index lets go of the turns that those lines belonged to, and the new generation is read on from
the first of them. Whatever is not that simple is left to `edits`, and the session is read anew.
"""

import json

from msgspec import Struct
from msgspec.structs import replace

from recalld.archive.manifest import Generation, Manifest
from recalld.archive.segments import FILLER_END, Segments
from recalld.archive.sharing import common_size
from recalld.archive.store import SessionArchive, SessionKey
from recalld.index.ledger import Progress
from recalld.index.removal import Rewind
from recalld.index.sightings import Noticed
from recalld.index.text import Cleaner
from recalld.ingest.edits import changed_turns, rewritten
from recalld.secrets.known import Fingerprint, Known
from recalld.transcripts import FORMATS
from recalld.transcripts.model import PASS_BYTES, Reading

_LONGEST_LINE_BYTES = 1 << 20


class Rewound(Struct):
    rewind: Rewind
    old: Progress
    new: Progress


def find_rewind(
    session: SessionArchive,
    manifest: Manifest,
    progress: dict[str, Progress],
    patterns: tuple[str, ...],
    secrets: list[Fingerprint],
) -> Rewound | None:
    """It may raise ArchiveDamage."""
    key = session.key
    for old in rewritten(key, manifest):
        read = progress.get(old.folder)
        later = [g for g in manifest.generations if g.name == old.name and g.folder not in progress]
        if read and not read.superseded and len(later) == 1 and FORMATS[key.agent].is_timed:
            known = Known(secrets)
            ends = _Ends(key, session, old, later[0], Cleaner(patterns, known))
            if ends.is_small_change(read) and not session.is_damaged():
                return ends.rewound(read, patterns, known)
    return None


class _Ends:
    """The last part of two generations of one file, which agree up to the line at `cut`."""

    def __init__(
        self,
        key: SessionKey,
        session: SessionArchive,
        old: Generation,
        new: Generation,
        clean: Cleaner,
    ) -> None:
        self._key, self._name, self._clean = key, old.name, clean
        self._old, self._new = session.segments(old.folder), session.segments(new.folder)
        common = common_size(self._old, self._new)
        first = max(0, common - _LONGEST_LINE_BYTES)
        line_end = b"".join(self._new.read(first, common)).rfind(b"\n")
        self._cut = first + line_end + 1 if line_end >= 0 else 0

    def is_small_change(self, read: Progress) -> bool:
        sizes = self._old.extent().size, self._new.extent().size
        return (
            0 < self._cut <= read.offset
            and read.seen == sizes[0]
            and max(sizes) - self._cut <= PASS_BYTES
            and FILLER_END not in b"".join(self._new.read(self._cut))  # that is no edit
        )

    def rewound(self, read: Progress, patterns: tuple[str, ...], known: Known) -> Rewound | None:
        for offset, state in reversed([mark for mark in read.marks() if mark[0] < self._cut]):
            kept, at_cut = self._read(self._new, state, offset, self._cut, self._clean)
            noticed = Noticed(known)
            clean = Cleaner(patterns, known, noticed)
            lost, _ = self._read(self._old, at_cut, self._cut, read.size, clean)
            if noticed.take() or not _is_only_of_turns(lost):
                return None
            turns = {opening.turn for opening in lost.openings}
            turns.update((e.turn for e in lost.entries), (r.turn for r in lost.requests))
            starts = {o.turn: o.offset for o in reversed([*kept.openings, *lost.openings])}
            is_in_reach = all(starts.get(turn, -1) >= offset for turn in turns)
            if kept.entries and is_in_reach and lost.linked_files <= kept.linked_files:
                start = min([self._cut, *(starts[turn] for turn in turns)])
                state = self._read(self._new, state, offset, start, self._clean)[1]
                return self._from(start, state, sorted(turns), read)
        return None

    def _from(self, start: int, state: bytes, turns: list[str], read: Progress) -> Rewound:
        was, now = (
            self._read(each, state, start, each.extent().size, self._clean)[0]
            for each in (self._old, self._new)
        )
        old = Progress(read.folder, read.name, read.path, size=read.size, settled=read.settled)
        old.edited = json.dumps(changed_turns(was.entries, now.entries))
        new = replace(read, folder=self._new.folder.name, size=start, seen=start, offset=start)
        new.state, new.settled = state, False
        new.damaged, new.unknown = read.damaged - was.damaged, read.unknown - was.unknown
        new.keep_marks(mark for mark in read.marks() if mark[0] <= start)
        return Rewound(Rewind(old.folder, new.folder, start, turns), old, new)

    def _read(
        self, segments: Segments, state: bytes, start: int, end: int, clean: Cleaner
    ) -> tuple[Reading, bytes]:
        reader = FORMATS[self._key.agent].reader(self._key.session, self._name, state, clean)
        return reader.read(segments.read(start, end), start, end - start)[0], reader.save()


def _is_only_of_turns(lost: Reading) -> bool:
    """The index does not know which lines gave what it holds of a session as a whole."""
    titles = lost.chosen_title, lost.generated_title, lost.titles_by_record
    of_session = *titles, lost.compactions, lost.imported
    return not any(of_session) and all(request.turn for request in lost.requests)
