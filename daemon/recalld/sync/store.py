"""An S3 bucket or a folder. Its errors are `StoreError`, and never carry credentials."""

import os
import re
import threading
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from recallctl.types.sync import SyncResult
from recalld.archive.durable import make_folder
from recalld.errors import BadObject, Conflict, StoreError
from recalld.sync.bucket import Bucket
from recalld.sync.folder import Folder
from recalld.sync.settings import Target

MAX_OBJECT_BYTES = 20 << 20
# What a disk, a NAS or a file manager puts into folders by itself.
_HOUSEKEEPING = re.compile(
    r"(^|/)(\.[^/]*|lost\+found|System Volume Information|\$RECYCLE\.BIN|@eaDir|@Recycle"
    r"|#recycle|#snapshot|Thumbs\.db|desktop\.ini)(/|$)",
    re.I,
)


class Store:
    """Serves one pass, on any number of threads, and counts what it moves."""

    def __init__(self, target: Target, stopping: threading.Event, setup: str) -> None:
        """`setup` is the command that stores new credentials."""
        self.url = target.url
        self._counts = _Counts(stopping)
        self._objects = (
            Folder(target.url, self._counts.request)
            if target.is_folder
            else Bucket(target, stopping, setup, self._counts.request)
        )

    def folders(self, prefix: str = "") -> list[str]:
        names = (path.rpartition("/")[2] for path in self._objects.folders(prefix))
        return sorted(name for name in names if not _HOUSEKEEPING.search(name))

    def names(self, prefix: str) -> list[str]:
        """Leave out housekeeping, and empty objects."""
        return sorted(n for n in self._objects.names(prefix) if not _HOUSEKEEPING.search(n))

    def get(self, name: str) -> bytes | None:
        if (data := self._objects.get(name, MAX_OBJECT_BYTES)) is None:
            return None
        if len(data) > MAX_OBJECT_BYTES:
            raise BadObject(f"{self.url}/{name} is too large to be recall's, and was skipped")
        self._counts.add(downloaded=1, downloaded_bytes=len(data))
        return data

    def put(self, name: str, data: bytes, for_others: bool = False) -> None:
        """In a folder, an object `for_others` can be read by every user who can enter that."""
        self._objects.put(name, data, for_others)
        self._counts.add(uploaded=1, uploaded_bytes=len(data))

    def delete(self, names: list[str]) -> None:
        for name in names:
            self._objects.delete(name)
            self._counts.add(deleted=1)

    def delete_versions(self, prefix: str, is_wanted: Callable[[str], bool] = bool) -> int:
        """Delete what a versioned bucket keeps of deleted and replaced objects, and count it."""
        if isinstance(self._objects, Bucket) and self._objects.is_versioned:
            return self._objects.delete_versions(prefix, is_wanted)
        return 0

    def result(self, problems: list[str]) -> SyncResult:
        names = (
            "uploaded",
            "uploaded_bytes",
            "downloaded",
            "downloaded_bytes",
            "deleted",
            "requests",
        )
        return SyncResult(
            not problems, problems=problems, **{n: self._counts.totals[n] for n in names}
        )


class _Counts:
    def __init__(self, stopping: threading.Event) -> None:
        self.totals: Counter[str] = Counter()
        self._stopping, self._counting = stopping, threading.Lock()

    def request(self) -> None:
        if self._stopping.is_set():
            raise StoreError("cut short by a stop or a change; the next pass goes on from here")
        self.add(requests=1)

    def add(self, **amounts: int) -> None:
        with self._counting:
            self.totals.update(amounts)


def open_new(target: Target, key_file: str, stopping: threading.Event, setup: str) -> Store:
    """Open a store, making its folder if it is one."""
    if target.is_folder:
        if Path(os.path.realpath(key_file)).is_relative_to(os.path.realpath(target.url)):
            raise Conflict("the key must not lie in the folder that it protects")
        try:
            make_folder(Path(target.url))
        except OSError as error:
            raise Conflict(f"cannot make the folder {target.url}: {error.strerror}") from None
    return Store(target, stopping, setup)
