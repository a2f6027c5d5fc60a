"""File operations that have reached the disk when they return, and JSON files with a checksum."""

import fcntl
import json
import os
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from itertools import count
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from recallctl.protocol.files import private, write_whole

PARTIAL_SUFFIX = ".partial"
_FULL_BELOW_BYTES = 1 << 20


_unsynced: ContextVar[set[Path] | None] = ContextVar("unsynced", default=None)


_CHECKSUM = "crc32"

T = TypeVar("T", bound=Struct)


@contextmanager
def syncing_folders_last() -> Iterator[None]:
    """Within this block new names are atomic but not yet durable: each sync is a journal commit."""
    token = _unsynced.set(set())
    try:
        yield
    finally:
        try:
            sync_folders_now()
        finally:
            _unsynced.reset(token)


@contextmanager
def syncing_at_once() -> Iterator[None]:
    """For a step inside `syncing_folders_last` that removes the only other copy of something."""
    sync_folders_now()
    token = _unsynced.set(None)
    try:
        yield
    finally:
        _unsynced.reset(token)


def sync_folders_now() -> None:
    """Make the new names so far durable, for a step that depends on them."""
    folders = _unsynced.get() or set()
    while folders:
        with suppress(FileNotFoundError):
            _sync(folders.pop())


def sync_folder(folder: Path) -> None:
    if (later := _unsynced.get()) is not None:
        later.add(folder)
    else:
        _sync(folder)


def _sync(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def make_folder(folder: Path) -> None:
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)
        sync_folder(folder.parent)


def replace_file(path: Path, data: bytes, partial: Path | None = None) -> None:
    """Replace one of recall's own files. The next write clears away what a crash left."""

    def finish(descriptor: int) -> None:
        # What a job adds can be archived again from its source. Nothing else can.
        if _unsynced.get() is None or path.exists():
            _flush_drive(descriptor)

    write_whole(path, data, finish, partial or path.with_name(path.name + PARTIAL_SUFFIX))
    sync_folder(path.parent)


def _flush_drive(descriptor: int) -> None:
    """On macOS, `fsync` leaves the bytes in the drive's own cache."""
    if command := getattr(fcntl, "F_FULLFSYNC", 0):
        with suppress(OSError):  # network file systems refuse it
            fcntl.fcntl(descriptor, command)


def set_aside(path: Path, rival: bytes | None = None) -> None:
    """Keep a damaged file under another name before it is replaced: some of it may be readable.

    With `rival`, keep those bytes there in its stead.
    """
    if path.exists():
        names = (path.with_name(f"{path.name}.damaged-{number}") for number in count(1))
        replace_file(next(name for name in names if not name.exists()), rival or path.read_bytes())


def append_file(path: Path, data: bytes) -> None:
    """Append, and take back a part of `data` if not all of it could be written."""
    with open(path, "ab", buffering=0, opener=private) as file:
        size = file.tell()
        try:
            rest = memoryview(data)
            while rest:
                rest = rest[file.write(rest) :]
            os.fsync(file.fileno())
        except OSError:
            file.truncate(size)
            raise


def why_unwritable(folder: Path, error: Exception) -> str:
    """Name the usual causes, for which SQLite's own words say little."""
    with suppress(OSError):
        if shutil.disk_usage(folder).free < _FULL_BELOW_BYTES:
            return f"cannot write to {folder}: the disk is full ({error})"
    if not os.access(folder, os.W_OK):
        return f"cannot write to {folder}: it is read-only ({error})"
    return f"cannot write to {folder}: {error}"


def write_document(path: Path, document: Struct) -> None:
    replace_file(path, encode_document(document))


def encode_document(document: Struct) -> bytes:
    return _with_checksum(msgspec.to_builtins(document))


def read_document(path: Path, kind: type[T]) -> T:
    return decode_document(path.read_bytes(), kind)


def decode_document(data: bytes, kind: type[T]) -> T:
    """Raise ValueError if it is damaged. Files from before there were checksums have none."""
    try:
        # The standard parser, because paths may hold bytes that are not UTF-8.
        fields = json.loads(data)
    except RecursionError as error:
        raise ValueError("it is nested too deeply") from error
    document = msgspec.convert(fields, kind)
    if _CHECKSUM in fields:
        if fields.pop(_CHECKSUM) != _checksum(fields):
            raise ValueError("it does not match its checksum")
    elif fields.keys() - kind.__struct_encode_fields__:
        raise ValueError("the name of its checksum is damaged")
    return document


def add_checksum(path: Path) -> None:
    """Give one to a file that `read_document` has accepted, if it has none."""
    if _CHECKSUM not in (fields := json.loads(path.read_bytes())):
        replace_file(path, _with_checksum(fields))


def _with_checksum(fields: dict[str, Any]) -> bytes:
    return json.dumps({**fields, _CHECKSUM: _checksum(fields)}, indent=1).encode()


def _checksum(fields: dict[str, Any]) -> int:
    return zlib.crc32(json.dumps(fields, separators=(",", ":")).encode())
