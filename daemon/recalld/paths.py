"""One spelling of a path, and of a remote. Nothing here looks at the disk."""

import ntpath
import posixpath
import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

_VERBATIM_SHARE = re.compile(r"^[/\\]{2}[?.][/\\]UNC[/\\]", re.I)
_BEFORE_DRIVE = re.compile(r"^(?:[/\\]{2}[?.][/\\]|/)(?=[A-Za-z]:(?:[/\\]|$))")
_WSL = re.compile(r"[/\\]{2}wsl(?:\$|\.localhost)[/\\][^/\\]+", re.I)
_MOUNTED_DRIVE = re.compile(r"^/(?:mnt|cygdrive)/([a-z])(?=/|$)")
_GIT_BASH_DRIVE = re.compile(r"/([A-Za-z])(?=/)")
_AGENTS_WORKTREE = re.compile(r".*?[/\\]\.(?:codex|cursor)[/\\]worktrees(?:[/\\][^/\\]+){2}")
_HOME_OR_ABOVE = re.compile(r"(?:[a-z]:)?(?:/(?:home|[Uu]sers)(?:/[^/]+)?|/root|/tmp)?/?")


def is_windows(path: str) -> bool:
    return path[1:2] == ":" or path.startswith("\\\\")


def usual_spelling(path: str) -> str:
    r"""Return a path as a person would write it: without `\\?\`, and inside WSL as Linux does."""
    path = _BEFORE_DRIVE.sub("", _VERBATIM_SHARE.sub(r"\\\\", path))
    if wsl := _WSL.match(path):
        return path[wsl.end() :].replace("\\", "/") or "/"
    return path


@lru_cache(maxsize=16_384)
def comparable(path: str) -> str:
    """Return what all spellings of a path have in common. Only Windows ignores case."""
    path = _MOUNTED_DRIVE.sub(r"\1:", unicodedata.normalize("NFC", usual_spelling(path)))
    if is_windows(path):
        path = path.replace("\\", "/").lower()
    return path.rstrip("/") or path


def absolute(path: str, cwd: str) -> str:
    """Return a path in full, with forward slashes and no `..`."""
    if _WSL.match(cwd):
        path = path.replace("\\", "/")
    path, cwd = usual_spelling(path), usual_spelling(cwd)
    if is_windows(cwd) and (drive := _GIT_BASH_DRIVE.match(path)):
        path = f"{drive[1]}:{path[2:]}"
    if is_windows(path) or is_windows(cwd):
        return ntpath.normpath(ntpath.join(cwd, path)).replace("\\", "/").replace("//", "\\\\", 1)
    # Scrubbed transcripts may have lost the start of every path.
    return posixpath.normpath(path if path.startswith(f"{cwd}/") else posixpath.join(cwd, path))


def below(path: str, folder: str) -> str | None:
    """Return what `path` adds to `folder`, such as `/src/app` or nothing; None if it is outside."""
    inner, outer = comparable(path).rstrip("/"), comparable(folder).rstrip("/")
    if not f"{inner}/".startswith(f"{outer}/"):
        return None
    path = usual_spelling(path)
    names = (path.replace("\\", "/") if is_windows(path) else path).rstrip("/").split("/")
    depth = inner.count("/") - outer.count("/")
    return "".join(f"/{name}" for name in names[len(names) - depth :])


def holders(path: str) -> list[str]:
    """Return the folders above `path` and then itself, each as `comparable` spells it.

    A home folder holds nothing: it is where people start when they have no project in mind.
    """
    inner = comparable(path)
    parents = (inner[: slash.start()] for slash in re.finditer("/", inner))
    return [*(outer for outer in parents if not _HOME_OR_ABOVE.fullmatch(outer)), inner]


def enclosing(path: str, roots: Iterable[str]) -> list[str]:
    """Return those of `roots` that are `path` or hold it, outermost first."""
    above = holders(path)
    found = [root for root in roots if comparable(root) in above]
    return sorted(found, key=lambda root: (len(comparable(root)), root))


@lru_cache(maxsize=16_384)
def agents_worktree(path: str) -> str:
    """Return the top of a worktree that an agent keeps far from its repository, or nothing."""
    return found[0] if (found := _AGENTS_WORKTREE.match(usual_spelling(path))) else ""


def place_key(folder: str) -> str:
    """Return a working folder as it is compared. All of an agent's worktree is one place."""
    return comparable(agents_worktree(folder) or folder)


def without_credentials(remote: str) -> str:
    return re.sub(r"(?<=://)[^/]*@", "", remote)


@lru_cache(maxsize=4096)
def repository_name(remote: str) -> str:
    """Make `git@host:a/b.git`, `ssh://git@host:22/a/b` and `https://host/a/b` the same."""
    address = re.sub(r"^([\w+]+://[^/]+?):\d+/", r"\1/", remote.lower())
    return re.sub(":/?", "/", re.sub(r"^(?:[\w+]+://)?(?:[^@/]+@)?|(?:\.git)?/?$", "", address))
