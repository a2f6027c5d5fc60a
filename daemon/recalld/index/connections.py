"""Connections to the index, each setting with its reason."""

from pathlib import Path

import apsw


def connect_writer(path: Path) -> apsw.Connection:
    db = apsw.Connection(str(path))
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


def connect_reader(address: str) -> apsw.Connection:
    db = apsw.Connection(address, flags=apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI)
    db.set_busy_timeout(5000)
    db.pragma("temp_store", "memory")
    return db
