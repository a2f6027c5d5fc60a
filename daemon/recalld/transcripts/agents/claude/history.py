"""Claude Code's `history.jsonl`: all that was typed, which outlives the purge of its session."""

import re

from recalld.transcripts.agents.claude.records import Record
from recalld.transcripts.fields import Object, child, text
from recalld.transcripts.prompts import fenced

FILE = "history.jsonl"
NAME = "typed-prompts.jsonl"  # under which one session's lines of it are archived

_PASTE = re.compile(r"\[Pasted text #(\d{1,9})[^\]\n]{0,40}\]")
_COMMAND = re.compile(r"(/[\w:-]+)(?:\s+(.*))?", re.S)


def owner(line: Object) -> tuple[str, object]:
    return text(line, "sessionId"), line.get("timestamp")


def as_prompt(line: Record) -> Record:
    """Return the record that the session's transcript had for this line."""
    pastes = line.pasted_contents if isinstance(line.pasted_contents, dict) else {}

    def pasted(mark: re.Match[str]) -> str:
        return fenced(text(child(pastes, mark[1]), "content")) or mark[0]

    said = _PASTE.sub(pasted, line.display.strip())
    if command := _COMMAND.fullmatch(said):
        name, arguments = command[1], command[2] or ""
        said = f"<command-name>{name}</command-name><command-args>{arguments}</command-args>"
    folder = line.project if isinstance(line.project, str) else None
    return Record("user", timestamp=line.timestamp, cwd=folder, message=said)
