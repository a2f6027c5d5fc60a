"""Writes invented transcripts in Claude Code's format."""

import json
import os
import uuid
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path

from recalld.transcripts.agents.claude.files import project_folder

SHARED = Path(__file__).resolve().parents[3] / "shared"
START = datetime(2026, 3, 2, 9, tzinfo=UTC)

_calls = count()
_ids_by_test = defaultdict(count)


def new_id():
    """A test gets the same ids whichever tests ran before it, for ids break ties in ranking."""
    test = os.environ.get("PYTEST_CURRENT_TEST", "")
    return str(uuid.uuid5(uuid.NAMESPACE_OID, f"{test}{next(_ids_by_test[test])}"))


def encode(record):
    return json.dumps(record, ensure_ascii=False, separators=(",", ":")).encode() + b"\n"


class Claude:
    """Claude Code's root."""

    def __init__(self, root):
        self.root = root
        (root / "projects").mkdir(parents=True, exist_ok=True)

    def session(self, cwd="/work/shop", day=0, **options):
        id = options.pop("id", None) or new_id()
        path = self.root / "projects" / project_folder(cwd) / f"{id}.jsonl"
        return Session(path, id, cwd, START + timedelta(days=day), **options)

    def files(self):
        paths = (path for path in self.root.rglob("*") if path.is_file())
        return {str(path.relative_to(self.root)): path.read_bytes() for path in paths}


class Session:
    """Each method appends to the file at once. Those that write one record return its uuid."""

    def __init__(self, path, id, cwd, time, branch="main", **common):
        self.path, self.id, self.cwd, self.time, self.branch = path, id, cwd, time, branch
        self.common = common
        self.last = None

    def write(self, data):
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with open(self.path, "ab") as file:
            file.write(data)

    def record(self, type, **fields):
        """Return a conversation record without writing it."""
        self.time += timedelta(seconds=1)
        record = {
            "parentUuid": self.last,
            "isSidechain": False,
            "type": type,
            "uuid": new_id(),
            "timestamp": self.time.isoformat(timespec="milliseconds").replace("+00:00", "Z"),
            "sessionId": self.id,
            "cwd": self.cwd,
            "gitBranch": self.branch,
            **self.common,
            **fields,
        }
        self.last = record["uuid"]
        return record

    def line(self, text):
        """Return a prompt's line without writing it."""
        return encode(self.record("user", message={"role": "user", "content": text}))

    def add(self, type, **fields):
        self.write(encode(self.record(type, **fields)))
        return self.last

    def note(self, type, **fields):
        """Write a record that has no uuid."""
        if type == "queue-operation":
            fields["timestamp"] = self.record(type, uuid=self.last)["timestamp"]
        self.write(encode({"type": type, "sessionId": self.id, **fields}))

    def user(self, content, **fields):
        return self.add("user", message={"role": "user", "content": content}, **fields)

    def assistant(self, *blocks):
        return self.add("assistant", message={"role": "assistant", "content": list(blocks)})

    def reply(self, text):
        return self.assistant({"type": "text", "text": text})

    def fail(self, text):
        message = {"role": "assistant", "model": "<synthetic>", "content": text}
        return self.add("assistant", message=message, isApiErrorMessage=True)

    def spend(self, model, id=None, **usage):
        message = {"id": id or new_id(), "model": model, "content": [], "usage": usage}
        return self.add("assistant", message=message, requestId="req")

    def think(self, text):
        return self.assistant({"type": "thinking", "thinking": text, "signature": "x"})

    def turn(self, prompt, reply="Done."):
        opening = self.user(prompt)
        self.reply(reply)
        return opening

    def call(self, name, **input):
        id = f"toolu_{next(_calls):09}"
        self.assistant({"type": "tool_use", "id": id, "name": name, "input": input})
        return id

    def result(self, call, content, /, failed=False, **details):
        block = {"type": "tool_result", "tool_use_id": call, "content": content}
        more = {"toolUseResult": details} if details else {}
        return self.user([{**block, "is_error": failed}], **more)

    def run(self, command, output="", failed=False):
        return self.result(self.call("Bash", command=command), output, failed)

    def edit(self, path, old, new, failed=False, found=None, **details):
        """`found` is the whole file before the edit, which the client records if it is small."""
        call = self.call("Edit", file_path=path, old_string=old, new_string=new)
        if found or details:
            details.update(filePath=path, oldString=old, newString=new, originalFile=found)
        return self.result(call, "String not found." if failed else "Updated.", failed, **details)

    def compact(self, summary):
        self.add("system", subtype="compact_boundary", parentUuid=None)
        return self.user(summary, isCompactSummary=True)

    def side_file(self, name, data):
        path = self.path.with_suffix("") / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        return path

    def subagent(self, name, flat=False):
        folder = self.path.parent if flat else self.path.with_suffix("") / "subagents"
        path = folder / f"agent-{name}.jsonl"
        return Session(path, self.id, self.cwd, self.time, isSidechain=True, agentId=name)

    def fork(self, marked=False):
        """Copy the history to a new session, as `--fork-session` or (marked) `/branch` does."""
        id = new_id()
        fork = Session(self.path.with_stem(id), id, self.cwd, self.time + timedelta(hours=1))
        mark = {"forkedFrom": {"sessionId": self.id}} if marked else {}
        for line in self.path.read_bytes().splitlines():
            fork.write(encode({**json.loads(line), "sessionId": id, **mark}))
        return fork
