"""Fetches the ids of the passages that hold a term."""

from collections.abc import Collection

import apsw
import numpy as np
from numpy.typing import NDArray

from recalld.index.passages import BULK_KINDS, KIND_SHIFT
from recalld.transcripts.model import Kind

Ids = NDArray[np.int64]


class Postings:
    def __init__(self, db: apsw.Connection, kinds: Collection[Kind]) -> None:
        self._db = db
        self._wanted = np.array([kind in kinds for kind in Kind])
        self._tables = sorted({"bulk_terms" if kind in BULK_KINDS else "terms" for kind in kinds})
        self._fetched: dict[tuple[str, ...], Ids] = {}

    def of(self, *terms: str) -> Ids:
        """Return the passages that hold all of the terms, in ascending order."""
        if terms not in self._fetched:
            match = " ".join('"' + term.replace('"', '""') + '"' for term in terms)
            lists = [self._fetch(table, match) for table in self._tables]
            ids = lists[0] if len(lists) == 1 else np.sort(np.concatenate(lists))
            self._fetched[terms] = ids.compress(self._wanted[ids >> KIND_SHIFT & 15])
        return self._fetched[terms]

    def _fetch(self, table: str, match: str) -> Ids:
        # One string of ids costs a fifth of what a row for each would.
        sql = f"SELECT group_concat(rowid) FROM {table} WHERE {table} MATCH ?"
        listed = self._db.execute(sql, (match,)).get
        return np.fromstring(listed, np.int64, sep=",") if listed else np.empty(0, np.int64)
