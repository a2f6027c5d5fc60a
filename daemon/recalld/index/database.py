"""Opens the index, and lends out its connections.

The ingest thread owns `writer`. Every other thread borrows a connection from `read`.
"""

import logging
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import apsw

from recalld.index.facts import FACTS

# Raise this when the same archive would give other rows: a change to a reader, terms or facts.
CONTENT_VERSION = 1

log = logging.getLogger(__name__)


class Index:
    def __init__(self, path: Path, settings: str = "") -> None:
        """Open the index, or start an empty one if it is damaged or was built differently.

        `settings` stands for the user's settings that shape its content.
        """
        self.path = path
        schema = Path(__file__).with_name("schema.sql").read_text("utf-8")
        self._schema = schema + "".join(fact.schema for fact in FACTS)
        self._version = zlib.crc32(f"{CONTENT_VERSION}{self._schema}{settings}".encode()) >> 1
        self._idle: list[apsw.Connection] = []
        self._lent = 0
        self._resetting = False
        self._changed = threading.Condition()
        self.writer = self._open_existing() or self._create()

    @contextmanager
    def read(self) -> Iterator[apsw.Connection]:
        """Lend a connection that sees one consistent state of the index. Do not nest."""
        with self._changed:
            self._changed.wait_for(lambda: not self._resetting)
            db = self._idle.pop() if self._idle else self._connect_reader()
            self._lent += 1
        try:
            with db:
                yield db
        finally:
            with self._changed:
                self._lent -= 1
                self._idle.append(db)
                self._changed.notify_all()

    def reset(self) -> None:
        """Replace the index with an empty one, once no reader is using it."""
        with self._changed:
            self._resetting = True
            try:
                self.close()
                self.writer = self._create()
            finally:
                self._resetting = False
                self._changed.notify_all()

    def close(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._lent)
            while self._idle:
                self._idle.pop().close()
            self.writer.close(force=True)

    def trim(self) -> None:
        """Give back the log space and the memory that a large write took."""
        self.writer.set_busy_timeout(100)  # a reader in the way only postpones it
        self.writer.pragma("wal_checkpoint", "truncate")
        self.writer.set_busy_timeout(5000)
        self.writer.release_memory()

    def files(self) -> list[Path]:
        return [self.path.with_name(self.path.name + end) for end in ("-wal", "-shm", "")]

    def _open_existing(self) -> apsw.Connection | None:
        if not self.path.exists():
            return None
        try:
            db = self._connect_writer()
            if db.pragma("user_version") == self._version:
                return db
            db.close()
            log.info("the index is from another version or other settings; rebuilding it")
        except (apsw.NotADBError, apsw.CorruptError) as error:
            log.warning("the index is damaged (%s); rebuilding it", error)
        return None

    def _create(self) -> apsw.Connection:
        for file in self.files():
            file.unlink(missing_ok=True)
        db = self._connect_writer()
        with db:
            db.execute(self._schema)
            db.pragma("user_version", self._version)
        return db

    def _connect_writer(self) -> apsw.Connection:
        db = apsw.Connection(str(self.path))
        try:
            db.set_busy_timeout(5000)
            db.pragma("page_size", 8192)  # passages waste less of a larger page
            db.pragma("journal_mode", "wal")  # readers never wait for the writer
            db.pragma("synchronous", "normal")  # a lost commit is redone from the archive
            db.pragma("journal_size_limit", 4 << 20)  # shrink the log after a large write
            db.pragma("cache_size", -16_000)
            db.pragma("foreign_keys", True)
            db.pragma("temp_store", "memory")  # no transcript text in /tmp
        except apsw.Error:
            db.close()
            raise
        return db

    def _connect_reader(self) -> apsw.Connection:
        db = apsw.Connection(str(self.path), flags=apsw.SQLITE_OPEN_READONLY)
        db.set_busy_timeout(5000)
        db.pragma("temp_store", "memory")
        return db
