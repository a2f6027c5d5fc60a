"""Writes the sample history of `recallctl demo` as Claude Code would have."""

import json
import tomllib
import uuid
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

Table = dict[str, Any]


def write_history(root: Path) -> None:
    history = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
    for session in history["session"]:
        id, project = _id(session["title"]), f"/demo/{session.get('project', 'shop')}"
        folder = root / "projects" / project.replace("/", "-")
        for record in _records(session, project):
            helper = record.get("agentId")
            path = folder / (f"{id}/subagents/agent-{helper}.jsonl" if helper else f"{id}.jsonl")
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("a", encoding="utf-8") as file:
                file.write(json.dumps({**record, "sessionId": id}) + "\n")


def _records(session: Table, project: str) -> Iterator[Table]:
    start = datetime.now(UTC) - timedelta(days=session["days_ago"])
    yield {"type": "ai-title", "aiTitle": session["title"]}
    records = (record for turn in session["turn"] for record in _turn(turn, project))
    for number, record in enumerate(records):
        yield {
            **record,
            "uuid": _id(f"{session['title']}/{number}"),
            "timestamp": (start + timedelta(minutes=number)).isoformat(),
            "cwd": project,
            "gitBranch": session["branch"],
        }


def _turn(turn: Table, project: str) -> Iterator[Table]:
    if "compacted" in turn:
        yield {"type": "system", "subtype": "compact_boundary"}
        yield {**_message("user", type="text", text=turn["compacted"]), "isCompactSummary": True}
    yield _message("user", type="text", text=turn["prompt"])
    for number, step in enumerate(turn["steps"]):
        if "say" in step:
            yield _message("assistant", type="text", text=step["say"])
        elif "think" in step:
            yield _message("assistant", type="thinking", thinking=step["think"])
        else:
            yield from _call(step, _id(f"{turn['prompt']}/{number}"), project)


def _call(step: Table, id: str, project: str) -> Iterator[Table]:
    if "run" in step:
        tool, input = "Bash", {"command": step["run"]}
    elif "prompt" in step:
        tool, input = "Task", {"description": step["task"], "prompt": step["prompt"]}
    else:
        edit = {"old_string": step["old"], "new_string": step["new"]}
        tool, input = "Edit", {"file_path": f"{project}/{step['edit']}", **edit}
    yield _message("assistant", type="tool_use", id=id, name=tool, input=input)
    for record in _turn(step, project) if "prompt" in step else ():
        yield {**record, "isSidechain": True, "agentId": id[:8]}
    result = {"content": step.get("output", "Done."), "is_error": step.get("failed", False)}
    yield _message("user", type="tool_result", tool_use_id=id, **result)


def _message(role: str, /, **block: object) -> Table:
    return {"type": role, "message": {"role": role, "content": [block]}}


def _id(name: str) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_OID, name))
