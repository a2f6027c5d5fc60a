"""Writes the invented history in `samples/japanese.txt`, and reads its questions.

`@ FOLDER DAY` opens a session and `> LABEL | PROMPT` a turn. In a turn, `+ FILE | OLD | NEW` is an
edit, `$ COMMAND` a run, `! COMMAND | OUTPUT` a failed one, and any other line a reply.
"""

from pathlib import Path
from typing import NamedTuple

SCRIPT = Path(__file__).parents[1] / "samples/japanese.txt"


class Question(NamedTuple):
    kind: str
    right: str  # the labels of turns
    stale: str
    evidence: str
    text: str


def write_history(claude):
    """Return each turn's label, by its id."""
    labels = {}
    for mark, rest in _lines():
        if mark == "@":
            folder, day = rest.split()
            session = claude.session(folder, int(day))
        elif mark == ">":
            label, prompt = _fields(rest, 2)
            labels[session.user(prompt)] = label
        elif mark == "+":
            name, old, new = _fields(rest, 3)
            session.edit(f"{session.cwd}/{name}", old, new)
        elif mark == "$":
            session.run(rest, "ok")
        elif mark == "!":
            session.run(*_fields(rest, 2), failed=True)
        elif mark not in "#?":
            session.reply(mark + rest)
    return labels


def questions():
    return [Question(*_fields(rest, 5)) for mark, rest in _lines() if mark == "?"]


def _lines():
    return [(line[0], line[1:]) for line in SCRIPT.read_text("utf-8").splitlines() if line]


def _fields(text, count):
    return [field.strip() for field in text.split("|", count - 1)]
