"""Opens `state.db`, which holds what people and agents made, and so is never rebuilt.

To change its schema, add a numbered file to `migrations/`, and a sample to `tests/samples/state/`.
"""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import apsw

from recalld.errors import UserError

APPLICATION_ID = int.from_bytes(b"rcll")
MIGRATIONS = [
    path.read_text("utf-8") for path in sorted(Path(__file__).with_name("migrations").glob("*.sql"))
]


class StateUnusable(UserError):
    code = "state_unusable"
    status = 409


class State:
    """Holds no connection, so any thread may use it, and a repaired file needs no restart."""

    _writes = 0  # by this process; a file's time is too coarse to show two in a row

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)

    def stamp(self) -> tuple[int, ...] | None:
        """Return what changes with every write, without opening the file; None if it is absent."""
        try:
            file = os.stat(self.path)
        except OSError:
            return None
        return State._writes, file.st_ino, file.st_mtime_ns

    @contextmanager
    def read(self) -> Iterator[apsw.Connection]:
        with self._open() as db, db:
            yield db

    @contextmanager
    def write(self) -> Iterator[apsw.Connection]:
        """Lend one transaction, which is on the disk when the block ends."""
        with self._open() as db:
            # Closing rolls back. `with db` would hide a full disk behind an error of its own.
            db.execute("BEGIN IMMEDIATE")
            yield db
            db.execute("COMMIT")
            State._writes += 1

    def problem(self) -> str:
        """Say why the file cannot be used; nothing if it can, or is not there yet."""
        if not self.path.exists():
            return ""
        try:
            with self.read() as db:
                if (verdict := db.pragma("quick_check", 1)) != "ok":
                    raise apsw.CorruptError(" ".join(str(verdict).split()))
        except StateUnusable as error:
            return str(error)
        return ""

    @contextmanager
    def _open(self) -> Iterator[apsw.Connection]:
        try:
            if not self.path.exists():
                os.close(os.open(self.path, os.O_WRONLY | os.O_CREAT, 0o600))
            with closing(apsw.Connection(str(self.path))) as db:
                db.set_busy_timeout(5000)
                # With the default rollback journal, no log keeps a copy of what was deleted.
                db.pragma("secure_delete", True)
                db.pragma("fullfsync", True)  # on macOS, `fsync` alone stops at the drive's cache
                db.pragma("synchronous", "extra")  # or a power cut could undo the last commit
                db.pragma("foreign_keys", True)
                db.pragma("temp_store", "memory")
                self._migrate(db)
                yield db
        except (apsw.NotADBError, apsw.CorruptError) as error:
            raise self._damaged(str(error)) from error
        except (
            apsw.CantOpenError,
            apsw.ReadOnlyError,
            apsw.FullError,
            apsw.IOError,
            OSError,
        ) as error:
            raise StateUnusable(f"cannot use {self.path}: {error}") from error
        except apsw.BusyError as error:
            raise StateUnusable(f"another program has locked {self.path}; try again") from error

    def _migrate(self, db: apsw.Connection) -> None:
        if self._version(db) == len(MIGRATIONS):
            return
        db.transaction_mode = "IMMEDIATE"
        with db:
            # Asked again: another thread may have been first.
            for migration in MIGRATIONS[self._version(db) :]:
                db.execute(migration)
            db.pragma("application_id", APPLICATION_ID)
            db.pragma("user_version", len(MIGRATIONS))

    def _version(self, db: apsw.Connection) -> int:
        version, application, tables = db.execute(
            """SELECT user_version, application_id, (SELECT count(*) FROM sqlite_schema)
               FROM pragma_user_version, pragma_application_id"""
        ).get
        if (version or tables) and (application != APPLICATION_ID or version < 1):
            raise self._damaged("it is not recall's")
        if version > len(MIGRATIONS):
            raise StateUnusable(
                f"{self.path} is from a newer recall (format {version}, and this one reads up to "
                f"{len(MIGRATIONS)}); it is untouched, so upgrade recall"
            )
        return int(version)

    def _damaged(self, cause: str) -> StateUnusable:
        return StateUnusable(
            f"{self.path} is damaged ({cause}); it is untouched, so put back a copy, "
            "or move it aside to start without your notes"
        )
