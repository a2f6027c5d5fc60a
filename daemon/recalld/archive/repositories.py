"""Finds the repository that a working folder belongs to, without running git."""

import os
import re
import stat
import sys
from contextlib import suppress
from pathlib import Path

from recalld.archive.manifest import Repository

_WORKTREES = re.compile(r"[/\\](?:\.claude[/\\]worktrees|\.worktrees)[/\\]")
_REMOTE = re.compile(r'^\[remote "([^"\n]+)"\][^\[]*?^[ \t]*url\s*=\s*(\S+)', re.M)
_CREDENTIALS = re.compile(r"(?<=://)[^/]*@")


def find_repository(folder: str) -> Repository:
    """Worktrees and subfolders fold into their repository, by name if that cannot be read."""
    try:
        return read_repository(folder)
    except PermissionError:
        return _by_name(folder)


def read_repository(folder: str) -> Repository:
    """The same, but raise PermissionError if the read that would tell is denied."""
    try:
        if folder.startswith("/") and (repository := _on_disk(os.path.realpath(folder))):
            return repository
    except PermissionError:
        raise
    except (OSError, ValueError):
        pass
    return _by_name(folder)


def why_denied(error: PermissionError) -> str:
    remedy = "; give recalld Full Disk Access in System Settings" * (sys.platform == "darwin")
    return f"cannot read {error.filename}: permission denied{remedy}"


def _by_name(folder: str) -> Repository:
    root = _WORKTREES.split(folder, maxsplit=1)[0]
    return Repository(root.rstrip("/\\") or root)


def _on_disk(folder: str) -> Repository | None:
    # A repository of dotfiles would otherwise swallow every project in the home folder.
    limits = os.path.expanduser("~"), "/"
    while True:
        marker = Path(folder, ".git")
        with suppress(FileNotFoundError, NotADirectoryError):
            if stat.S_ISDIR(mode := marker.stat().st_mode):
                return Repository(folder, _remote(marker), confirmed=True)
            if stat.S_ISREG(mode):
                return _linked(Path(folder), marker)
        if (folder := os.path.dirname(folder)) in limits:
            return None


def _linked(folder: Path, marker: Path) -> Repository:
    """In a worktree or a submodule, `.git` is a file that says where the real one is."""
    link = os.fsdecode(marker.read_bytes()).removeprefix("gitdir:").strip()
    git = (folder / link).resolve()
    if git.parent.name != "worktrees":
        return Repository(str(folder), _remote(git), confirmed=True)
    common = git.parent.parent
    root = common.parent if common.name in (".git", ".bare") else common
    return Repository(str(root), _remote(common), confirmed=True)


def _remote(git: Path) -> str:
    try:
        remotes = dict(_REMOTE.findall((git / "config").read_text("utf-8", "replace")))
    except (FileNotFoundError, NotADirectoryError):
        return ""
    return _CREDENTIALS.sub("", remotes.get("origin") or next(iter(remotes.values()), ""))
