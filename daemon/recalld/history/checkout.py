"""Reads what is checked out in a folder from git's own files. Hooks wait on it, so no git runs."""

import os
from pathlib import Path

_BRANCHES = "refs/heads/"
# During a rebase HEAD is detached, and these say which branch it will return to.
_HEADS = ("HEAD", "rebase-merge/head-name", "rebase-apply/head-name")
_REFTABLE_STUB = ".invalid"
_MAX_BYTES = 4096


def checkout_root(folder: str) -> Path | None:
    """Return the top of the clone or worktree that `folder` lies in."""
    try:
        if not os.path.isabs(folder):
            return None
        start = Path(os.path.realpath(folder))
        for candidate in (start, *start.parents):
            # A repository of dotfiles would otherwise swallow every project in the home folder.
            if candidate != start and candidate in (Path.home(), Path("/")):
                break
            if os.path.exists(candidate / ".git"):
                return candidate
    except ValueError:
        pass
    return None


def checked_out_branch(folder: str) -> str | None:
    """Return None outside a repository, and on a detached HEAD."""
    if git := _git_folder(folder):
        for name in _HEADS:
            reference = _read(git / name).removeprefix("ref: ")
            if reference.startswith(_BRANCHES) and reference != _BRANCHES + _REFTABLE_STUB:
                return reference.removeprefix(_BRANCHES)
    return None


def default_branch(folder: str) -> str | None:
    """Return the branch that `origin` calls its main one, if the clone has noted it."""
    git = _git_folder(folder)
    head = _read(git / _read(git / "commondir") / "refs/remotes/origin/HEAD") if git else ""
    return head.partition("refs/remotes/origin/")[2] or None


def _git_folder(folder: str) -> Path | None:
    if not (root := checkout_root(folder)):
        return None
    # In a worktree or a submodule, `.git` is a file that says where the real one is.
    link = _read(root / ".git").removeprefix("gitdir:").strip()
    return root / (link or ".git")


def _read(path: Path) -> str:
    try:
        if not path.is_file():
            return ""
        with path.open("rb") as file:
            return file.read(_MAX_BYTES).decode(errors="replace").strip()
    except (OSError, ValueError):
        return ""
