"""Changes to the agent's list of tasks. A row with no number belongs to a whole new list."""

import re
from collections.abc import Iterator

from recalld.index.fact import Fact
from recalld.transcripts.model import Action, Entry, Kind

TASK_CHARS = 200

_LINE = re.compile(r"^\[(\w+)\] (?:#(\w+) ?)?(.*)", re.M)
_CREATED = re.compile(r"Task #(\w+) created[^:\n]*: (.*)")


def find(entry: Entry) -> Iterator[tuple[int, str, str, str]]:
    if entry.kind is Kind.RESULT:
        # Only the result says which number a new task got.
        if created := _CREATED.match(entry.text):
            yield 0, created[1], "pending", created[2][:TASK_CHARS]
    elif entry.call and entry.call.tool != "TaskCreate":
        lines = _LINE.findall(entry.text) if entry.text else [("deleted", "", "")]
        for place, (status, number, text) in enumerate(lines):
            yield place, number, status, text[:TASK_CHARS]


FACT = Fact("task_changes", ("place", "number", "status", "text"), find, actions=[Action.TODO])
