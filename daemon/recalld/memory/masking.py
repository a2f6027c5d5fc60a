"""Masks again what `state.db` and the hand-offs hold, once more counts as a secret."""

from collections.abc import Callable
from typing import Any

import msgspec

from recalld.promotion.document import decode, encode
from recalld.resume.handoffs import clean_handoffs
from recalld.state.database import State

# Each column that holds text from a transcript or a person: its table, the table's key, and the
# condition under which it is JSON.
_COLUMNS = [
    ("text", "lessons", "id", "0"),
    ("about", "lessons", "id", "0"),
    ("quote", "lesson_sources", "lesson, session, turn", "0"),
    ("query", "lesson_sources", "lesson, session, turn", "0"),
    ("body", "memory_versions", "id", "1"),
    ("body", "snapshots", "session, author", "author = 'hook'"),
    ("reason", "injections", "id", "0"),
    ("text", "injections", "id", "0"),
    ("body", "block_versions", "path, number", "0"),
]
# The fields of those documents that hold such text. The others name things, and must stay.
_PROSE = {"text", "about", "quote", "query", "command", "error"}


def mask_stored(state: State, clean: Callable[[str], str]) -> None:
    clean_handoffs(state, clean)
    if not state.stamp():
        return
    for column, table, key, is_json in _COLUMNS:
        # Masking is slow, and a hook must not wait for it, so the lock comes afterwards.
        with state.read() as db:
            rows = list(db.execute(f"SELECT {is_json}, {column}, {key} FROM {table}"))
        changes = [
            (masked, stored, *row)
            for is_document, stored, *row in rows
            if (masked := _masked(clean, stored, is_document)) != stored
        ]
        if changes:
            marks = ", ".join("?" for _ in key.split())
            sql = f"UPDATE {table} SET {column} = ? WHERE ({column}, {key}) = (?, {marks})"
            with state.write() as db:
                db.executemany(sql, changes)


def observe_again(state: State) -> None:
    """An observed lesson rewords its evidence, so masking may miss a secret's parts in it."""
    if state.stamp():
        with state.write() as db:
            sql = "SELECT DISTINCT project FROM lessons WHERE origin = 'behaviour'"
            db.execute(f"REPLACE INTO unobserved {sql}")


def _masked(clean: Callable[[str], str], stored: str | bytes, is_json: bool) -> str | bytes:
    if isinstance(stored, bytes):
        return encode("\n".join(map(clean, decode(stored).split("\n"))))
    if not is_json:
        return clean(stored)
    document = msgspec.json.decode(stored)
    masked = _masked_strings(clean, document)
    return stored if masked == document else msgspec.json.encode(masked).decode()


def _masked_strings(clean: Callable[[str], str], value: Any, field: str = "") -> Any:
    if isinstance(value, dict):
        return {key: _masked_strings(clean, item, key) for key, item in value.items()}
    if isinstance(value, list):
        return [_masked_strings(clean, item) for item in value]
    return clean(value) if field in _PROSE and isinstance(value, str) else value
