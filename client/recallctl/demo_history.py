"""Writes the sample history of `recallctl demo` as Claude Code would have."""

import json
import tomllib
import uuid
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

PROJECT = "/demo/shop"


def write_history(root: Path) -> None:
    history = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
    folder = root / "projects" / PROJECT.replace("/", "-")
    folder.mkdir(parents=True, exist_ok=True)
    for session in history["session"]:
        id = _id(session["title"])
        lines = (json.dumps({**record, "sessionId": id}) + "\n" for record in _records(session))
        (folder / f"{id}.jsonl").write_text("".join(lines), "utf-8")


def _records(session: dict[str, Any]) -> Iterator[dict[str, Any]]:
    start = datetime.now(UTC) - timedelta(days=session["days_ago"])
    yield {"type": "ai-title", "aiTitle": session["title"]}
    messages = (message for turn in session["turn"] for message in _messages(turn))
    for number, (role, content) in enumerate(messages):
        yield {
            "type": role,
            "uuid": _id(f"{session['title']}/{number}"),
            "timestamp": (start + timedelta(minutes=number)).isoformat(),
            "cwd": PROJECT,
            "gitBranch": session["branch"],
            "message": {"role": role, "content": [content]},
        }


def _messages(turn: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    yield "user", {"type": "text", "text": turn["prompt"]}
    for number, step in enumerate(turn["steps"]):
        if "say" in step:
            yield "assistant", {"type": "text", "text": step["say"]}
            continue
        if "run" in step:
            call = {"name": "Bash", "input": {"command": step["run"]}}
        else:
            edit = {"old_string": step["old"], "new_string": step["new"]}
            call = {"name": "Edit", "input": {"file_path": f"{PROJECT}/{step['edit']}", **edit}}
        id = _id(f"{turn['prompt']}/{number}")
        result = {"content": step.get("output", "Done."), "is_error": step.get("failed", False)}
        yield "assistant", {"type": "tool_use", "id": id, **call}
        yield "user", {"type": "tool_result", "tool_use_id": id, **result}


def _id(name: str) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_OID, name))
