"""Tells whether a rule names a folder, however either of them is spelt."""

import glob
import os
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from recallctl.protocol.patterns import folder_glob
from recalld.paths import comparable, plain

_PLAIN_FOLDERS = re.compile(r"(?:/[^/*?[\0]+(?=/|$))+")


def folded(path: str) -> str:
    """Return a path or a glob as rules compare it.

    Case is folded on every system: a disk that ignores it can be mounted anywhere, and a rule
    that covers too much is the smaller harm.
    """
    path = comparable(path.replace("\\", "/").casefold())
    path = re.sub("^/system/volumes/data(?=/)", "", path)  # macOS has this second way in
    return os.path.normpath(path) if path else path


def globs_of(rules: Iterable[str]) -> list[str]:
    """Return all that the `exclude` rules may mean, given the links that exist now."""
    globs: list[str] = []
    for rule in rules:
        # A bracket may be a letter of the name, and a shell's `\ ` a space.
        for written in {folder_glob(rule), folder_glob(rule.replace("\\ ", " "))}:
            for pattern in {written, written.replace("/**/", "/"), written.replace("[", "[[]")}:
                globs += (pattern, *_through_links(pattern))
    return sorted(set(globs))


def is_named(globs: Iterable[str], folders: Iterable[str]) -> bool:
    """Tell whether a glob matches one of the folders, or a folder above one."""
    paths = {PurePosixPath(folded(way)) for folder in folders for way in _ways_to(folder)}
    candidates = {str(above) for path in paths for above in (path, *path.parents)}
    return any(
        fnmatchcase(candidate, pattern)
        for pattern in map(folded, globs)
        for candidate in candidates
    )


def _through_links(pattern: str) -> list[str]:
    """Agents record real paths. A link may come before the first wildcard, or be matched by one."""
    if not pattern.startswith("/"):
        return []
    start = _PLAIN_FOLDERS.match(pattern)
    found = [glob.escape(os.path.realpath(start[0])) + pattern[start.end() :]] if start else []
    real = {path: os.path.realpath(path) for path in glob.iglob(pattern)} if start else {}
    return found + [glob.escape(target) for path, target in real.items() if target != path]


def _ways_to(folder: str) -> set[str]:
    folder = plain(folder)
    is_local = folder.startswith("/") and "\0" not in folder
    return {folder, os.path.realpath(folder)} if is_local else {folder} - {""}
