"""Finds where a session works, also before any of it is archived."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from recalld.archive.manifest import Repository
from recalld.archive.originals import first_bytes, open_original
from recalld.archive.repositories import (
    find_repository,
    has_same_remote,
    with_first_commit,
    with_remote,
)
from recalld.archive.store import SessionKey
from recalld.index.text import without_controls
from recalld.paths import enclosing
from recalld.transcripts import FORMATS
from recalld.transcripts.agents.claude.files import (
    project_folder,
    project_folder_of,
    project_folder_pattern,
)
from recalld.transcripts.fields import is_sound
from recalld.transcripts.model import Opening, Reading, passes

_PASS_BYTES = 64 << 10
_SEARCHED_TAIL_BYTES = 1 << 20
_SLUG = re.compile(rb'"slug": ?"([^"]{1,255})"')


def place_turns(openings: list[Opening], repositories: dict[str, Repository]) -> None:
    """Note each new folder's repository, and give a turn that began in another one to that one.

    Only a `.git` counts: most other folders are a detour, or the same work under another path.
    """
    named = [_folders(opening) for opening in openings]
    unseen = {folder for folders in named for folder in folders} - repositories.keys()
    for folder in sorted(unseen):
        repositories[folder] = with_first_commit(find_repository(folder))
    for opening, folders in zip(openings, named, strict=True):
        repositories[opening.folder] = with_remote(repositories[opening.folder], opening.remote)
        own, found = repositories[opening.folder], repositories[folders[-1]]
        if found.confirmed and found.root != own.root and not has_same_remote(found, own):
            opening.folder = opening.cwd


def _folders(opening: Opening) -> list[str]:
    """Return the session's folder, and then the turn's own if that lies outside it."""
    is_inside = opening.cwd in ("", opening.folder) or enclosing(opening.cwd, [opening.folder])
    return [opening.folder] if is_inside else [opening.folder, opening.cwd]


def first_folder(key: SessionKey, read_from: Callable[[int], Iterable[bytes]]) -> str:
    """Return the working folder of a transcript's first turn; empty if it has none yet."""
    openings = (o for reading, _ in _readings(key, read_from, 0, b"") for o in reading.openings)
    return next(filter(None, (opening.folder or opening.cwd for opening in openings)), "")


def first_folder_of_file(key: SessionKey, path: str) -> str:
    with suppress(FileNotFoundError, NotADirectoryError):
        if FORMATS[key.agent].working_folder:
            return folder_around(key.agent, path, first_bytes(key.agent, path))
        with open_original(key.agent, path) as file:
            return first_folder(key, partial(_chunks, file))
    return ""


class Survey:
    """Yields each folder that a transcript's records name. `state` is the reader's at `offset`.

    Once it has been read through, `placed` is the offset up to which all text has a known folder.
    """

    def __init__(self, key: SessionKey, path: str, offset: int = 0, state: bytes = b"") -> None:
        self.placed: int | None = None
        self.remotes: dict[str, str] = {}  # by folder, where the agent records them
        self._key, self._path, self._offset, self._state = key, path, offset, state

    def __iter__(self) -> Iterator[str]:
        key, seen = self._key, set[str]()
        unplaced, reached = None, self._offset
        with suppress(FileNotFoundError, NotADirectoryError):
            with open_original(key.agent, self._path) as file:
                for reading, reached in _readings(  # noqa: B007
                    key,
                    partial(_chunks, file),
                    self._offset,
                    self._state,
                    os.path.basename(self._path),
                ):
                    yield from sorted(reading.folders - seen)
                    seen |= reading.folders
                    self.remotes |= {o.folder: o.remote for o in reading.openings if o.remote}
                    if reading.folders or unplaced is None:
                        unplaced = reading.unplaced
            self.placed = reached if unplaced is None else unplaced


def _chunks(file: BinaryIO, offset: int) -> Iterator[bytes]:
    file.seek(offset)
    return iter(lambda: file.read(_PASS_BYTES), b"")


def _readings(
    key: SessionKey,
    read_from: Callable[[int], Iterable[bytes]],
    offset: int,
    state: bytes,
    name: str = "",
) -> Iterator[tuple[Reading, int]]:
    reader = FORMATS[key.agent].reader(key.session, name, state, _unmasked)
    return passes(reader, read_from, offset, budget=_PASS_BYTES)


def folder_around(agent: str, path: str, head: bytes) -> str:
    """Return the working folder that a transcript's start and surroundings point to, if any."""
    find = FORMATS[agent].working_folder
    folder = find(path, head, _Disk()) if find else ""
    return folder if is_sound(folder) else ""


class _Disk:
    def read(self, path: str) -> bytes:
        with suppress(OSError):
            if os.path.isfile(path):
                return first_bytes("", path)
        return b""

    def subfolders(self, path: str) -> list[str]:
        with suppress(OSError), os.scandir(path) as entries:
            return [entry.name for entry in entries if entry.is_dir()]
        return []


def folder_filed_under(key: SessionKey, root: str, relative: str) -> str:
    """Return the folder that a file's project folder is named after, if a transcript tells.

    A repository's memory is filed under its root, even if every session began further down.
    """
    name = project_folder_of(relative) or ""
    for path in Path(root).glob(f"projects/{project_folder_pattern(name + '*')}/*.jsonl"):
        folder = PurePosixPath(first_folder_of_file(key, str(path)))
        for above in map(str, (folder, *folder.parents)):
            if project_folder(above) == name:
                return above
    return ""


def transcripts_naming(root: str, relative: str) -> Iterator[Path]:
    """Yield the transcripts that name a plan. A subagent's plan is named after its session's."""
    stem = Path(relative).stem
    slugs = {os.fsencode(slug) for slug in (stem, stem.rpartition("-agent-")[0])}
    for path in Path(root).glob("projects/*/*.jsonl"):
        with suppress(OSError):
            status = path.stat()
            if slugs & _slugs_in(str(path), status.st_ctime_ns, status.st_size):
                yield path


@lru_cache(maxsize=16_384)  # or each plan would have every transcript read
def _slugs_in(path: str, *_version: int) -> frozenset[bytes]:
    with open(path, "rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - _SEARCHED_TAIL_BYTES))
        return frozenset(_SLUG.findall(file.read()))


def _unmasked(text: str, limit: int | None = None) -> str:
    return without_controls(text[:limit])  # no text that is read here is kept
