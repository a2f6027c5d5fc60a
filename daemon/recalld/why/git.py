"""Asks git about a repository. Whatever goes wrong, git is taken to have no answer.

What a user typed reaches git only after `--` or `--end-of-options`, and never through a shell.
"""

import re
from pathlib import Path
from typing import NamedTuple

from recalld.git import run_git

CLOCK_SLACK_MS = 2000  # git keeps whole seconds
_FORMAT = "--format=%H%x00%at%x00%ct%x00%s%x00%b%x00"
_RENAME = re.compile(r"(?<!\d)(\d+)\0\nR\d+\0([^\0]+)\0([^\0]+)")


class GitCommit(NamedTuple):
    hash: str
    authored: int  # a rebase keeps this time
    committed: int
    subject: str
    body: str


class Blame(NamedTuple):
    hash: str
    path: str  # what the file was called then


def describe(root: Path, revision: str) -> GitCommit | None:
    found = _log(root, "-1", "--end-of-options", f"{revision}^{{commit}}", "--")
    return found[0] if found else None


def commits_touching(root: Path, path: str, since: int) -> list[GitCommit]:
    return _log(root, "--no-merges", f"--max-age={since // 1000}", "HEAD", "--", path)


def previous_change(root: Path, hash: str, path: str) -> GitCommit | None:
    found = _log(root, "-1", "--end-of-options", f"{hash}^", "--", path)
    return found[0] if found else None


def former_names(root: Path, path: str, since: int) -> list[tuple[str, int]]:
    """Return what a file was called before, newest first, each with when it was renamed."""
    options = ("--follow", "--name-status", "-z", "--format=%ct", f"--max-age={since // 1000}")
    names = []
    for time, old, new in _RENAME.findall(run_git(root, "log", *options, "HEAD", "--", path)):
        if new == path:  # git also follows a copy to its source, which is another file
            names.append((old, int(time) * 1000))
            path = old
    return names


def changed_files(root: Path, hash: str) -> list[str]:
    options = ("-r", "-z", "--root", "--name-only", "--no-commit-id", "--end-of-options")
    return run_git(root, "diff-tree", *options, hash).split("\0")[:-1]


def blame(root: Path, path: str, line: int) -> Blame | None:
    """Return None also for a line that is not committed yet."""
    options = ("--porcelain", "--no-textconv", "-w", "-M", f"-L{line:d},{line:d}")
    header, *fields = run_git(root, "blame", *options, "--", path).split("\n")
    hash = header.partition(" ")[0]
    names = [field.removeprefix("filename ") for field in fields if field.startswith("filename ")]
    return Blame(hash, names[0]) if hash.strip("0") and names else None


def _log(root: Path, *arguments: str) -> list[GitCommit]:
    fields = run_git(root, "log", _FORMAT, *arguments).split("\0")
    rows = zip(*[iter(fields)] * 5, strict=False)
    return [
        GitCommit(
            hash.strip(), int(authored or 0) * 1000, int(committed or 0) * 1000, subject, body
        )
        for hash, authored, committed, subject, body in rows
    ]
