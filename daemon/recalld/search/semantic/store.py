"""Keeps vectors on disk under the hash of their text, so that they outlive a rebuilt index."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path

import apsw
import numpy as np

from recalld.search.semantic.model import Model, Vector


class Store:
    """For one thread at a time. A damaged file, or another model's, is started afresh."""

    def __init__(self, path: Path, model: Model) -> None:
        self._path, self._model = path, model
        try:
            self._open()
            is_usable = self._db.execute("SELECT identity FROM model").get == model.identity
            is_usable = is_usable and self._db.pragma("quick_check") == "ok"
        except (apsw.NotADBError, apsw.CorruptError, apsw.SQLError):
            is_usable = False
        if not is_usable:
            self._create()

    def vector_of(self, text: str) -> Vector:
        """Return a text's vector, embedding it if it is new."""
        blob = self._db.execute("SELECT vector FROM vectors WHERE key = ?", (key_of(text),)).get
        if blob is None:
            blob = self._model.embed(text).tobytes()
            self._db.execute("INSERT INTO vectors VALUES (?, ?)", (key_of(text), blob))
        return np.frombuffer(blob, np.int8)

    def remove(self, key: int) -> None:
        self._db.execute("DELETE FROM vectors WHERE key = ?", (key,))

    def keep_only(self, texts: Iterable[str]) -> None:
        sql = "DELETE FROM vectors WHERE key NOT IN (SELECT value FROM json_each(?))"
        try:
            self._db.execute(sql, (json.dumps([key_of(text) for text in texts]),))
            self._db.execute("VACUUM")  # rebalancing pages can leave copies of rows behind
        except (apsw.FullError, apsw.IOError, apsw.CantOpenError):
            self._create()  # this needs no room

    def close(self) -> None:
        self._db.close()

    def _open(self) -> None:
        self._db = apsw.Connection(str(self._path))
        self._db.set_busy_timeout(5000)  # another program may be reading it, as for a backup
        self._db.pragma("synchronous", "off")  # what a power cut damages is embedded again
        self._db.pragma("secure_delete", True)
        self._db.pragma("temp_store", "memory")

    def _create(self) -> None:
        self.close()
        delete_store(self._path)
        self._open()
        with self._db:
            self._db.execute("CREATE TABLE vectors (key INTEGER PRIMARY KEY, vector BLOB NOT NULL)")
            self._db.execute("CREATE TABLE model AS SELECT ? AS identity", (self._model.identity,))


def delete_store(path: Path) -> None:
    for file in (path, path.with_name(f"{path.name}-journal")):
        file.unlink(missing_ok=True)


def key_of(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), signed=True)
