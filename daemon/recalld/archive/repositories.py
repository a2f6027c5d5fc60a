"""Finds the repository that a working folder belongs to."""

import os
import re
import stat
import sys
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from recalld.archive.manifest import Repository
from recalld.git import run_git
from recalld.paths import repository_name, usual_spelling, without_credentials

_WORKTREES = re.compile(r"[/\\](?:\.claude[/\\]worktrees|\.worktrees)[/\\]")
_REMOTE = re.compile(r'^\[remote "([^"\n]+)"\][^\[]*?^[ \t]*url\s*=\s*(\S+)', re.M)
_first_commits: dict[tuple[str, str], str] = {}


def find_repository(folder: str) -> Repository:
    """Worktrees and subfolders fold into their repository, by name if that cannot be read."""
    try:
        return read_repository(folder)
    except PermissionError:
        return _by_name(folder)


def read_repository(folder: str) -> Repository:
    """The same, but raise PermissionError if the read that would tell is denied."""
    folder = usual_spelling(folder)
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
    root = _WORKTREES.split(usual_spelling(folder), maxsplit=1)[0]
    return Repository(root.rstrip("/\\") or root)


def _on_disk(folder: str) -> Repository | None:
    # A repository of dotfiles would otherwise swallow every project in the home folder.
    limits = os.path.expanduser("~"), "/"
    while True:
        marker = Path(folder, ".git")
        with suppress(FileNotFoundError, NotADirectoryError):
            if stat.S_ISDIR(mode := marker.stat().st_mode):
                return _described(Path(folder), marker)
            if stat.S_ISREG(mode):
                return _linked(Path(folder), marker)
        if (folder := os.path.dirname(folder)) in limits:
            return None


def _linked(folder: Path, marker: Path) -> Repository:
    """In a worktree or a submodule, `.git` is a file that says where the real one is."""
    link = os.fsdecode(marker.read_bytes()).removeprefix("gitdir:").strip()
    git = (folder / link).resolve()
    if git.parent.name != "worktrees":
        return _described(folder, git)
    common = git.parent.parent
    root = common.parent if common.name in (".git", ".bare") else common
    return _described(root, common)


def _described(root: Path, git: Path) -> Repository:
    clone = ""
    with suppress(FileNotFoundError, NotADirectoryError):
        made = (git / "description").stat()  # written by `init` or `clone`, and then left alone
        clone = f"{made.st_mtime_ns // 1_000_000}-{made.st_ino}"
    return Repository(str(root), _remote(git), confirmed=True, clone=clone)


def cloned_at(repository: Repository) -> int:
    """Return when its `.git` was made, or 0."""
    time = repository.clone.partition("-")[0]
    return int(time) if time.isdecimal() else 0


def with_first_commit(repository: Repository) -> Repository:
    """Only this runs git, and once for each clone that has a commit."""
    key = repository.root, repository.clone
    if repository.clone and not _first_commits.get(key):
        first = ("rev-list", "--max-parents=0", "--first-parent", "HEAD", "--")
        _first_commits[key] = run_git(Path(repository.root), *first).strip()
    return replace(repository, first_commit=_first_commits.get(key, ""))


def with_remote(repository: Repository, remote: str) -> Repository:
    """Add what an agent recorded of a repository that was gone before recall could read it."""
    if repository.confirmed or repository.remote:
        return repository
    return replace(repository, remote=remote)


def is_same(one: Repository, other: Repository) -> bool:
    """Tell whether two states, seen at one path, are proven to be of one repository."""
    if has_same_remote(one, other) or (one.clone and one.clone == other.clone):
        return True
    # Repositories that were made from one template share their first commit, but not their name.
    is_renamed = len({last_name(one.remote), last_name(other.remote)} - {""}) == 2
    return bool(one.first_commit) and one.first_commit == other.first_commit and not is_renamed


def has_same_remote(one: Repository, other: Repository) -> bool:
    return bool(one.remote) and repository_name(one.remote) == repository_name(other.remote)


def last_name(remote: str) -> str:
    return repository_name(remote).rpartition("/")[2]


def _remote(git: Path) -> str:
    try:
        remotes = dict(_REMOTE.findall((git / "config").read_text("utf-8", "replace")))
    except (FileNotFoundError, NotADirectoryError):
        return ""
    return without_credentials(remotes.get("origin") or next(iter(remotes.values()), ""))
