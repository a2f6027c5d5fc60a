"""Finds the repository that a working folder belongs to, without running git."""

import os
import re
from pathlib import Path

from recalld.archive.manifest import Repository

_WORKTREES = re.compile(r"[/\\](?:\.claude[/\\]worktrees|\.worktrees)[/\\]")
_REMOTE = re.compile(r'^\[remote "([^"\n]+)"\][^\[]*?^\s*url\s*=\s*(\S+)', re.M)
_CREDENTIALS = re.compile(r"(?<=://)[^/]*@")


def find_repository(folder: str) -> Repository:
    """Worktrees and subfolders fold into their repository, by name if they no longer exist."""
    try:
        if folder.startswith("/") and (repository := _on_disk(os.path.realpath(folder))):
            return repository
    except (OSError, ValueError):
        pass
    root = _WORKTREES.split(folder, maxsplit=1)[0]
    return Repository(root.rstrip("/\\") or root)


def _on_disk(folder: str) -> Repository | None:
    # A repository of dotfiles would otherwise swallow every project in the home folder.
    limits = os.path.expanduser("~"), "/"
    while True:
        marker = os.path.join(folder, ".git")
        if os.access(marker, os.F_OK):
            if os.path.isdir(marker):
                return Repository(folder, _remote(Path(marker)), confirmed=True)
            if os.path.isfile(marker):
                return _linked(Path(folder), Path(marker))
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
    except OSError:
        return ""
    return _CREDENTIALS.sub("", remotes.get("origin") or next(iter(remotes.values()), ""))
