"""Indexes the agent's memory files and plans, which are no turns and belong to no one session."""

import re

import apsw

from recalld.language.terms import index_terms

_PATH = re.compile(r"(?is)(?:plans|projects/[^/]+/memory)/.+\.md")


def is_document(path: str) -> bool:
    """`path` is relative to the agent's root."""
    return bool(_PATH.fullmatch(path))


def save_document(db: apsw.Connection, session: int, path: str, time: int, text: str) -> None:
    """Replace the version that `session` held. The text must be clean."""
    db.execute("DELETE FROM documents WHERE session = ?", (session,))
    if text.strip():
        db.execute("INSERT INTO documents VALUES (?, ?, ?, ?)", (session, path, time, text))
        terms = index_terms(f"{path.rpartition('/')[2][:-3]}\n{text}")
        db.execute("INSERT INTO document_terms (rowid, words) VALUES (?, ?)", (session, terms))
