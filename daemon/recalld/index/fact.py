"""A fact is a table of things noticed in single entries, such as the files they edited."""

from collections.abc import Callable, Collection, Iterable
from typing import Any, NamedTuple

from recalld.transcripts.model import Action, Entry, Kind


class Fact(NamedTuple):
    """Each row also gets its `turn`, and its entry's `key` and `time`.

    `find` sees entries once their text is cleaned, recall's own calls included, and returns
    a value for each of `columns`. It keeps no state, so how a file was cut makes no difference.
    """

    table: str
    columns: tuple[str, ...]
    find: Callable[[Entry], Iterable[tuple[Any, ...]]]
    indexed: tuple[str, ...] = ()
    kinds: Collection[Kind] = ()  # if any are given, `find` sees no others
    actions: Collection[Action] = ()  # likewise, for the entry's call

    @property
    def schema(self) -> str:
        columns = ", ".join(self.columns)
        indexes = (
            f"CREATE INDEX {self.table}_by_{column} ON {self.table} ({column});"
            for column in self.indexed
        )
        return f"""
            CREATE TABLE {self.table} (
                turn INTEGER NOT NULL REFERENCES turns ON DELETE CASCADE,
                key INTEGER NOT NULL, time INTEGER NOT NULL, {columns},
                PRIMARY KEY (turn, key, {self.columns[0]})
            ) WITHOUT ROWID;
            {"".join(indexes)}"""

    @property
    def insert(self) -> str:
        return f"INSERT OR IGNORE INTO {self.table} VALUES (?, ?, ?{', ?' * len(self.columns)})"
