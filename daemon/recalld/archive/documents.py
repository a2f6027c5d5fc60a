"""The archive's small JSON files. Each carries a checksum, as a segment does."""

import json
import zlib
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from recalld.archive.durable import replace_file

_CHECKSUM = "crc32"

T = TypeVar("T", bound=Struct)


def write_document(path: Path, document: Struct) -> None:
    _write(path, msgspec.to_builtins(document))


def read_document(path: Path, kind: type[T]) -> T:
    """Raise ValueError if it is damaged. Files from before there were checksums have none."""
    try:
        # The standard parser, because paths may hold bytes that are not UTF-8.
        fields = json.loads(path.read_bytes())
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
        _write(path, fields)


def _write(path: Path, fields: dict[str, Any]) -> None:
    replace_file(path, json.dumps({**fields, _CHECKSUM: _checksum(fields)}, indent=1).encode())


def _checksum(fields: dict[str, Any]) -> int:
    return zlib.crc32(json.dumps(fields, separators=(",", ":")).encode())
