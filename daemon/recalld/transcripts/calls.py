"""Tool calls in terms that hold for every agent."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from recalld.transcripts.contents import Change, patched, replaced, written
from recalld.transcripts.fields import Object, text
from recalld.transcripts.model import Action, Clean, Kind

SUBJECT_CHARS = 1000

_KINDS = {Action.RUN: Kind.COMMAND, Action.EDIT: Kind.EDIT, Action.PLAN: Kind.PLAN}
_RUNS_RECALL = re.compile(
    r"(?:^|[;&|(`{\n]|\b(?:run|do|then|else|if) |-m |-l?c ['\"])[ \t]*"
    r"(?:(?:\w+=\S*|time|timeout \S+|env|nice|sudo|exec|command|uvx|xargs) +){0,9}"
    r"""(?:(?:[\w.~$/-]{0,200}/)?recallctl|"[^"\n]{0,200}/recallctl"|'[^'\n]{0,200}/recallctl')"""
    r"(?:\s|$)"
)
_MAY_NAME_A_SECRET = re.compile("pass|pwd|secret|token|key|cred|auth|cookie")


class Use(NamedTuple):
    """One thing that a call does. A patch does one for each file."""

    action: Action
    text: str = ""
    subject: str = ""
    replaced: str = ""
    change: Change | None = None
    folder: str = ""  # if it does not run where the shell is
    diff: str = ""  # a patch's hunks, with the lines around its changes

    @property
    def kind(self) -> Kind:
        return _KINDS.get(self.action, Kind.CALL)


def run(command: str, description: str = "") -> Use:
    action = Action.RECALL if _runs_recall(command) else Action.RUN
    return Use(action, f"{command}\n# {description}" if description else command, command)


def edit(fields: Object) -> Use:
    """A call that writes a file, or replaces a text in it, under any agent's names."""
    old = text(fields, "old_string", "oldString", "old_str")
    new = text(fields, "new_string", "newString", "new_str")
    path = text(fields, "file_path", "filePath", "path")
    for name in ("content", "contents", "file_text"):
        if isinstance(content := fields.get(name), str):
            return Use(Action.EDIT, content, path, change=written(content))
    change = replaced(old, new, fields.get("replace_all", fields.get("replaceAll")))
    return Use(Action.EDIT, new, path, old, change if old else None)


def todo(tasks: list[Object]) -> Use:
    lines = (
        f"[{text(task, 'status') or 'pending'}] {text(task, 'step', 'content', 'description')}"
        for task in tasks
    )
    return Use(Action.TODO, "\n".join(lines))


def other(action: Action, fields: Object, clean: Clean) -> Use:
    subject = text(fields, "file_path", "absolute_path", "path", "description")
    return Use(action, "\n".join(strings(fields, clean)), subject)


def patch(source: str) -> list[Use]:
    """Read the `*** Begin Patch` notation of OpenAI's models."""
    body = source.partition("\n*** End Patch")[0]
    _, *parts = re.split(r"^\*\*\* (Add|Update|Delete) File: (.+)$", body, flags=re.M)
    uses = []
    for verb, path, change in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        lines = change.removeprefix("\n").removesuffix("\n").split("\n")
        new, old = ("\n".join(x[1:] for x in lines if x.startswith(sign)) for sign in "+-")
        if moved := re.search(r"^\*\*\* Move to: (.+)$", change, re.M):
            uses.append(Use(Action.EDIT, "", path.strip(), change=Change(deletes=True)))
        target = (moved[1] if moved else path).strip()
        diff = f"@@{change}" if verb == "Update" else ""  # the first hunk needs no header
        uses.append(Use(Action.EDIT, new, target, old, patched(verb, lines), diff=diff))
    return uses


def _runs_recall(command: str) -> bool:
    return "recallctl" in command and bool(_RUNS_RECALL.search(command[:SUBJECT_CHARS]))


def strings(value: Any, clean: Clean, depth: int = 8) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif depth and isinstance(value, list):
        for item in value:
            yield from strings(item, clean, depth - 1)
    elif depth and isinstance(value, dict):
        for key, item in value.items():
            name = text(value, "name", "key") if key == "value" else key
            if not isinstance(item, str):
                yield from strings(item, clean, depth - 1)
            elif _MAY_NAME_A_SECRET.search(name.lower()):
                yield _unless_secret(name, item, clean)
            else:
                yield item


def _unless_secret(name: str, value: str, clean: Clean) -> str:
    """Names are left out of a call's text, but often only its name shows a value to be secret."""
    quoted = json.dumps(value, ensure_ascii=False)
    named = clean(f"{name}: {quoted}")
    return value if named == f"{name}: {clean(quoted)}" else named
