"""A project's files, as far as git would not ignore them."""

import os
import posixpath
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from recalld.errors import BadRequest
from recalld.git import listed_files

MAX_FILES = 200_000
MAX_FILE_BYTES = 1 << 20
# Other people's code, even where it is committed.
_FOREIGN = frozenset(["node_modules", "vendor", "site-packages"])


class Tree:
    """Paths are relative to `root`. Links are left out: they could lead out of the project."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.files: set[str] = set()
        for path in listed_paths(root):
            if _FOREIGN.isdisjoint(path.split("/")) and path.isprintable() and self._is_plain(path):
                self.files.add(path)
            if len(self.files) > MAX_FILES:
                raise BadRequest(f"{root} has over {MAX_FILES:,} files; list some in .gitignore")

    def named(self, name: str) -> list[str]:
        return sorted(path for path in self.files if posixpath.basename(path) == name)

    def text(self, path: str) -> str:
        """Return a manifest's text, or nothing."""
        with suppress(OSError):
            if path in self.files:
                with open(self.root / path, "rb") as file:
                    return file.read(MAX_FILE_BYTES).decode("utf-8-sig", "replace")
        return ""

    def _is_plain(self, path: str) -> bool:
        return os.path.isfile(file := self.root / path) and not file.is_symlink()


def listed_paths(root: Path) -> Iterable[str]:
    return listed_files(root) or _walk(root, "", [])


def join(*pieces: str) -> str:
    """Join paths, resolving dots. The root is the empty path."""
    path = posixpath.normpath(posixpath.join(*pieces))
    return "" if path == "." else path


def folders_above(path: str) -> Iterator[str]:
    """Yield a file's folder, and each above it up to the root."""
    while path:
        yield (path := posixpath.dirname(path))


def _walk(root: Path, folder: str, rules: list[tuple[str, Any]]) -> Iterator[str]:
    rules = [*rules, *((folder, rule) for rule in _ignore_rules(root / folder / ".gitignore"))]
    try:
        entries = list(os.scandir(root / folder))
    except (OSError, ValueError):  # a path with a NUL is no folder either
        return
    for entry in entries:
        path, is_folder = folder + entry.name, entry.is_dir(follow_symlinks=False)
        if entry.name == ".git" or entry.name in _FOREIGN or _is_ignored(path, is_folder, rules):
            continue
        if not is_folder:
            yield path
        elif not any(os.path.exists(f"{entry.path}/{mark}") for mark in (".git", "pyvenv.cfg")):
            yield from _walk(root, f"{path}/", rules)


def _ignore_rules(file: Path) -> Iterator[Any]:
    from pathspec import GitIgnoreSpec

    with suppress(OSError):
        for line in file.read_text("utf-8-sig", "replace").splitlines() if file.is_file() else []:
            with suppress(ValueError):  # git skips a malformed pattern too
                # pathspec lets `a/**` match the folder `a` itself, which would hide its exceptions.
                line = f"{line}/*" if line.endswith("/**") else line
                yield from GitIgnoreSpec.from_lines([line]).patterns


def _is_ignored(path: str, is_folder: bool, rules: list[tuple[str, Any]]) -> bool:
    """The last rule that matches the entry itself decides; its folders were judged before."""
    for folder, rule in reversed(rules):
        inside = path[len(folder) :]
        for spelling in [inside, f"{inside}/"][: 1 + is_folder] if rule.regex else []:
            matches = rule.regex.finditer(spelling)
            if any(match.end() == len(spelling) or not match.lastgroup for match in matches):
                return bool(rule.include)
    return False
