"""Cuts a turn's entries into passages, the units that a query matches.

A passage's id packs its turn, its position in the turn, its kind and its size. A term's list
of ids is therefore all that scoring needs: no row is read for a passage that does not rank.
"""

import hashlib
from bisect import bisect
from collections.abc import Iterator

from msgspec import Struct

from recalld.index.error_lines import error_lines
from recalld.index.tokens import terms_of_texts
from recalld.transcripts.model import Action, Entry, Kind

PASSAGE_CHARS = 800
MAX_ENTRY_CHARS = 1_000_000

TURN_SHIFT = 28
POSITION_SHIFT = 8
KIND_SHIFT = 4
KEY_SHIFT = 15  # below it, a key counts the passages of one entry
MAX_POSITION = (1 << TURN_SHIFT - POSITION_SHIFT) - 1
# In SQL, `{KIND_BIT} & mask` keeps the passages whose kind is in a mask.
KIND_BIT = f"1 << (id >> {KIND_SHIFT} & 15)"

BULK_KINDS = frozenset({Kind.RESULT, Kind.THINKING})
_KINDS = tuple(Kind)  # several times as quick as calling the enum
_SIZE_LIMITS = [8 * 2 ** (size_class / 1.5) for size_class in range(1, 16)]
# When these work, their result only says so, or repeats the call.
_ACKNOWLEDGED = frozenset({Action.EDIT, Action.TODO, Action.PLAN})
_BREAKS = ("\n\n", "\n", ". ", "。", " ")


class Passage(Struct, array_like=True, gc=False):
    key: int
    tag: int  # the low bits of its id
    part: int
    time: int
    text: str | None
    terms: bytes = b""


def passage_id(turn: int, position: int, tag: int) -> int:
    return turn << TURN_SHIFT | position << POSITION_SHIFT | tag


def turn_range(turn: int) -> tuple[int, int]:
    """Return the lowest and highest id that a passage of `turn` can have."""
    return turn << TURN_SHIFT, (turn + 1 << TURN_SHIFT) - 1


def kind_of(id: int) -> Kind:
    return _KINDS[id >> KIND_SHIFT & 15]


def position_of(id: int) -> int:
    return id >> POSITION_SHIFT & MAX_POSITION


def typical_size(size_class: int) -> float:
    return 8 * 2 ** ((size_class + 0.5) / 1.5)


def record_key(record: str, position: int = 0) -> int:
    """Return the key of an entry's first passage. Its other passages count up from it."""
    digest = hashlib.blake2b(f"{record}/{position}".encode(), digest_size=6).digest()
    return int.from_bytes(digest) << KEY_SHIFT


class Cutter:
    """Terms are found for many passages at once, so theirs are empty until `finish`."""

    def __init__(self) -> None:
        self._passages: list[Passage] = []
        self._texts: list[str] = []

    def cut(self, entry: Entry, key: int) -> list[Passage]:
        """Return the passages of an entry whose text has been cleaned."""
        passages: list[Passage] = []
        for kind, text in _texts(entry):
            is_bulk = kind in BULK_KINDS
            for part, piece in enumerate(
                [text] if is_bulk or len(text) < PASSAGE_CHARS else split(text)
            ):
                if piece:
                    tag = kind << KIND_SHIFT | bisect(_SIZE_LIMITS, len(piece))
                    stored = None if is_bulk else piece
                    passages.append(Passage(key + len(passages), tag, part, entry.time, stored))
                    self._texts.append(piece)
        self._passages += passages
        return passages

    def finish(self) -> None:
        for passage, terms in zip(self._passages, terms_of_texts(self._texts), strict=True):
            passage.terms = terms


def _texts(entry: Entry) -> list[tuple[Kind, str]]:
    call, kind, text = entry.call, entry.kind, entry.text
    action = call.action if call else None
    if kind is Kind.RESULT:
        if entry.failed or action is Action.RUN:
            return [(kind, text), (Kind.ERROR, error_lines(text, entry.failed))]
        return [] if action in _ACKNOWLEDGED else [(kind, text)]
    if call and kind is Kind.EDIT:
        kept = set(text.split("\n")) if entry.replaced else ()
        removed = "\n".join([line for line in entry.replaced.split("\n") if line not in kept])
        return [(kind, f"{call.subject}\n{text}"), (Kind.CALL, removed)]
    return [(kind, text)]


def split(text: str, size: int = PASSAGE_CHARS) -> Iterator[str]:
    """Yield pieces that join up to `text` exactly, cut at the strongest break in reach."""
    start = 0
    while len(text) - start > size * 5 // 4:
        end = start + size
        for separator in _BREAKS:
            if (found := text.rfind(separator, start + size // 3, end)) >= 0:
                end = found + len(separator)
                break
        yield text[start:end]
        start = end
    if start < len(text):
        yield text[start:]
