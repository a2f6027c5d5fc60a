"""Keeps every version of a file that is rewritten whole, at the cost of what changed.

A journal is a generation of JSON lines: numbered pieces of text, and versions that list them.
"""

import json
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from io import BytesIO
from pathlib import Path

import zstandard

from recalld.archive.durable import make_folder, replace_file
from recalld.archive.segments import PatchedSegments, Segments
from recalld.transcripts.model import PIECE

# Pieces start with their newline, so that a line is the same piece whatever follows it.
# This gives the first line one too.
_LEAD = b"\n"


class _Log:
    """A journal's lines, less any that are damaged."""

    def __init__(self, stored: bytes) -> None:
        self.pieces: dict[int, bytes] = {}
        self.runs: list[list[int]] = []  # of the newest version
        self.checksum = 0
        for line in stored.split(b"\n"):
            with suppress(ValueError, KeyError, TypeError, AttributeError, RecursionError):
                record = json.loads(line)
                if PIECE in record:
                    text = record[PIECE].encode(errors="surrogateescape")
                    self.pieces[int(record["number"])] = text
                else:
                    runs = [[int(start), int(stop)] for start, stop in record["version"]]
                    self.runs, self.checksum = runs, record["crc32"]

    def newest(self) -> bytes:
        limit = max(self.pieces, default=0) + 1
        numbers = (n for start, stop in self.runs for n in range(max(start, 0), min(stop, limit)))
        return b"".join(self.pieces.get(number, b"") for number in numbers).removeprefix(_LEAD)


def add_version(segments: Segments, data: bytes, cut: Callable[[bytes], list[bytes]]) -> None:
    stored = b"".join(segments.read())
    log = _Log(stored)
    known: dict[bytes, list[int]] = {}
    for number, piece in log.pieces.items():
        known.setdefault(piece, []).append(number)

    lines: list[object] = []
    numbers, used = [], Counter[bytes]()
    following = max(log.pieces, default=-1) + 1
    for piece in filter(None, cut(_LEAD + data)):
        # A piece that occurs twice is kept twice: the same words may be said again.
        if used[piece] == len(copies := known.setdefault(piece, [])):
            copies.append(following + len(lines))
            lines.append({"number": copies[-1], PIECE: piece.decode(errors="surrogateescape")})
        numbers.append(copies[used[piece]])
        used[piece] += 1

    runs, checksum = _runs(numbers), zlib.crc32(data)
    if (runs, checksum) != (log.runs, log.checksum):
        lines.append({"version": runs, "crc32": checksum})
    if lines:
        added = "".join(json.dumps(line) + "\n" for line in lines).encode()
        whole = stored + (b"" if stored[-1:] in b"\n" else b"\n") + added
        segments.append_from(BytesIO(whole), len(whole))
    write_plain_copy(plain_copy(segments.folder), data)


def write_plain_copy(path: Path, data: bytes) -> None:
    make_folder(path.parent)
    replace_file(path, zstandard.ZstdCompressor(write_checksum=True).compress(data))


def plain_copy(journal: Path) -> Path:
    """Return where the newest version also lies as it is, so that `zstd` alone can recover it."""
    return journal.parent / ".newest" / f"{journal.name.rpartition('.')[0]}.zst"


class Newest(PatchedSegments):
    """Reads a journal's newest version in place of its lines."""

    def __init__(self, folder: Path, known_size: int = 0) -> None:
        super().__init__(folder)
        log = _Log(b"".join(super().read()))
        self.data = log.newest()
        is_short = self.extent().size < known_size
        if is_short or not log.runs or zlib.crc32(self.data) != log.checksum:
            self.lost.add(folder)
        # It is written after the journal, so it is trusted only when that cannot be.
        if self.lost:
            with suppress(OSError, zstandard.ZstdError):
                self.data = zstandard.decompress(plain_copy(folder).read_bytes())
                self.lost.clear()

    def read(self, start: int = 0, end: int | None = None) -> Iterator[bytes]:
        yield self.data[start:end]


def _runs(numbers: Iterable[int]) -> list[list[int]]:
    runs: list[list[int]] = []
    for number in numbers:
        if runs and runs[-1][1] == number:
            runs[-1][1] += 1
        else:
            runs.append([number, number + 1])
    return runs
