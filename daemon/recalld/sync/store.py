"""An S3 bucket or a folder. The library's errors become ours here, and never carry credentials."""

import os
import re
import stat
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from obstore.exceptions import BaseError, PermissionDeniedError, UnauthenticatedError
from obstore.store import LocalStore, S3Store

from recallctl.types.sync import SyncResult
from recalld.archive.durable import make_folder, sync_folder
from recalld.errors import BadObject, Conflict, StoreError
from recalld.sync.settings import Target

if TYPE_CHECKING:
    from obstore.store import S3Credential

MAX_OBJECT_BYTES = 20 << 20
_REFUSALS = re.compile("403 Forbidden|401 Unauthorized|ExpiredToken|InvalidToken")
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
        self._target, self._stopping, self._setup = target, stopping, setup
        self._counts: Counter[str] = Counter()
        self._counting = threading.Lock()
        self._is_versioned = False  # as far as the objects that were read or written show
        if target.is_folder and not os.path.isdir(target.url):
            raise StoreError(f"there is no folder {target.url}; is its disk mounted?")
        with self._translated():
            self._store = LocalStore(target.url) if target.is_folder else _bucket(target)

    def folders(self, prefix: str = "") -> list[str]:
        with self._translated():
            found = self._store.list_with_delimiter(prefix or None)["common_prefixes"]
        self._count(requests=1)
        names = (path.rpartition("/")[2] for path in found)
        return sorted(name for name in names if not _HOUSEKEEPING.search(name))

    def names(self, prefix: str) -> list[str]:
        """Leave out housekeeping, and files that a power cut has left empty."""
        with self._translated():
            found = self._store.list(prefix).collect()
        self._count(requests=1 + len(found) // 1000)
        return sorted(o["path"] for o in found if o["size"] and not _HOUSEKEEPING.search(o["path"]))

    def get(self, name: str) -> bytes | None:
        self._count(requests=1)
        with self._translated():
            try:
                reply = self._store.get(name)
            except FileNotFoundError:
                return None
            self._is_versioned |= bool(reply.meta["version"])
            if reply.meta["size"] > MAX_OBJECT_BYTES:
                raise BadObject(f"{self.url}/{name} is too large to be recall's, and was skipped")
            data = bytes(reply.bytes())
        self._count(downloaded=1, downloaded_bytes=len(data))
        return data

    def put(self, name: str, data: bytes, for_others: bool = False) -> None:
        """In a folder, an object `for_others` can be read by every user who can enter that."""
        with self._translated():
            path = self._own_path(name)
            if path and for_others:
                self._put_readable(name, path, data)
            else:
                stored = self._store.put(name, data, use_multipart=False)
                self._is_versioned |= bool(stored["version"])
            if path:  # the library renames it into place, but leaves it in the cache
                for written in (path, *path.parents[: name.count("/") + 1]):
                    sync_folder(written)
        self._count(requests=1, uploaded=1, uploaded_bytes=len(data))

    def delete(self, names: list[str]) -> None:
        for name in names:
            with self._translated():
                path = self._own_path(name)
                if not path:
                    self._store.delete(name)
                else:
                    path.unlink(missing_ok=True)
                    self._remove_empty_folders(path)
            self._count(requests=1, deleted=1)

    def delete_versions(self, prefix: str, is_wanted: Callable[[str], bool] = bool) -> int:
        """Delete what a versioned bucket keeps of deleted and replaced objects, and count it."""
        if not self._is_versioned:
            return 0
        from recalld.sync.versions import Versions

        with closing(Versions(self._target)) as versions:
            old = [version for version in versions.old(prefix) if is_wanted(version.name)]
            for version in old:
                with self._translated():
                    versions.delete(version)
            self._count(requests=versions.requests)
        return len(old)

    def result(self, problems: list[str]) -> SyncResult:
        names = (
            "uploaded",
            "uploaded_bytes",
            "downloaded",
            "downloaded_bytes",
            "deleted",
            "requests",
        )
        return SyncResult(not problems, problems=problems, **{n: self._counts[n] for n in names})

    def _put_readable(self, name: str, path: Path, data: bytes) -> None:
        """It is hidden until its mode is right: the daemon's umask is meant for its own files."""
        for folder in reversed(path.parents[: name.count("/")]):
            folder.mkdir(exist_ok=True)
            _allow(folder, 0o055)
        hidden = path.with_name(".partial")
        self._store.put(f"{name.rpartition('/')[0]}/{hidden.name}", data, use_multipart=False)
        _allow(hidden, 0o044)
        hidden.replace(path)

    def _own_path(self, name: str) -> Path | None:
        """Whoever else can write to the folder must not steer our writes out of it."""
        if not self._target.is_folder:
            return None
        path = Path(os.path.realpath(self.url), name)
        if os.path.realpath(path.parent) != str(path.parent):
            raise StoreError(f"{self.url}/{name} lies behind a symbolic link; remove the link")
        return path

    def _remove_empty_folders(self, path: Path) -> None:
        for folder in path.parents:
            if str(folder) == os.path.realpath(self.url):
                return
            try:
                folder.rmdir()
            except OSError:
                return

    def _count(self, **amounts: int) -> None:
        with self._counting:
            self._counts.update(amounts)

    @contextmanager
    def _translated(self) -> Iterator[None]:
        if self._stopping.is_set():
            raise StoreError("cut short by a stop or a change; the next pass goes on from here")
        try:
            yield
        except (BaseError, OSError, ValueError) as error:
            # Not chained: a server's reply may repeat the credentials.
            raise StoreError(self._describe(error)) from None

    def _describe(self, error: Exception) -> str:
        text, target = str(error), self._target
        if target.is_folder:
            return f"cannot use {self.url}: {text.splitlines()[0][:300]}"
        code = re.search(r"<Code>([A-Za-z.]{1,60})</Code>", text)
        status = re.search(r"status code: (\d{3}[\w ]{0,40})", text)
        cause = code[1] if code else status[1] if status else ""
        if cause == "NoSuchBucket":
            return f"{target.endpoint} has no bucket {target.bucket_and_prefix[0]}; create it"
        if cause == "RequestTimeTooSkewed":
            return f"{target.endpoint} says that this computer's clock is wrong; set it"
        is_refusal = isinstance(error, PermissionDeniedError | UnauthenticatedError)
        if is_refusal or _REFUSALS.search(text):
            return (
                f"{target.endpoint} refused the credentials for {self.url} ({cause or 'denied'}); "
                f"set the right AWS_* variables, and run `recallctl {self._setup}`"
            )
        if cause:
            return f"{target.endpoint} failed a request for {self.url} ({cause})"
        if "InvalidPath" in text or "illegal" in text:
            return f"{self.url} holds a foreign object whose name is no plain path; delete it"
        return f"cannot reach {target.endpoint}, or it is no S3 store"


def _allow(path: Path, bits: int) -> None:
    with suppress(OSError):  # some network file systems have no modes
        path.chmod(stat.S_IMODE(path.stat().st_mode) | bits)


def _bucket(target: Target) -> S3Store:
    """All is explicit, or the library would turn to the daemon's environment or a cloud's."""

    def credentials() -> "S3Credential":
        return {
            "access_key_id": target.access_key_id,
            "secret_access_key": target.secret_access_key,
            "token": target.session_token or None,
            "expires_at": None,
        }

    bucket, prefix = target.bucket_and_prefix
    return S3Store(
        bucket,
        prefix=prefix or None,
        endpoint=target.endpoint,
        aws_endpoint_url_s3=target.endpoint,
        region=target.region,
        virtual_hosted_style_request=False,
        skip_signature=False,
        disable_bulk_delete=True,
        credential_provider=credentials,
        client_options={
            "allow_http": target.endpoint.startswith("http://"),
            "connect_timeout": timedelta(seconds=5),
            "read_timeout": timedelta(seconds=60),
            "timeout": timedelta(minutes=10),
        },
        retry_config={
            "max_retries": 3,
            "retry_timeout": timedelta(seconds=15),
            "backoff": {
                "init_backoff": timedelta(seconds=0.1),
                "max_backoff": timedelta(seconds=1),
                "base": 2,
            },
        },
    )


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
