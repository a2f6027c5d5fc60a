"""The secrets that the user has had removed, and how bytes are read without them.

Filler of the same length takes a secret's place, so every offset holds. Sources are read the same
way, so one that still has the secret goes on matching its copy, and never brings it back.
"""

import io
import json
import logging
import os
import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO, Self, cast
from urllib.parse import quote, quote_plus

from msgspec import Struct

from recalld.archive.durable import (
    make_folder,
    read_document,
    replace_file,
    sync_folder,
    write_document,
)
from recalld.archive.marks import spare_folder
from recalld.archive.names import folder_name
from recalld.secrets.known import Fingerprint, Known, spellings_of

KIND = "removed"

FILLER = b"[removed]"
_KEY_LINE = re.compile(r"[A-Za-z0-9+/=]{32,}")
# A command's JSON, in a transcript's line, in a journal's piece.
_ESCAPE_DEPTH = 3
_BACKSLASHES_SEEN = 16

log = logging.getLogger(__name__)


class Removal(Struct, frozen=True):
    """One secret: the digest, size and anchor of each way to write it, and never the value."""

    id: str
    spellings: tuple[tuple[bytes, int, int], ...]

    def __post_init__(self) -> None:
        if not re.fullmatch("[0-9a-f]{16}", self.id):
            raise ValueError("a removal's id must be 16 hexadecimal digits")

    @classmethod
    def of(cls, value: str) -> Self:
        value = value.replace("\r\n", "\n")
        # A key's lines are also listed with numbers, or indented.
        written = {
            *spellings_of(value),
            value.replace("\n", "\r\n"),
            *_KEY_LINE.findall(value * ("\n" in value)),
        }
        written |= {encode(text, safe="") for text in written for encode in (quote, quote_plus)}
        for _ in range(_ESCAPE_DEPTH):
            written |= {escaped for text in written for escaped in _in_json(text)}
        spellings = sorted(Fingerprint.of(text, KIND)[:3] for text in written)
        return cls(Fingerprint.of(value, KIND).digest[:8].hex(), tuple(spellings))

    def fingerprints(self) -> list[Fingerprint]:
        return [Fingerprint(*spelling, KIND, is_words=False) for spelling in self.spellings]


class Scrubber:
    def __init__(self, removals: tuple[Removal, ...]) -> None:
        self._known = Known(each for removal in removals for each in removal.fingerprints())
        self._margin = max((secret.size for secret in self._known), default=0) + _BACKSLASHES_SEEN

    def spans(self, data: bytes) -> list[tuple[int, int]]:
        spans: list[tuple[int, int]] = []
        for start, end, _ in sorted(self._known.in_bytes(data)):
            before = data[max(0, start - _BACKSLASHES_SEEN) : start]
            start += (len(before) - len(before.rstrip(b"\\"))) % 2  # an escape is left whole
            if spans and start < spans[-1][1]:
                start, end = spans[-1][0], max(end, spans.pop()[1])
            spans.append((start, end))
        return spans

    def scrub(self, data: bytes) -> bytes:
        if not (spans := self.spans(data)):
            return data
        scrubbed = bytearray(data)
        for start, end in spans:
            size = end - start
            filler = FILLER.ljust(size, b"*") if size >= len(FILLER) else b"*" * size
            # It may stand as a number.
            scrubbed[start:end] = b"9" * size if data[start:end].isdigit() else filler
        return bytes(scrubbed)

    def around(self, start: int, end: int) -> tuple[int, int]:
        """Return what must be read to see each secret that reaches into a stretch."""
        return max(0, start - self._margin), end + self._margin

    def read(self, read: Callable[[int, int], bytes], start: int, end: int) -> bytes:
        first, last = self.around(start, end)
        return self.scrub(read(first, last))[start - first : end - first]

    def view(self, file: BinaryIO) -> BinaryIO:
        return cast(BinaryIO, _View(file, self)) if self._known else file


scrubber_of = lru_cache(maxsize=2)(Scrubber)


class Removals:
    """Each machine writes its own files, and those of all count."""

    def __init__(self, archive: Path, machine: str) -> None:
        self._archive, self._own = archive, archive / folder_name(machine) / ".removed"
        self.all = self._load()

    @property
    def scrubber(self) -> Scrubber:
        return scrubber_of(self.all)

    def begin(self, removal: Removal) -> None:
        """It counts as unfinished, also after a crash, until `finish`."""
        make_folder(self._own)
        replace_file(self._own / f"{removal.id}.unfinished", b"")
        write_document(self._own / f"{removal.id}.json", removal)
        self.all = self._load()

    def unfinished(self) -> list[Removal]:
        return [r for r in self.all if (self._own / f"{r.id}.unfinished").exists()]

    def finish(self, removal: Removal) -> None:
        (self._own / f"{removal.id}.unfinished").unlink()
        sync_folder(self._own)

    def reconcile_spare(self) -> None:
        """Give the archive and the spare folder the removals that only the other has."""
        folders = self._own, spare_folder(self._archive) / self._own.name
        for source, target in (folders, folders[::-1]):
            for path in source.glob("*.json"):
                if not (target / path.name).exists():
                    make_folder(target)
                    replace_file(target / path.name, path.read_bytes())
        self.all = self._load()

    def _load(self) -> tuple[Removal, ...]:
        found = {}
        for path in sorted(self._archive.glob("*/.removed/*.json")):
            try:
                found[path.name] = read_document(path, Removal)
            except (OSError, ValueError):
                log.warning("%s is damaged; remove that secret again", path)
        return tuple(found[name] for name in sorted(found))


class _View(io.RawIOBase):
    def __init__(self, file: BinaryIO, scrubber: Scrubber) -> None:
        self._file, self._scrubber = file, scrubber

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        return self._file.seek(offset, whence)

    def read(self, size: int = -1) -> bytes:
        start = self._file.tell()
        end = self._file.seek(0, os.SEEK_END) if size < 0 else start + size
        data = self._scrubber.read(self._read, start, end)
        self._file.seek(start + len(data))
        return data

    def _read(self, start: int, end: int) -> bytes:
        self._file.seek(start)
        return self._file.read(end - start)


def _in_json(text: str) -> Iterator[str]:
    for is_ascii in (False, True):
        yield (escaped := json.dumps(text, ensure_ascii=is_ascii)[1:-1])
        yield escaped.replace("/", "\\/")
        yield re.sub("[<>&]", lambda sign: f"\\u{ord(sign[0]):04x}", escaped)  # as Go writes it
