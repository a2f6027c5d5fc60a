"""All that recall asks git. Whatever goes wrong, git is taken to have no answer.

What a user typed reaches git only after `--` or `--end-of-options`, and never through a shell.
"""

import os
import re
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

_TIMEOUT_SECONDS = 10
_LISTING_SECONDS = 60
_MOST_LISTED = 2000
# The user's settings must not start helpers, or change what is printed.
_GIT = (
    *("git", "--no-optional-locks", "--literal-pathspecs"),
    *("-c", "core.fsmonitor=false", "-c", "log.showSignature=false", "-c", "log.follow=false"),
    *("-c", "core.quotePath=false", "-c", "i18n.logOutputEncoding=UTF-8"),
)

CLOCK_SLACK_MS = 2000  # git keeps whole seconds
_FORMAT = "--format=%H%x00%at%x00%ct%x00%s%x00%b%x00"
_RENAME = re.compile(r"(?<!\d)(\d+)\0\nR\d+\0([^\0]+)\0([^\0]+)")

_BRANCHES = "refs/heads/"
# During a rebase HEAD is detached, and these say which branch it will return to.
_HEADS = ("HEAD", "rebase-merge/head-name", "rebase-apply/head-name")
_REFTABLE_STUB = ".invalid"
_MAX_BYTES = 4096
_EDGES_READ = 3


def run_git(root: Path, *arguments: str, seconds: float = _TIMEOUT_SECONDS) -> str:
    # A daemon that was started from a git hook has inherited that repository's GIT_DIR.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    try:
        return subprocess.run(
            [*_GIT, *arguments],
            cwd=root,
            env={**environment, "GIT_NO_LAZY_FETCH": "1"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=seconds,
            check=True,
        ).stdout.decode(errors="replace")
    except (OSError, ValueError, subprocess.SubprocessError):
        return ""


def listed_files(root: Path) -> list[str]:
    """Return the files that git would not ignore, if `root` is the top of a checkout."""
    if not os.path.exists(root / ".git"):
        return []
    listing = run_git(root, "ls-files", "-zco", "--exclude-standard", seconds=_LISTING_SECONDS)
    return listing.split("\0")[:-1]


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
    found = _log(root, "--no-merges", f"--max-age={since // 1000}", "HEAD", "--", path)
    edges = shallow_edges(root) if found else set()
    return [commit for commit in found if commit.hash not in edges]


def shallow_edges(root: Path) -> set[str]:
    """Return the commits whose parents a shallow clone lacks. Each seems to add every line."""
    listed = root / run_git(root, "rev-parse", "--git-path", "shallow").strip()
    try:
        named = listed.read_text(errors="replace").split()
    except OSError:
        return set()
    # A history that is no longer than the clone's depth has its true first commit listed too.
    return {hash for hash in named if len(named) > _EDGES_READ or _has_parent(root, hash)}


def _has_parent(root: Path, hash: str) -> bool:
    header = run_git(root, "cat-file", "commit", "--end-of-options", hash).partition("\n\n")[0]
    return "\nparent " in header


def commits_since(
    root: Path,
    revisions: list[str],
    since: int,
    paths: Sequence[str] = (),
    with_merges: bool = False,
) -> list[GitCommit]:
    """Return them newest first. With `paths`, only those that changed one."""
    options = [
        f"--max-age={since // 1000}",
        f"-{_MOST_LISTED}",
        *["--no-merges"] * (not with_merges),
    ]
    return _log(root, *options, "--end-of-options", *revisions, "--", *paths) if revisions else []


def subjects_made_on(root: Path, branch: str) -> set[str]:
    """Return the subjects of what was committed on a branch here, as far as its reflog tells."""
    options = ("--walk-reflogs", "-E", "--grep-reflog=^(commit|cherry-pick)", f"-{_MOST_LISTED}")
    return {commit.subject for commit in _log(root, *options, _BRANCHES + branch, "--")}


def merged_by(root: Path, hash: str) -> list[GitCommit]:
    """Return the commits that a merge brought in; none for any other commit."""
    span = f"{hash}^1..{hash}^2"
    return _log(root, "--no-merges", f"-{_MOST_LISTED}", "--end-of-options", span, "--")


def mentioning(root: Path, number: int) -> list[GitCommit]:
    """Return the commits of any branch whose message has `#number` or `!number`, oldest first."""
    return _log(root, "--all", "--reverse", "-E", f"--grep=[#!]{number:d}([^0-9]|$)", "--")


def branch_tips(root: Path, *names: str) -> list[str]:
    """Return the full names that these branches have here and on `origin`."""
    wanted = [f"{kind}{name}" for name in names for kind in (_BRANCHES, "refs/remotes/origin/")]
    listed = run_git(root, "for-each-ref", "--format=%(refname)", "--", *wanted).split("\n")
    return [name for name in wanted if name in listed]


def trunks(root: Path) -> list[str]:
    named = default_branch(str(root))
    return branch_tips(root, named) if named else branch_tips(root, "main", "master", "trunk")


def uncommitted(root: Path, paths: list[str]) -> set[str]:
    options = ("--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules")
    return {line[3:] for line in run_git(root, "status", *options, "--", *paths).split("\0")[:-1]}


def lines_with(root: Path, word: str) -> list[tuple[str, str]]:
    """Return each line of a tracked text file that has the word, with the file's path."""
    options = ("-I", "-z", "-w", "-F", "--no-color", "--no-line-number", "--no-column", "-e", word)
    found = (line.partition("\0") for line in run_git(root, "grep", *options).split("\n"))
    return [(path, text) for path, _, text in found if text]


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
    if hash in shallow_edges(root):
        return []
    options = ("-r", "-z", "--root", "--name-only", "--no-commit-id", "--end-of-options")
    return run_git(root, "diff-tree", *options, hash).split("\0")[:-1]


def blame(root: Path, path: str, first: int, last: int) -> dict[int, Blame]:
    """Map the number of each line that is committed to its commit."""
    options = ("--line-porcelain", "--no-textconv", "-w", "-M", f"-L{first:d},{last:d}")
    found: dict[int, Blame] = {}
    header: list[str] = []
    for field in run_git(root, "blame", *options, "--", path).split("\n"):
        header = [] if field.startswith("\t") else header or field.split()
        if field.startswith("filename ") and header[0].strip("0"):
            found[int(header[2])] = Blame(header[0], field.removeprefix("filename "))
    return found


def _log(root: Path, *arguments: str) -> list[GitCommit]:
    fields = run_git(root, "log", _FORMAT, *arguments).split("\0")
    rows = zip(*[iter(fields)] * 5, strict=False)
    return [
        GitCommit(
            hash.strip(), int(authored or 0) * 1000, int(committed or 0) * 1000, subject, body
        )
        for hash, authored, committed, subject, body in rows
    ]


# Hooks wait on the rest, so it reads git's own files and runs nothing.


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
