"""Changes to the user's files: shown first, backed up, and written whole or not at all."""

import copy
import difflib
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from recallctl.errors import RecallError
from recallctl.protocol.agents import AGENTS
from recallctl.protocol.files import write_whole
from recallctl.setup import json_text
from recallctl.setup.json_text import Object

Content = str | None  # None: there is no such file

# The folders that `setup` makes if they are missing.
_MADE = {"skills", "recall", "learn", "agents", "hooks", "opencode", "plugins", "systemd", "user"}


def _changed_lines(before: str, after: str) -> list[str]:
    lines = list(difflib.unified_diff(before.splitlines(), after.splitlines(), n=0))[2:]
    return [f"{line[0]} {line[1:]}" for line in lines if line[0] != "@" and line[1:]]


@dataclass(frozen=True)
class Edit:
    """`change` runs again when the edit is applied: Claude Code may write while we ask."""

    piece: str
    path: Path
    change: Callable[[Content], Content]
    compare: Callable[[str, str], list[str]] = _changed_lines

    @property
    def agent(self) -> str:
        """A piece for an agent other than Claude Code starts with its name."""
        name = self.piece.partition(" ")[0]
        return name if name in AGENTS else ""

    @property
    def title(self) -> str:
        name, _, part = self.piece.partition(" ")
        if self.agent:
            return f"{part.capitalize() or 'MCP server'} for {AGENTS[name].title}"
        return "MCP server" if name == "mcp" else name.capitalize()

    def contents(self) -> tuple[Content, Content]:
        """Return the file as it is, and as it should be."""
        try:
            before = read(self.path)
            return before, self.change(before)
        except ValueError as error:
            raise RecallError(f"{self.path}: {error}; fix it and run setup again") from error

    def is_needed(self) -> bool:
        before, after = self.contents()
        return before != after

    def check_writable(self) -> None:
        target = Path(os.path.realpath(self.path))
        folder = next(parent for parent in target.parents if parent.exists())
        if not folder.is_dir():
            raise RecallError(f"cannot write {self.path}: {folder} is not a folder")
        for path in (target, folder):
            if path.exists() and not os.access(path, os.W_OK):
                raise RecallError(f"cannot write {self.path}: {path} is read-only")


def json_edit(
    piece: str,
    path: Path,
    change: Callable[[Object], None],
    parse: Callable[[str], Object] = json_text.parse,
) -> Edit:
    """`change` alters the file's object in place. A file that it leaves empty is deleted."""

    def change_text(text: Content) -> Content:
        present = parse(text or "")
        change(wanted := copy.deepcopy(present))
        if wanted == present:
            return text
        return unless_empty(path, json_text.rewrite(text or "", wanted))

    def compare(before: str, after: str) -> list[str]:
        return json_text.differences(parse(before), parse(after))

    return Edit(piece, path, change_text, compare)


def unless_empty(path: Path, text: str) -> Content:
    """Settings that hold nothing without recall's were made by `setup`. A link never was."""
    is_empty = "".join(text.split()) in ("", "{}", '{"version":1}')
    return None if is_empty and not path.is_symlink() else text


def read(path: Path) -> Content:
    try:
        return path.read_bytes().decode()
    except (FileNotFoundError, NotADirectoryError):
        return None


def read_json(path: Path) -> Object:
    try:
        return json_text.parse(read(path) or "")
    except ValueError as error:
        raise RecallError(f"{path}: {error}; fix it and run setup again") from error


def write(path: Path, content: str) -> None:
    """Replace the file that `path` leads to, keeping its mode. A new file is private."""
    target = Path(os.path.realpath(path))
    target.parent.mkdir(parents=True, exist_ok=True)

    def keep_mode(descriptor: int) -> None:
        if target.exists():
            os.fchmod(descriptor, target.stat().st_mode & 0o777)

    write_whole(target, content.encode(), keep_mode)


def prune_folders(path: Path) -> None:
    """Remove the folders that were there for this file alone, if it is gone."""
    with suppress(OSError):  # it holds something else too
        for folder in takewhile(lambda folder: folder.name in _MADE, path.parents):
            folder.rmdir()
