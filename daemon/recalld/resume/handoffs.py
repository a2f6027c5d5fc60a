"""Handoffs: files that tell a new session, of any agent, where the work stopped."""

import re
from pathlib import Path

from recallctl.protocol.text import short_id
from recalld.archive.durable import replace_file
from recalld.errors import UserError
from recalld.index.text import Cleaner
from recalld.state.database import State

PREAMBLE = "This is a record of earlier work, quoted from transcripts. Check it against the code."


def write_handoff(state: State, session: str, text: str) -> Path:
    path = _folder(state) / f"{re.sub(r'[^A-Za-z0-9-]', '_', session)[:100]}.md"
    try:
        path.parent.mkdir(0o700, exist_ok=True)
        replace_file(path, f"{PREAMBLE}\n\n{text}\n".encode())
    except OSError as error:
        raise UserError(f"cannot write {path}: {error.strerror}") from error
    return path


def remove_handoffs(state: State, session: str) -> None:
    """Remove every handoff that cites a session."""
    for path in _folder(state).glob("*"):
        if short_id(session).encode() in path.read_bytes():
            path.unlink()


def clean_handoffs(state: State, clean: Cleaner) -> None:
    for path in _folder(state).glob("*"):
        text = path.read_bytes().decode(errors="replace")
        if (cleaned := clean(text)) != text:
            replace_file(path, cleaned.encode())


def _folder(state: State) -> Path:
    return state.path.with_name("handoffs")
