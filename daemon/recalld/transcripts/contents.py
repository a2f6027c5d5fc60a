"""What a transcript shows of the content of files. It is not masked, so it is never stored."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct


class Replacement(NamedTuple):
    old: str
    new: str
    everywhere: bool = False
    whole_lines: bool = False  # as in a patch
    takes_newline: bool = False  # a line that it empties is removed


class Change(Struct, frozen=True):
    """What a call does to a file. With nothing set, that is not known."""

    content: str | None = None  # it writes the whole file
    replacements: Sequence[Replacement] = ()
    deletes: bool = False


class Hunk(NamedTuple):
    """Where an edit landed. Its lines start with a sign, and their indentation is not reliable."""

    start: int  # counted from 0, in the file as it was
    lines: list[str]


class Stretch(NamedTuple):
    """Some lines of a file. A file that ends in a newline has an empty last line."""

    start: int
    lines: list[str | None]  # None for one that was cut short
    total: int | None = None


class Sight(Struct, frozen=True):
    """What a call's result shows of its file."""

    before: str | None = None  # the whole file, as an edit found it
    change: Change | None = None  # what was done, which the client may have adjusted
    hunks: Sequence[Hunk] = ()
    read: Stretch | None = None
    is_stale: bool = False  # the client saw that something else had changed the file
    doubt: str = ""  # why this may not be the file byte for byte


class Checkpoint(NamedTuple):
    """The agent's own copy of a file, in one of the session's side files."""

    path: str
    name: str
    time: int


def written(content: str) -> Change:
    return Change(content=content)


def replaced(old: str, new: str, everywhere: object = False) -> Change:
    return Change(replacements=[Replacement(old, new, everywhere is True)])


def patched(verb: str, lines: list[str]) -> Change:
    """Read one file's part of the `*** Begin Patch` notation."""
    if verb == "Add":
        return written("".join(f"{line[1:]}\n" for line in lines if line.startswith("+")))
    if verb == "Delete":
        return Change(deletes=True)
    hunks: list[list[str]] = [[]]
    for line in lines:
        if line.startswith("@@"):
            hunks.append([])
        elif not line.startswith("***"):
            hunks[-1].append(line or " ")

    def side(hunk: list[str], other: str) -> str:
        return "".join(f"{line[1:]}\n" for line in hunk if line[0] != other)

    return Change(
        replacements=[
            Replacement(side(hunk, "+"), side(hunk, "-"), whole_lines=True)
            for hunk in hunks
            if any(line[0] in "+-" for line in hunk)
        ]
    )


def numbered(listing: str, prefix: re.Pattern[str]) -> Stretch | None:
    """Read the first run of lines that are numbered in order. The prefix's group is the number."""
    first, lines = 0, list[str | None]()
    for line in listing.split("\n"):
        match = prefix.match(line)
        if match and (not lines or int(match[1]) == first + len(lines)):
            first = first if lines else int(match[1])
            lines.append(unless_cut(line[match.end() :]))
        elif lines:
            break
    return Stretch(first - 1, lines) if first else None


def unless_cut(line: str) -> str | None:
    """Agents cut a line at 2,000 characters, some without a mark."""
    is_cut = len(line) >= 2000 and (len(line) == 2000 or "truncated" in line[2000:2050])
    return None if is_cut else line
