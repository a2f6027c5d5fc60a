"""Shortens a very long line before it is decoded: one emoji makes Python's copy four times as big."""

import re

LONG_LINE_BYTES = 16 << 20

_HEAD_BYTES = 4 << 20  # at least as many characters as are indexed
_TAIL_BYTES = 4096  # a torn string may end in the start of the next record
_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.S)
# No escape or wide character holds a space, or six letters and digits in a row.
_CUT_AFTER = (re.compile(rb" "), re.compile(rb"[0-9A-Za-z]{6}"), re.compile(rb"(?=[\xc2-\xf4])"))


def shortened(line: bytes) -> bytes:
    """Leave out the middle of each of the line's long strings."""
    pieces, done = [], 0
    for match in _STRING.finditer(line):
        start, end = match.span()
        if end - start > _HEAD_BYTES + 2 * _TAIL_BYTES:
            head = _cut_near(line, start + _HEAD_BYTES) or start + 1
            tail = _cut_near(line, end - _TAIL_BYTES - 1) or end - 1
            pieces += [line[done:head], b"[...] "]
            done = tail
    return b"".join([*pieces, line[done:]])


def _cut_near(line: bytes, position: int) -> int | None:
    matches = (cut.search(line, position, position + _TAIL_BYTES) for cut in _CUT_AFTER)
    return next((match.end() for match in matches if match), None)
