"""Keeps each project's map in a file. It can be made again, so a damaged one counts as none."""

import hashlib
import os
from functools import lru_cache
from pathlib import Path

import msgspec

from recalld.archive.durable import make_folder, replace_file, why_unwritable
from recalld.archive.repositories import find_repository
from recalld.errors import BadRequest, Conflict, NotFound
from recalld.git import checkout_root
from recalld.state.database import State

FORMAT = 1  # raise it when the same file would give another outline


class Module(msgspec.Struct, array_like=True, gc=False):
    path: str
    summary: str
    names: list[str]
    imports: list[str]
    importance: float  # the most important module has 1


class ProjectMap(msgspec.Struct, eq=False):
    root: str
    built: int
    modules: list[Module]  # the most important first

    def importers(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {module.path: [] for module in self.modules}
        for module in self.modules:
            for path in module.imports:
                found[path].append(module.path)
        return found


def project_root(directory: str) -> Path:
    if not (os.path.isabs(directory) and os.path.isdir(directory)):
        raise BadRequest(f"{directory} is not a folder on this machine")
    root = Path(os.path.realpath(checkout_root(directory) or directory))
    if root in (home := Path.home().resolve(), *home.parents):
        raise BadRequest(f"{root} is no project; run this in one, or pass --project-dir")
    return root


def map_file(state: State, root: Path | str, suffix: str = "map") -> Path:
    name = hashlib.sha256(os.fsencode(root)).hexdigest()[:24]
    return state.path.with_name("maps") / f"{name}.{FORMAT}.{suffix}"


def save(file: Path, content: object) -> None:
    try:
        make_folder(file.parent)
        replace_file(file, msgspec.msgpack.encode(content))
    except OSError as error:
        raise Conflict(why_unwritable(file.parent, error)) from error


def find_map(state: State, directory: str) -> ProjectMap | None:
    """Return the map of the checkout that a folder lies in; for a worktree, else its main one's."""
    try:
        folder = Path(os.path.realpath(directory))
    except ValueError:
        return None
    for root in (folder, *folder.parents):
        if found := _current(map_file(state, root)):
            return found
        if os.path.exists(root / ".git"):
            break
    return _current(map_file(state, find_repository(directory).root))


def require_map(state: State, directory: str) -> ProjectMap:
    if found := find_map(state, directory):
        return found
    raise NotFound(f"{directory} has no map yet; run `recallctl memory build` there")


def _current(file: Path) -> ProjectMap | None:
    try:
        status = file.stat()
        return _load(file, status.st_mtime_ns, status.st_ino)
    except (OSError, msgspec.DecodeError, ValueError):
        return None


@lru_cache(maxsize=4)
def _load(file: Path, *_version: int) -> ProjectMap:
    return msgspec.msgpack.decode(file.read_bytes(), type=ProjectMap)
