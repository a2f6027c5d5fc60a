"""A copy of the machine's name, outside the archive.

Stores know a machine by that name. Without the copy, losing the archive would lose the way to its
backup and its tombstones, and to withdrawing what it shared.
"""

from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from recallctl.protocol.paths import Home
from recalld.errors import Conflict
from recalld.sync.settings import load, save


class Identity(Struct):
    machine: str


def remember_name(home: Home, machine: str) -> None:
    if remembered_name(home) != machine:
        with suppress(OSError):  # saving the settings or the progress says why
            save(_path(home), Identity(machine))


def remembered_name(home: Home) -> str | None:
    with suppress(Conflict):
        if identity := load(_path(home), Identity, ""):
            return identity.machine
    return None


def _path(home: Home) -> Path:
    return Path(home.data, "machine.json")
