"""A set of sessions, kept as one small file for each. They hold an id and a time, and no text."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from recalld.archive.durable import make_folder, replace_file
from recalld.archive.names import folder_name, subfolders

EVERYWHERE = "everywhere"  # the kind of mark that makes a tombstone bind the other machines
_SUFFIX = ".json"


class Marks:
    """Each machine writes only its own, and those of all count, so copies merge by union.

    A mark counts by its name alone: damage to its content cannot undo it.
    """

    def __init__(self, archive: Path, machine: str, kind: str) -> None:
        self._archive, self._machine, self._kind = archive, machine, kind

    def add(self, agent: str, session: str, time: int) -> None:
        path = self._path(folder_name(self._machine), agent, session)
        make_folder(path.parent)
        replace_file(path, json.dumps({"agent": agent, "session": session, "time": time}).encode())

    def holds(self, agent: str, session: str) -> bool:
        machines = subfolders(self._archive)
        return any(os.path.lexists(self._path(name, agent, session)) for name in machines)

    def __iter__(self) -> Iterator[tuple[str, str]]:
        """Yield the agent and id of each session."""
        return self._under("*")

    def own(self) -> Iterator[tuple[str, str]]:
        return self._under(folder_name(self._machine))

    def _under(self, machines: str) -> Iterator[tuple[str, str]]:
        for path in self._archive.glob(f"{machines}/.{self._kind}/*/*{_SUFFIX}"):
            yield unquote(path.parent.name), unquote(path.name.removesuffix(_SUFFIX))

    def _path(self, machine_folder: str, agent: str, session: str) -> Path:
        folder = self._archive / machine_folder / f".{self._kind}" / folder_name(agent)
        return folder / (folder_name(session) + _SUFFIX)
