"""Opens the index, and lends out its connections.

The ingest thread owns `writer`. Every other thread borrows a connection from `read`.
"""

import logging
import os
import secrets
import threading
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import apsw

from recalld.index.connections import connect_reader, connect_writer
from recalld.index.facts import FACTS
from recalld.index.ledger import Edit
from recalld.secrets.known import Known
from recalld.secrets.masker import OWN_PATTERN

# Raise this when the same archive would give other rows: a change to a reader, terms or facts.
CONTENT_VERSION = 10

REBUILD_WAIT_SECONDS = 5

DAMAGE_ERRORS = (apsw.CorruptError, apsw.NotADBError)
_WRITE_ERRORS = (apsw.IOError, apsw.FullError, apsw.CantOpenError, apsw.ReadOnlyError, OSError)

log = logging.getLogger(__name__)


class IndexDamaged(Exception):
    """The ingest thread has been told, and is replacing the index."""


class Index:
    def __init__(
        self,
        path: Path,
        settings: str = "",
        more_schema: str = "",
        on_outdated: Callable[[apsw.Connection], None] = lambda db: None,
    ) -> None:
        """Open the index, or start an empty one if it is damaged or was built differently.

        `settings` stands for the user's settings that shape its content. `on_outdated` gets a
        last look at an index that was built differently.
        """
        self.path, self._on_outdated = path, on_outdated
        self.epoch = 0  # rises when rows may have gone, for those who cache them
        self.reads = 0
        self.secrets = Known()  # masked wherever they appear; they outlive a rebuild
        self.on_damage: Callable[[], None] = lambda: None
        self.on_edits: Callable[[list[Edit]], None] = lambda edits: None  # once they are committed
        self.unwritable = ""  # why; `writer` is then only good for reading
        schema = Path(__file__).with_name("schema.sql").read_text("utf-8")
        self._schema = schema + "".join(fact.schema for fact in FACTS) + more_schema
        self._version = self._version_for(settings)
        self._idle: list[apsw.Connection] = []
        self._lent = 0
        self._resetting = False
        self._damage = ""
        self._changed = threading.Condition()
        self._open(keep=True)

    @contextmanager
    def read(self) -> Iterator[apsw.Connection]:
        """Lend a connection that sees one consistent state of the index. Do not nest."""
        with self._changed:
            self._changed.wait_for(lambda: not self._damage, REBUILD_WAIT_SECONDS)
            self._changed.wait_for(lambda: not self._resetting)
            db = self._idle.pop() if self._idle else None
            self._lent += 1
            self.reads += 1
        try:
            db = db or connect_reader(self._address)
            with db:
                yield db
        except (apsw.Error, UnicodeDecodeError) as error:
            if not self.is_damage(error, db):
                raise
            self.report_damage(str(error))
            raise IndexDamaged(f"{self.path} is damaged ({error})") from error
        finally:
            with self._changed:
                self._lent -= 1
                self._idle += [db] if db else []
                self._changed.notify_all()

    def is_damage(self, error: Exception, db: apsw.Connection | None) -> bool:
        """Tell whether an error on `db` comes from a damaged file, and not from the request."""
        if isinstance(error, DAMAGE_ERRORS) or self.damage():
            return True
        if db and isinstance(error, apsw.SQLError | apsw.IOError | UnicodeDecodeError):
            with suppress(apsw.Error):
                return bool(db.pragma("user_version") != self._version or _is_garbled(error))
            return True
        return False

    def verify(self, deep: bool) -> str:
        """Return what is wrong with the file, if anything is."""
        with self.read() as db:
            db.release_memory()  # read the file, not the pages that are cached
            check = "integrity_check" if deep else "quick_check"
            verdict: str = db.execute(f"PRAGMA {check}(1)").get
        return "" if verdict == "ok" else verdict.splitlines()[-1]

    def change_settings(self, settings: str) -> None:
        """Readers wait from now on, until the ingest thread has replaced the index."""
        with self._changed:
            version, self._version = self._version, self._version_for(settings)
        if version != self._version:
            self.secrets = Known(secret for secret in self.secrets if secret.kind != OWN_PATTERN)
            self.report_damage("it was built with other settings")

    def report_damage(self, how: str) -> None:
        self._damage = how
        self.on_damage()

    def damage(self) -> str:
        """Return what is known to be wrong. SQLite itself never notices that its file is gone."""
        with self._changed:  # or our own replacing of it could be seen
            if not (self._damage or self.unwritable) and _identity(self.path) != self._identity:
                return "it was deleted, emptied or replaced"
            return self._damage

    def reset(self) -> None:
        """Replace the index with an empty one."""
        with self._closed():
            self._open(keep=False)

    def reopen(self) -> None:
        """Try again to open the index for writing."""
        with self._closed():
            self._open(keep=True)

    def rewrite(self) -> None:
        """Copy the rows to a new file. Deleted ones linger in the old one's free pages and log."""
        copy = self._copy_path()
        try:
            self.writer.execute("VACUUM INTO ?", (str(copy),))
            with open(copy, "rb") as file:
                os.fsync(file.fileno())
            with self._closed():
                try:
                    for leftover in self.files()[:-1]:
                        leftover.unlink(missing_ok=True)
                    copy.replace(self.path)
                finally:
                    self._open(keep=True)
        finally:
            copy.unlink(missing_ok=True)

    def close(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._lent)
            while self._idle:
                self._idle.pop().close(force=True)
            self.writer.close(force=True)

    def trim(self) -> None:
        """Give back the log space that a large write took."""
        self.writer.set_busy_timeout(100)  # a reader in the way only postpones it
        self.writer.pragma("wal_checkpoint", "truncate")
        self.writer.set_busy_timeout(5000)

    def release_memory(self) -> None:
        """Drop the cached pages, and all but one of the spare connections."""
        with self._changed:
            while len(self._idle) > 1:
                self._idle.pop(0).close(force=True)
            for db in [*self._idle, self.writer]:
                db.release_memory()

    def files(self) -> list[Path]:
        return [self.path.with_name(self.path.name + end) for end in ("-wal", "-shm", "")]

    def _version_for(self, settings: str) -> int:
        return zlib.crc32(f"{CONTENT_VERSION}{self._schema}{settings}".encode()) >> 1

    def _copy_path(self) -> Path:
        return self.path.with_name(self.path.name + ".partial")

    @contextmanager
    def _closed(self) -> Iterator[None]:
        """Keep readers waiting, once those at work are done."""
        with self._changed:
            self._resetting = True
            try:
                self.close()
                yield
            finally:
                self.epoch += 1
                self._resetting, self._damage = False, ""
                self._changed.notify_all()

    def _open(self, keep: bool) -> None:
        self._address = self.path.absolute().as_uri()
        try:
            self.writer = (keep and self._open_existing()) or self._create()
            self.unwritable, self._identity = "", _identity(self.path)
            for leftover in self.path.parent.glob(self._copy_path().name + "*"):  # from a crash
                with suppress(OSError):
                    leftover.unlink()
        except _WRITE_ERRORS as error:
            self.unwritable = str(error)
            self.writer = (keep and self._open_frozen()) or self._create_in_memory()

    def _open_frozen(self) -> apsw.Connection | None:
        """Read the file as it is. Unlike any other way, this needs no room for a log."""
        self._address += "?immutable=1"
        with suppress(apsw.Error):
            db = connect_reader(self._address)
            if db.pragma("user_version") == self._version:
                return db
        return None

    def _create_in_memory(self) -> apsw.Connection:
        """An empty index, so that `status` can still say what is wrong."""
        self._address = f"file:/{secrets.token_hex(8)}?vfs=memdb"
        flags = apsw.SQLITE_OPEN_READWRITE | apsw.SQLITE_OPEN_CREATE | apsw.SQLITE_OPEN_URI
        db = apsw.Connection(self._address, flags=flags)
        db.execute(self._schema)
        db.pragma("user_version", self._version)
        db.pragma("query_only", True)
        return db

    def _open_existing(self) -> apsw.Connection | None:
        if not self.path.exists():
            return None
        try:
            db = connect_writer(self.path)
            if db.pragma("user_version") == self._version:
                if db.readonly("main"):
                    db.close()
                    raise apsw.ReadOnlyError("the file is read-only")
                return db
            self._on_outdated(db)
            db.close()
            log.info("the index is from another version or other settings; rebuilding it")
        except DAMAGE_ERRORS as error:
            log.warning("the index is damaged (%s); rebuilding it", error)
        return None

    def _create(self) -> apsw.Connection:
        for file in self.files():
            file.unlink(missing_ok=True)
        db = connect_writer(self.path)
        try:
            with db:
                db.execute(self._schema)
                db.pragma("user_version", self._version)
        except apsw.Error:
            db.close(force=True)
            raise
        return db


def _is_garbled(error: Exception) -> bool:
    """FTS5 reports some damage as a plain error, and a damaged text fails to decode."""
    signs = ("vtable constructor failed", "invalid fts5 file format", "unsupported file format")
    return isinstance(error, UnicodeDecodeError) or any(sign in str(error) for sign in signs)


def _identity(path: Path) -> tuple[int, bool] | None:
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_size > 0
