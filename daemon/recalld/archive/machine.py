"""`archive.json`: the format's version, and which machine's folder is written to."""

import re
import secrets
import socket
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from msgspec import Struct

from recalld.archive.durable import (
    make_folder,
    read_document,
    set_aside,
    sync_folder,
    write_document,
)
from recalld.archive.names import folder_name, subfolders
from recalld.errors import ArchiveDamage, UserError

VERSION = 2


class _Marker(Struct):
    version: int
    machine: str = ""


def marker_path(archive: Path) -> Path:
    return archive / "archive.json"


def read_machine(archive: Path) -> str | None:
    """Return None if the file is missing or damaged. A newer version is refused."""
    try:
        described = read_document(marker_path(archive), _Marker)
    except (FileNotFoundError, ValueError):
        return None
    if described.version > VERSION:
        raise UserError(
            f"{archive} has format {described.version}, and this version reads up to "
            f"{VERSION}; upgrade recall"
        )
    return described.machine or None


def raise_version(archive: Path) -> None:
    """Version 2 only adds remnants and small sessions, which an earlier release would misread."""
    marker = read_document(marker_path(archive), _Marker)
    if marker.version < VERSION:
        _write(archive, marker.machine)


def infer_machine(archive: Path) -> str:
    """Go by the folders, for under a new name everything would be archived a second time."""
    machines = [unquote(name) for name in subfolders(archive)]
    if not machines:
        return _new_name()
    likely = [name for name in machines if name.rpartition("-")[0] == _host()] or machines
    if len(likely) > 1:
        raise ArchiveDamage(
            f"{marker_path(archive)} is missing or damaged; write "
            f'{{"version": {VERSION}, "machine": "NAME"}} to it, where NAME is this machine\'s '
            f"among {', '.join(likely)}"
        )
    return likely[0]


def write_marker(archive: Path, machine: str) -> None:
    make_folder(archive)
    set_aside(marker_path(archive))
    _write(archive, machine)


def rename_machine(archive: Path, old: str) -> str:
    """File this machine's sessions under a new name, and return it. Nothing else may write."""
    _write(archive, new := _new_name())
    with suppress(FileNotFoundError):
        (archive / folder_name(old)).rename(archive / new)
    sync_folder(archive)
    return new


def _new_name() -> str:
    return f"{_host()}-{secrets.token_hex(3)}"


def _host() -> str:
    host = re.sub(r"[^a-z0-9]+", "-", socket.gethostname().partition(".")[0].lower()).strip("-")
    return host[:32] or "machine"


def _write(archive: Path, machine: str) -> None:
    write_document(marker_path(archive), _Marker(VERSION, machine))
