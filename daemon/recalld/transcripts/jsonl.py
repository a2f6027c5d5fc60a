"""Cuts a byte stream into JSON records, however it was damaged or cut into appends."""

import codecs
import json
import math
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Generic, TypeVar

import msgspec

from recalld.transcripts.fields import LONE_SURROGATE

MAX_LINE_BYTES = 64 << 20
LONG_LINE_BYTES = 16 << 20  # from here on, its long strings are shortened
# Each attempt may scan the rest of the line, so their number must be bounded.
MAX_SALVAGE_ATTEMPTS = 200
OBJECT_START = re.compile(r'\{\s*"')
JSON_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.S)

_BLANK = b" \t\r\n"
_GAP = re.compile("\ufeff?[ \t\r]*")
_LONGEST_TOKEN = len(r"\ud83d\ude00")
_LENIENT = json.JSONDecoder(strict=False, parse_constant=lambda _: None)

_KEPT_BYTES = 4 << 20  # at least as many characters as are indexed
_REACH_BYTES = 16 << 10
# After a word, so that no secret is halved; or else outside any escape or wide character.
_CUTS = (
    re.compile(rb'[ "]|\\n'),
    re.compile(rb"(?<!\\)(?<!\\u)(?<!\\u.)(?<!\\u..)(?<!\\u...)(?![\x80-\xbf]|\\u[dD][c-fC-F])"),
)

T = TypeVar("T")


class Lines(Generic[T]):
    """Iterates over `(record, start, end)`. A stretch of damage yields None for its record.

    Offsets are those of the record itself, not of its line, so that they do not depend on
    whether the newline had been written yet. `offset` is where the next read should start.
    """

    def __init__(
        self,
        decoder: msgspec.json.Decoder[T],
        is_record: Callable[[dict[str, Any]], bool],
        chunks: Iterable[bytes],
        offset: int,
        budget: int,
    ) -> None:
        self._decoder = decoder
        self._is_record = is_record  # tells a record from an object nested in a torn one
        self._chunks = chunks
        self._stop = offset + budget
        self.offset = offset

    def __iter__(self) -> Iterator[tuple[T | None, int, int]]:
        decode = self._decoder.decode
        for line, size, complete in split_lines(self._chunks, MAX_LINE_BYTES):
            start, end = self.offset, self.offset + size
            if size > LONG_LINE_BYTES:
                line = without_long_strings(line)
            try:
                if line[:1] != b"{" or line[-1:] != b"}":
                    raise ValueError
                record = decode(line)
            except (ValueError, RecursionError):
                found = self._salvage(line, start, complete)
                if len(line) < size:  # offsets within it are lost, so it is taken whole or not yet
                    records = [record for record, _, _ in found] or [None]
                    is_whole = complete or records[-1] is not None
                    found = [(record, start, end) for record in records if is_whole]
                if not complete:
                    # The line may still be growing: keep its whole records, wait for the rest.
                    while found and found[-1][0] is None:
                        found.pop()
                    end = found[-1][2] if found else start
                yield from found
            else:
                yield record, start, end
            self.offset = end + complete
            if self.offset >= self._stop:
                return

    def _salvage(self, line: bytes, start: int, complete: bool) -> list[tuple[T | None, int, int]]:
        lead = len(line) - len(line.removeprefix(codecs.BOM_UTF8).lstrip(_BLANK))
        body = line[lead:].rstrip(_BLANK)
        start += lead
        if not body:
            return []
        try:
            return [(self._decoder.decode(body), start, start + len(body))]
        except (ValueError, RecursionError):
            pass

        # This error handler keeps invalid bytes, so that offsets can be worked out exactly.
        text = body.decode("utf-8", "surrogateescape")
        found: list[tuple[T | None, int, int]] = []
        done = 0
        for value, first, last in self._objects(text, complete):
            skipped = text[done:first]
            if skipped.strip():
                found.append((None, start, start + _size(skipped)))
            start += _size(skipped)
            end = start + _size(text[first:last])
            found += ((record, start, end) for record in self._convert(value))
            start, done = end, last
        if done < len(text):
            found.append((None, start, start + _size(text[done:])))
        return found

    def _objects(self, text: str, complete: bool) -> Iterator[tuple[dict[str, Any], int, int]]:
        position = failures = last_end = 0
        while failures < MAX_SALVAGE_ATTEMPTS and (match := OBJECT_START.search(text, position)):
            try:
                value, end = _LENIENT.raw_decode(text, match.start())
            except (ValueError, RecursionError) as error:
                if not complete and _may_be_unfinished(error):
                    return  # what is nested in it must not pass for a record
                failures += 1
                position = match.end()
                continue
            if _GAP.fullmatch(text, last_end, match.start()) or self._is_record(value):
                yield value, match.start(), end
                last_end = end
            position = end

    def _convert(self, value: dict[str, Any]) -> list[T | None]:
        """A field of an unexpected type is damage, and the rest of its record is kept."""
        if (record := self._decode(value)) is not None:
            return [record]
        sound = {key: item for key, item in value.items() if self._decode({key: item}) is not None}
        return [None, self._decode(sound)] if self._is_record(sound) else [None]

    def _decode(self, value: dict[str, Any]) -> T | None:
        try:
            text = LONE_SURROGATE.sub("\ufffd", json.dumps(value, ensure_ascii=False))
            return self._decoder.decode(text)
        except (ValueError, RecursionError):
            return None


def _may_be_unfinished(error: Exception) -> bool:
    if not isinstance(error, json.JSONDecodeError):
        return True
    return error.msg.startswith("Unterminated") or len(error.doc) - error.pos <= _LONGEST_TOKEN


def _size(text: str) -> int:
    return len(text.encode("utf-8", "surrogateescape"))


def split_lines(
    chunks: Iterable[bytes], longest: float = math.inf
) -> Iterator[tuple[bytes, int, bool]]:
    """Yield each line, its size, and whether its newline came. One past `longest` comes empty."""
    held: list[bytes] = []
    size = 0
    for chunk in chunks:
        start = 0
        while (end := chunk.find(b"\n", start)) >= 0:
            line = chunk[start:end]
            if size:
                size += len(line)
                line = b"".join([*held, line]) if size <= longest else b""
                held = []
            yield line, size or len(line), True
            size, start = 0, end + 1
        size += len(chunk) - start
        if 0 < size <= longest:
            held.append(chunk[start:])
        else:
            held = []
    if size:
        yield b"".join(held), size, False


def without_long_strings(line: bytes) -> bytes:
    """Keep only the start of each, before decoding: one emoji makes a string four times as big."""
    pieces, done = [], 0
    for match in JSON_STRING.finditer(line):
        start, end = match.span()
        if end - start > _KEPT_BYTES + 2 * _REACH_BYTES:
            pieces += [line[done : _cut_near(line, start + _KEPT_BYTES) or start + 1], b" [...]"]
            # A torn string runs into the start of the next record.
            done = end - (2 if line.endswith(b'{"', start, end) else 1)
    return b"".join([*pieces, line[done:]])


def _cut_near(line: bytes, position: int) -> int | None:
    matches = (cut.search(line, position, position + _REACH_BYTES) for cut in _CUTS)
    return next((match.end() for match in matches if match), None)
