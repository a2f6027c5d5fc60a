"""Records the replies to many commands and MCP calls on the corpus, or compares them with a record.

    replies.py [--claude DIR] [--recallctl PATH] record FILE
    replies.py [--claude DIR] [--recallctl PATH] compare FILE

Record before a redesign, and compare as you go. Ages change overnight, so do both on one day.
"""

import argparse
import difflib
import json
import os
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import scratch
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from mcp.client.stdio import get_default_environment

PROJECTS = 4
EVERY_NTH_QUESTION = 4
SHOWN_LINES = 12
_UNSTEADY = re.compile(r'"(score|strength|machine|pending)": [^,\n]+|recall-bench-\w+')


def run(*arguments: str, input: str = "") -> str:
    done = subprocess.run(
        [scratch.RECALLCTL, *arguments], input=input, capture_output=True, text=True
    )
    return done.stdout + done.stderr


def commands(sessions: list[dict[str, Any]]) -> Iterator[list[str]]:
    for question in scratch.questions()[::EVERY_NTH_QUESTION]:
        yield ["query", "--json", "--sessions", "all", "--limit", "3", "--", question["query"]]
    for project, _ in Counter(s["projectPath"] for s in sessions).most_common(PROJECTS):
        here = ["--project-dir", project]
        session = next(s["sessionId"] for s in sessions if s["projectPath"] == project)
        run("memory", "distil", *here)
        for form in ([], ["--json"]):
            yield ["sessions", *here, *form]
            yield ["query", *here, *form, "why do the tests fail"]
            yield ["query", *here, *form, "--exact", "git commit"]
            yield ["query", *here, *form, "--show", "titles"]
            yield ["resume", *here, *form]
            yield ["why", "README.md", *here, *form]
            yield ["digest", *here, *form, "--since", "2026-02-01", "--until", "2026-07-01"]
            yield ["memory", "list", *here, *form]
            yield ["forget", session, "--dry-run", *form]
        yield ["show", session, "--format", "markdown"]


@contextmanager
def mcp_calls(project: str) -> Iterator[Any]:
    names = ("HOME", "CLAUDE_CONFIG_DIR", "RECALL_HOME", "RECALL_PORT")
    variables = {name: os.environ[name] for name in names} | {"CLAUDE_PROJECT_DIR": project}
    server = StdioServerParameters(
        command=scratch.RECALLCTL, args=["mcp"], env=get_default_environment() | variables
    )
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(server)) as mcp,
    ):
        yield lambda tool, given: portal.call(mcp.call_tool, tool, given).content[0].text


def replies() -> dict[str, str]:
    run("status", "--wait")
    sessions = scratch.recallctl("sessions", "--sessions", "all", "--limit", "1000")["results"]
    found = {" ".join(command): run(*command) for command in commands(sessions)}
    project = Counter(s["projectPath"] for s in sessions).most_common(1)[0][0]
    calls = {
        "search": {"query": "why do the tests fail"},
        "sessions": {},
        "resume": {},
        "why": {"target": "README.md"},
        "digest": {"since": "2026-02-01", "until": "2026-03-01"},
        "show": {"id": sessions[0]["sessionId"]},
    }
    with mcp_calls(project) as call:
        found |= {f"mcp {tool}": call(tool, given) for tool, given in calls.items()}
    start = {"hook_event_name": "SessionStart", "cwd": project, "source": "startup"}
    found["hook"] = run("hook", input=json.dumps(start))
    return {name: steady(text) for name, text in found.items()}


def steady(text: str) -> str:
    if text.startswith("{"):
        text = json.dumps(json.loads(text.partition("\n")[0]), indent=1, ensure_ascii=False)
    return _UNSTEADY.sub("", text)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["record", "compare"])
    parser.add_argument("file", type=Path)
    parser.add_argument("--claude", type=Path, help="the corpus, if it is already unpacked")
    parser.add_argument("--recallctl", default=scratch.RECALLCTL, help="another release's program")
    options = parser.parse_args()
    scratch.RECALLCTL = options.recallctl
    with scratch.corpus(options.claude) as root, scratch.scratch_home(root):
        now = replies()
    if options.action == "record":
        options.file.write_text(json.dumps(now))
        return 0
    before = json.loads(options.file.read_text())
    changed = [name for name in before | now if before.get(name) != now.get(name)]
    for name in changed:
        texts = (side.get(name, "").splitlines() for side in (before, now))
        lines = list(difflib.unified_diff(*texts, n=0, lineterm=""))[2 : 2 + SHOWN_LINES]
        print(name[:200], *(f"    {line[:200]}" for line in lines), sep="\n")
    print(f"{len(changed)} of {len(now)} replies differ")
    return bool(changed)


if __name__ == "__main__":
    sys.exit(main())
