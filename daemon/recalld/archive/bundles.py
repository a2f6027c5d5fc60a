"""Shows a file that holds many sessions as a folder, with a file for each session's part.

A part can then be archived, excluded and forgotten like any other file of its session.
"""

import errno
import os
import zlib
from array import array
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import NamedTuple

import msgspec

from recalld.archive import opencode_database
from recalld.times import parse_time
from recalld.transcripts import FORMATS
from recalld.transcripts.fields import Object, children, is_plain, parsed_object
from recalld.transcripts.model import Bundle

_BUNDLES = [bundle for format in FORMATS.values() for bundle in format.bundles]


class Part(NamedTuple):
    size: int  # only an estimate in a database
    written: int
    mark: int  # changes with its content, where the size and the time may not


class _Listing(NamedTuple):
    signature: object
    parts: dict[str, Part]
    lines: dict[str, "array[int]"]  # where each line of a part starts


_listings: dict[str, _Listing] = {}  # by path; each is replaced whole, so threads may share them


def bundle_at(path: str) -> Bundle | None:
    name = os.path.basename(path)
    return next((bundle for bundle in _BUNDLES if fnmatchcase(name, bundle.file)), None)


def is_part(path: str) -> bool:
    return bundle_at(os.path.dirname(path)) is not None


def signature(path: str) -> object:
    """Return what changes whenever a bundle does. A database writes to its log first."""
    found = []
    for name in (path, f"{path}-wal"):
        with suppress(OSError):
            status = os.stat(name)
            found.append((name, status.st_ino, status.st_size, status.st_mtime_ns))
    return found


def parts_of(path: str) -> dict[str, Part]:
    """Return a bundle's parts by name, or raise OSError."""
    return _listing(path).parts


def find_part(path: str) -> Part:
    """Raise OSError if there is none."""
    if is_part(path) and (part := parts_of(os.path.dirname(path)).get(os.path.basename(path))):
        return part
    raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), path)


def exists(path: str) -> bool:
    """For any file or part. A bundle that cannot be read just now has lost nothing."""
    try:
        return os.path.lexists(path) or bool(find_part(path))
    except OSError as error:
        return not isinstance(error, FileNotFoundError | NotADirectoryError)


def read_part(path: str) -> bytes:
    find_part(path)
    file, name = os.path.split(path)
    if not ((bundle := bundle_at(file)) and bundle.owner):
        return opencode_database.read_session(file, name)
    if bundle.listed_in:
        lines = [line for _, line in _lines(bundle, file)]
    else:
        with open(file, "rb") as opened:
            starts = map(opened.seek, _listing(file).lines.get(name, ()))
            lines = [opened.readline() for _ in starts]
    # Asked again, for the file may have been rewritten since it was listed.
    return b"".join(line for line in lines if _owner(bundle, line)[0] == name)


def _listing(path: str) -> _Listing:
    now, known, bundle = signature(path), _listings.get(path), bundle_at(path)
    if known and known.signature == now:
        return known
    listing = _Listing(now, {}, {})
    if not (bundle and os.path.isfile(path)):
        return listing
    if not bundle.owner:
        listing.parts.update((n, Part(*p)) for n, *p in opencode_database.list_sessions(path))
    for start, line in _lines(bundle, path) if bundle.owner else ():
        name, time = _owner(bundle, line)
        if name:
            size, written, mark = listing.parts.get(name, (0, 0, 0))
            listing.parts[name] = Part(size + len(line), max(written, time), zlib.crc32(line, mark))
            listing.lines.setdefault(name, array("q")).append(start)
    _listings[path] = listing
    return listing


def _lines(bundle: Bundle, path: str) -> Iterator[tuple[int, bytes]]:
    with open(path, "rb") as file:
        if bundle.listed_in:
            records = children(parsed_object(file.read()), bundle.listed_in)
            yield from ((0, msgspec.json.encode(record) + b"\n") for record in records)
            return
        start = 0
        for line in file:
            yield start, line
            start += len(line)


def _owner(bundle: Bundle, line: bytes) -> tuple[str, int]:
    """Return the name of the part that a line belongs to, if any, and its time."""
    try:
        record = msgspec.json.decode(line, type=Object)
    except (ValueError, RecursionError):
        record = parsed_object(line)
    session, time = bundle.owner(record) if bundle.owner else ("", 0)
    return f"{session}.jsonl" if is_plain(session) else "", parse_time(time) or 0
