"""Keeps the fingerprints of secrets that were masked in notes, which no transcript may name."""

from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from recalld.archive.documents import read_document, write_document
from recalld.index import sightings
from recalld.index.database import Index
from recalld.index.sightings import Sighting
from recalld.secrets.known import Fingerprint


class _Typed(Struct):
    secrets: list[Fingerprint]


def keep_typed(index: Index, secrets: list[Fingerprint]) -> None:
    write_document(_path(index), _Typed(sorted({*_load(index), *secrets})))


def make_typed_known(index: Index) -> None:
    """The index may be new, so it is told at each start."""
    sightings.save(index.writer, None, [Sighting(secret, True, []) for secret in _load(index)])


def _load(index: Index) -> list[Fingerprint]:
    with suppress(FileNotFoundError, ValueError):
        return read_document(_path(index), _Typed).secrets
    return []


def _path(index: Index) -> Path:
    return index.path.with_name("typed-secrets.json")
