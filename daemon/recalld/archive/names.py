"""Turns any id or path into a name that is safe in a folder."""

import hashlib
import os
import re
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import quote

from recalld.errors import BadRequest

UNOWNED_PREFIX = "_"
GENERATION_FOLDER = re.compile(rb"[\w%~-][\w%~.-]{0,210}@\d{1,9}")

_LONGEST_NAME = 200  # bytes; file systems allow 255
_UNOWNED = re.compile(UNOWNED_PREFIX + "[0-9a-f]{24}")


def session_name(session: str, path: str) -> str:
    """Return the name to file under. A file that no session owns gets one from its path."""
    is_usable = session.isprintable() and len(quote(session, safe="")) <= _LONGEST_NAME
    if session and is_usable:
        return session
    return ("" if session else UNOWNED_PREFIX) + _digest(session or path)


def is_unowned(name: str) -> bool:
    return bool(_UNOWNED.fullmatch(name))


def folder_name(name: str) -> str:
    quoted = re.sub(r"^\.", "%2E", quote(os.fsencode(name), safe=""))
    return quoted if len(quoted) <= _LONGEST_NAME + 2 else f"{quoted[:100]}-{_digest(name)}"


def subfolders(folder: Path) -> list[str]:
    """Names that start with a dot are the archive's own, and are left out."""
    try:
        with os.scandir(folder) as entries:
            return sorted(e.name for e in entries if e.is_dir() and e.name[0] != ".")
    except FileNotFoundError:
        return []


def _digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:24]


def complete_id(prefix: str, ids: Iterable[str], what: str) -> str | None:
    """Return the id that a user means: the one typed, or else the only one that starts so."""
    matches = meant_by(prefix, ids) if prefix else []
    if len(matches) > 1:
        raise BadRequest(f"{prefix!r} starts several {what} ({', '.join(matches[:3])}); type more")
    return matches[0] if matches else None


def meant_by(prefix: str, ids: Iterable[str]) -> list[str]:
    """Return the ids that fit best. Some differ only in case, so the case as typed comes first."""
    alike = sorted({id for id in ids if id.lower().startswith(prefix.lower())})
    as_typed = [id for id in alike if id.startswith(prefix)] or alike
    return [id for id in as_typed if len(id) == len(prefix)] or as_typed
