"""Fetches the ids of the passages that hold a term."""

from collections.abc import Collection

import apsw
import numpy as np

from recalld.index.frequent_terms import Ids, ids_of, matching_ids
from recalld.index.passages import BULK_KINDS, KIND_SHIFT
from recalld.transcripts.model import Kind


class Postings:
    def __init__(
        self, db: apsw.Connection, kinds: Collection[Kind], within: tuple[int, int] | None = None
    ) -> None:
        """`within` are the lowest and the highest id that are wanted."""
        self._db, self._within = db, within
        self._wanted = np.array([kind in kinds for kind in Kind])
        self._tables = sorted({"bulk_terms" if kind in BULK_KINDS else "terms" for kind in kinds})
        self._fetched: dict[tuple[str, ...], Ids] = {}

    def of(self, *terms: str) -> Ids:
        """Return the passages that hold all of the terms, in ascending order."""
        if terms not in self._fetched:
            lists = [self._fetch(table, list(terms)) for table in self._tables]
            ids = lists[0] if len(lists) == 1 else np.sort(np.concatenate(lists), kind="stable")
            self._fetched[terms] = ids.compress(self._wanted.take(ids >> KIND_SHIFT & 15))
        return self._fetched[terms]

    def _fetch(self, table: str, terms: list[str]) -> Ids:
        if self._within:
            return matching_ids(self._db, table, terms, self._within[0] - 1, self._within[1])
        if table == "terms" and len(terms) == 1:
            return ids_of(self._db, terms[0])
        return matching_ids(self._db, table, terms)
