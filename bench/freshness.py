"""Times how long a written line takes to become searchable."""

import json
import time
import uuid
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Any

from measuring import Spread
from scratch import recallctl

WRITES = 60

Search = Callable[..., dict[str, Any]]
_serial = count(10**9)


def record(role: str, block: dict[str, Any]) -> str:
    fields = {"uuid": str(uuid.uuid4()), "timestamp": "2026-03-02T09:00:00Z", "cwd": "/bench"}
    return json.dumps({"type": role, **fields, "message": {"content": [block]}}) + "\n"


def said(role: str, text: str) -> str:
    return record(role, {"type": "text", "text": text})


def tool_calls(number: int) -> str:
    lines = []
    for _ in range(number):
        id = f"call{next(_serial)}"
        output = "\n".join(f"ok package{next(_serial) % 5000} passed" for _ in range(100))
        call = {"type": "tool_use", "id": id, "name": "Bash", "input": {"command": f"make {id}"}}
        lines.append(record("assistant", call))
        lines.append(record("user", {"type": "tool_result", "tool_use_id": id, "content": output}))
    return "".join(lines)


def measure(root: Path, search: Search) -> dict[str, Spread]:
    """`root` is an empty agent's root that the daemon follows."""
    folder = root / "projects/-bench"
    folder.mkdir(parents=True)
    small, large, deep = (folder / f"{name}.jsonl" for name in ("small", "large", "deep"))
    small.write_text(said("user", "start"))
    deep.write_text(said("user", "start") + tool_calls(2000))
    with large.open("w") as file:
        while file.tell() < 200e6:
            file.write(said("user", "go on") + tool_calls(20))
    recallctl("status", "--wait")
    crowd = [folder / f"burst{number}.jsonl" for number in range(20)]

    def delay(*paths: Path) -> float:
        """Append to each of `paths`, then ask until the last line is found."""
        time.sleep(0.05)
        lines = [(path, tool_calls(1), str(next(_serial))) for path in paths]
        for path, calls, word in lines:
            with path.open("a") as file:
                file.write(calls + said("assistant", word))
        start = time.perf_counter()
        while not any(word in hit["text"] for hit in search(word)["results"]):
            if time.perf_counter() - start > 30:
                raise SystemExit(f"a line appended to {path.name} was never found")
        return time.perf_counter() - start

    cases = {
        "one line": [small],
        "burst over 20 sessions": crowd,
        "end of a 200 MB transcript": [large],
        "turn of 2,000 calls": [deep],
    }
    return {
        name: Spread.of([delay(*paths) for _ in range(WRITES)]) for name, paths in cases.items()
    }
