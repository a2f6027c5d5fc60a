"""A store in a folder, such as on a NAS. Others may be able to write to it too."""

import os
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from obstore.exceptions import BaseError
from obstore.store import LocalStore

from recalld.archive.durable import sync_folder
from recalld.errors import StoreError


class Folder:
    def __init__(self, path: str, on_request: Callable[[], None]) -> None:
        """`on_request` is called before each operation, and may refuse it."""
        self._path, self._on_request = path, on_request
        if not os.path.isdir(path):
            raise StoreError(f"there is no folder {path}; is its disk mounted?")
        with self._translated():
            self._store = LocalStore(path)

    def folders(self, prefix: str) -> list[str]:
        with self._request():
            return list(self._store.list_with_delimiter(prefix or None)["common_prefixes"])

    def names(self, prefix: str) -> list[str]:
        """Leave out files that a power cut has left empty."""
        with self._request():
            return [found["path"] for found in self._store.list(prefix).collect() if found["size"]]

    def get(self, name: str, limit: int) -> bytes | None:
        """Stop reading soon after `limit` bytes."""
        with self._request(), suppress(FileNotFoundError):
            reply = self._store.get(name)
            is_small = reply.meta["size"] <= limit
            return bytes(
                reply.bytes() if is_small else self._store.get_range(name, start=0, end=limit + 1)
            )
        return None

    def put(self, name: str, data: bytes, for_others: bool) -> None:
        with self._request():
            path = self._own_path(name)
            if for_others:
                self._put_readable(name, path, data)
            else:
                self._store.put(name, data, use_multipart=False)
            # The library renames it into place, but leaves it in the cache.
            for written in (path, *path.parents[: name.count("/") + 1]):
                sync_folder(written)

    def delete(self, name: str) -> None:
        with self._request():
            (path := self._own_path(name)).unlink(missing_ok=True)
            with suppress(OSError):  # at the first that is not empty
                for folder in path.parents[: name.count("/")]:
                    folder.rmdir()

    def _put_readable(self, name: str, path: Path, data: bytes) -> None:
        """It is hidden until its mode is right: the daemon's umask is meant for its own files."""
        for folder in reversed(path.parents[: name.count("/")]):
            folder.mkdir(exist_ok=True)
            _allow(folder, 0o055)
        hidden = path.with_name(".partial")
        self._store.put(f"{name.rpartition('/')[0]}/{hidden.name}", data, use_multipart=False)
        _allow(hidden, 0o044)
        hidden.replace(path)

    def _own_path(self, name: str) -> Path:
        """Whoever else can write to the folder must not steer our writes out of it."""
        path = Path(os.path.realpath(self._path), name)
        if os.path.realpath(path.parent) != str(path.parent):
            raise StoreError(f"{self._path}/{name} lies behind a symbolic link; remove the link")
        return path

    @contextmanager
    def _request(self) -> Iterator[None]:
        self._on_request()
        with self._translated():
            yield

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except (BaseError, OSError, ValueError) as error:
            raise StoreError(
                f"cannot use {self._path}: {str(error).splitlines()[0][:300]}"
            ) from None


def _allow(path: Path, bits: int) -> None:
    with suppress(OSError):  # some network file systems have no modes
        path.chmod(stat.S_IMODE(path.stat().st_mode) | bits)
