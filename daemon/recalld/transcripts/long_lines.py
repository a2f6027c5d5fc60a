"""Shortens a very long line before it is decoded: one emoji makes a string four times as big."""

import re

LONG_LINE_BYTES = 16 << 20

_KEPT_BYTES = 4 << 20  # at least as many characters as are indexed
_REACH_BYTES = 16 << 10
_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.S)
# After a word, so that no secret is halved; or else outside any escape or wide character.
_CUTS = (
    re.compile(rb'[ "]|\\n'),
    re.compile(rb"(?<!\\)(?<!\\u)(?<!\\u.)(?<!\\u..)(?<!\\u...)(?![\x80-\xbf]|\\u[dD][c-fC-F])"),
)


def shortened(line: bytes) -> bytes:
    """Keep only the start of each of the line's long strings."""
    pieces, done = [], 0
    for match in _STRING.finditer(line):
        start, end = match.span()
        if end - start > _KEPT_BYTES + 2 * _REACH_BYTES:
            pieces += [line[done : _cut_near(line, start + _KEPT_BYTES) or start + 1], b" [...]"]
            # A torn string runs into the start of the next record.
            done = end - (2 if line.endswith(b'{"', start, end) else 1)
    return b"".join([*pieces, line[done:]])


def _cut_near(line: bytes, position: int) -> int | None:
    matches = (cut.search(line, position, position + _REACH_BYTES) for cut in _CUTS)
    return next((match.end() for match in matches if match), None)
