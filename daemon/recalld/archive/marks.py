"""A set of sessions, kept as one small file for each. They hold ids and a time, and no text."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

import msgspec
from msgspec import Struct

from recalld.archive.durable import make_folder, replace_file
from recalld.archive.names import folder_name, subfolders

EVERYWHERE = "everywhere"  # the kind of mark that makes a tombstone bind the other machines
_SUFFIX = ".json"


class Mark(Struct, omit_defaults=True):
    agent: str
    session: str
    time: int
    # Of a tombstone: digests of its records' ids, by which a later fork's copies are known, and
    # how much of its transcript they cover.
    records: bytes = b""
    size: int = 0


def spare_folder(archive: Path) -> Path:
    """Return where this machine's marks have a copy, so that losing the archive undoes none."""
    return archive.with_name(f"{archive.name}-marks")


class Marks:
    """Each machine writes only its own, and those of all count, so copies merge by union.

    A mark counts by its name alone: damage to its content cannot undo it.
    """

    def __init__(self, archive: Path, machine: str, kind: str, has_spare: bool = False) -> None:
        self._archive, self._kind = archive, f".{kind}"
        self._own = [archive / folder_name(machine), *[spare_folder(archive)] * has_spare]

    def add(self, agent: str, session: str, time: int) -> None:
        self.save(Mark(agent, session, time))

    def save(self, mark: Mark) -> None:
        for folder in self._own:
            _write(self._path(folder, mark.agent, mark.session), msgspec.json.encode(mark))

    def load(self, agent: str, session: str) -> Mark:
        for folder in self._folders():
            with suppress(OSError, msgspec.DecodeError):
                stored = self._path(folder, agent, session).read_bytes()
                return msgspec.json.decode(stored, type=Mark)
        return Mark(agent, session, 0)

    def take_back(self, agent: str, session: str) -> None:
        for folder in self._own:
            self._path(folder, agent, session).unlink(missing_ok=True)

    def holds(self, agent: str, session: str) -> bool:
        """Asked several times for each session, which is too often for `pathlib`."""
        name = f"{self._kind}/{folder_name(agent)}/{folder_name(session)}{_SUFFIX}"
        return any(os.path.lexists(f"{folder}/{name}") for folder in self._folders())

    def __iter__(self) -> Iterator[tuple[str, str]]:
        """Yield the agent and id of each session."""
        return self._under(self._folders())

    def own(self) -> Iterator[tuple[str, str]]:
        return self._under(self._own)

    def stamp(self, agent: str) -> tuple[tuple[Path, int, int], ...]:
        """Return what changes with an agent's marks; nothing if there are none."""
        found = []
        for folder in self._folders():
            with suppress(FileNotFoundError):
                status = os.stat(f"{folder}/{self._kind}/{folder_name(agent)}")
                found.append((folder, status.st_mtime_ns, status.st_size))
        return tuple(found)

    def reconcile_spare(self) -> None:
        """Give the archive and the spare folder the marks that only the other has."""
        for names in self.own():
            paths = [self._path(folder, *names) for folder in self._own]
            for path in paths:
                if not path.exists():
                    _write(path, next(filter(Path.exists, paths)).read_bytes())

    def _folders(self) -> list[Path]:
        others = (name for name in subfolders(self._archive) if name != self._own[0].name)
        return [*self._own, *(self._archive / name for name in others)]

    def _under(self, folders: list[Path]) -> Iterator[tuple[str, str]]:
        paths = (path for folder in folders for path in folder.glob(f"{self._kind}/*/*{_SUFFIX}"))
        names = ((path.parent.name, path.name.removesuffix(_SUFFIX)) for path in paths)
        return ((unquote(agent), unquote(session)) for agent, session in dict.fromkeys(names))

    def _path(self, folder: Path, agent: str, session: str) -> Path:
        return folder / self._kind / folder_name(agent) / (folder_name(session) + _SUFFIX)


def _write(path: Path, data: bytes) -> None:
    make_folder(path.parent)
    replace_file(path, data)
