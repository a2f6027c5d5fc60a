"""Records the replies of commands, routes, `Client` and MCP tools on the corpus, or compares them.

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
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import httpx
import scratch
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from mcp.client.stdio import get_default_environment

PROJECTS = 4
EVERY_NTH_QUESTION = 4
SHOWN_LINES = 12
NOTE = "Deploys need the VPN; staging does not."
PERIOD = {"since": "2026-02-01", "until": "2026-03-01"}
_UNSTEADY = re.compile(
    r'"(score|strength|machine|pending|pid|port|version)": [^,\n]+|recall-bench-\w+'
    rf'|\bn[0-9a-f]{{10}}\b|"timestamp": "{datetime.now(UTC):%F}T[^"]+"'  # of a new note
)
# Runs in the Python of the release that is recorded, so that the `Client` is that release's.
_CLIENT_PROGRAM = """
import json, sys, msgspec, recallctl
with recallctl.Client() as recall:
    for method, arguments, options in json.load(sys.stdin):
        try:
            reply = getattr(recall, method)(*arguments, **options)
        except recallctl.RecallError as error:
            reply = {type(error).__name__: str(error)}
        print(msgspec.json.encode(reply).decode())
"""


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


def route_replies(project: str, session: str, turn: str) -> Iterator[tuple[str, str]]:
    here = {"project_dir": project}
    question = {"q": "why do the tests fail", "sessions": "project", **here}
    requests: list[tuple[str, str, dict[str, Any]]] = [
        ("GET", "health", {}),
        ("GET", "search", question),
        ("GET", "search", {"id": turn, "include_tool_result": True}),
        ("GET", "search", {**question, "in": "prompt", "category": "issue"}),
        ("POST", "search", {**question, "exact": True, "q": "git push", **PERIOD}),
        ("POST", "search", {"show": "titles", "pushback": True}),
        ("GET", "sessions", {"limit": 1000}),
        ("GET", "show", {"id": session, "start": 1, "limit": 2}),
        ("GET", "outline", {"id": session}),
        ("GET", "activity", {"tz": "Asia/Tokyo"}),
        ("GET", "completion", {"start": "checkp"}),
        ("GET", "why", {"target": "go.mod", **here}),
        ("GET", "digest", PERIOD),
        ("GET", "resume", {"id": session}),
        ("GET", "capture", {}),
        ("GET", "team", {}),
        *(("GET", f"memory/{name}", here) for name in ("suggestions", "promotions", "map")),
        ("GET", "memory", {"status": "pending", **here}),
        ("GET", "memory/search", {"q": "tests", **here}),
        ("POST", "memory/prune", here),
        ("POST", "check", {}),
        ("POST", "forget", here),
        ("POST", "restore", {"session": session, "to": os.environ["HOME"] + "/restored"}),
        ("POST", "hooks", {"hook_event_name": "SessionStart", "cwd": project, "source": "clear"}),
        # Each of the rest is refused.
        ("GET", "search", {"q": "tests", "sessions": "project"}),
        ("GET", "search", {"q": "tests", "since": "soon"}),
        ("GET", "search", {"q": "tests", "sinse": "2w"}),
        ("GET", "show", {"id": "ffffffffffff"}),
        ("GET", "memory/lesson", {"id": "ffffffffffff"}),
        ("POST", "restore", {}),
        ("POST", "sync", {}),
        ("POST", "team/share", here),
    ]
    endpoint = json.loads(Path(os.environ["RECALL_HOME"], "run/endpoint.json").read_text())
    socket = httpx.HTTPTransport(uds=endpoint["socket"])
    with httpx.Client(transport=socket, base_url="http://localhost/v1", timeout=120) as http:
        for method, route, given in requests:
            reply = http.request(method, route, **{"params" if method == "GET" else "json": given})
            yield f"{method} {route} {given}", f"{reply.text}\n{reply.status_code}"


def client_replies(project: str, session: str, turn: str) -> Iterator[tuple[str, str]]:
    here = {"project_dir": project}
    calls: list[tuple[str, list[str], dict[str, Any]]] = [
        ("search", ["why do the tests fail"], {"fields": ["text"], "limit": 3}),
        ("titles", ["rebase"], PERIOD),
        ("turn", [turn], {"include_thinking": True}),
        ("show", [turn], {}),
        ("show", ["ffffffffffff"], {}),
        ("sessions", [], {"sessions": "project", **here}),
        ("why", ["README.md"], here),
        ("digest", [], {"sessions": "project", **here, **PERIOD}),
        ("resume", ["tests"], here),
        ("activity", [], {"since": "2026-06-01"}),
        ("outline", [turn], {}),
        ("complete_word", ["reba"], {}),
        ("forget", [session], {}),
        ("capture", [], {}),
        ("lessons", [], {"limit": 5, **here}),
        ("add_note", [NOTE], here),
        ("search_memory", ["VPN"], here),
    ]
    python = Path(scratch.RECALLCTL).with_name("python")
    printed = subprocess.check_output(
        [python, "-c", _CLIENT_PROGRAM], input=json.dumps(calls).encode()
    )
    for call, line in zip(calls, printed.splitlines(), strict=True):
        yield f"Client {call}", line.decode()


def mcp_replies(project: str, session: str, turn: str) -> Iterator[tuple[str, str]]:
    calls = {
        "search": {"query": "why do the tests fail"},
        "sessions": {},
        "resume": {},
        "why": {"target": "README.md"},
        "digest": PERIOD,
        "show": {"id": session},
        "remember": {"text": "The fixtures are generated; never edit them.", "source": turn},
    }
    names = ("HOME", "CLAUDE_CONFIG_DIR", "RECALL_HOME", "RECALL_PORT")
    variables = {name: os.environ[name] for name in names} | {"CLAUDE_PROJECT_DIR": project}
    server = StdioServerParameters(
        command=scratch.RECALLCTL, args=["mcp"], env=get_default_environment() | variables
    )
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(server)) as mcp,
    ):
        for tool, given in calls.items():
            yield f"mcp {tool}", portal.call(mcp.call_tool, tool, given).content[0].text


def replies() -> dict[str, str]:
    run("status", "--wait")
    sessions = scratch.recallctl("sessions", "--sessions", "all", "--limit", "1000")["results"]
    found = {" ".join(command): run(*command) for command in commands(sessions)}
    project = Counter(s["projectPath"] for s in sessions).most_common(1)[0][0]
    start = {"hook_event_name": "SessionStart", "cwd": project, "source": "startup"}
    found["hook"] = run("hook", input=json.dumps(start))
    hit = scratch.recallctl("query", "--project-dir", project, "--exact", "git push")["results"][0]
    for surface in (route_replies, client_replies, mcp_replies):
        found.update(surface(project, hit["sessionId"], hit["recallId"]))
    return {_UNSTEADY.sub("", name): steady(text) for name, text in found.items()}


def steady(text: str) -> str:
    if text.startswith("{"):
        reply, _, rest = text.partition("\n")
        text = f"{json.dumps(json.loads(reply), indent=1, ensure_ascii=False)}\n{rest}"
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
