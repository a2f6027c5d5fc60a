"""Measures what the prompt hook injects, and how long each hook takes, on the corpus."""

import argparse
import json
import os
import random
import re
import signal
import statistics
import subprocess
import time
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any

from scratch import RECALLCTL, corpus, questions, recallctl, scratch_home

from recallctl import Client
from recallctl.types.base import as_json

SAMPLED = 600
TIMED = 60
STEERING = ["yes", "continue", "the"]

_sessions = (f"bench-{number}" for number in count())


def event(name: str, folder: str, **fields: Any) -> dict[str, Any]:
    return {"hook_event_name": name, "cwd": folder, "session_id": next(_sessions), **fields}


def injected(folder: str, prompt: str) -> str:
    output = as_json(Client().hook(event("UserPromptSubmit", folder, prompt=prompt)))
    return str(output.get("hookSpecificOutput", {}).get("additionalContext", ""))


def share(label: str, outcomes: list[bool]) -> None:
    print(f"{label:52} {statistics.mean(outcomes):6.1%} of {len(outcomes)}")


def is_right(client: Client, id: str, question: dict[str, Any]) -> bool:
    hit = client.turn(id)
    start = datetime.fromisoformat(hit.timestamp)
    return any(
        hit.session_id in gold["sessions"]
        and datetime.fromisoformat(gold["from"]) <= start < datetime.fromisoformat(gold["to"])
        for gold in question["gold"]
    )


def answerable(client: Client, projects: dict[str, str]) -> list[tuple[str, str]]:
    """Ask each question in the project that holds its answer."""
    asked, spoke, right = [], [], []
    for question in (question for question in questions() if question.get("gold")):
        folder = next(projects[s] for s in question["gold"][0]["sessions"] if s in projects)
        text = injected(folder, question["query"])
        ids = re.findall(r"^- \[[^\]]*, (\S+:\S+)\]", text, re.M)
        lessons = map(client.lesson, re.findall(r"^- \[[^\]]*, (l\w{10})\]", text, re.M))
        ids += [source.recall_id for lesson in lessons for source in lesson.sources]
        asked.append((folder, question["query"]))
        spoke.append(bool(text))
        right.append(any(is_right(client, id, question) for id in ids))
    share("answerable questions: something injected", spoke)
    share("answerable questions: a right turn injected", right)
    return asked


def typed_prompts(client: Client, folder: str) -> list[str]:
    sessions = client.sessions(project_dir=folder, sessions="project").results
    turns = [turn for session in sessions for turn in client.show(session.session_id).turns]
    openings = [turn.messages[0] for turn in turns if turn.origin == "user" and turn.messages]
    return [message.text for message in openings if message.kind == "prompt"]


def unrelated(client: Client, projects: dict[str, str], seed: int) -> None:
    """Type real prompts from one code base into another."""
    sizes = {folder: list(projects.values()).count(folder) for folder in set(projects.values())}
    # The same product appears under many folders, so one folder stands for each.
    names = ["devenv/cli", "agents-md-evaluator", "oh-my-posh", "cipher-box", "claude-code-log"]
    folders = [
        max((f for f in sorted(sizes) if f.endswith(n)), key=sizes.__getitem__) for n in names
    ]
    prompts = [(folder, text) for folder in folders for text in typed_prompts(client, folder)]
    chance, spoke = random.Random(seed), []
    for origin, text in chance.sample(prompts, SAMPLED):
        spoke.append(bool(injected(chance.choice([f for f in folders if f != origin]), text)))
    share("prompts from an unrelated project: injected", spoke)
    share(
        f"{', '.join(STEERING)}: injected", [bool(injected(f, w)) for f in sizes for w in STEERING]
    )


def recurring_failures(client: Client, folders: set[str]) -> list[dict[str, Any]]:
    """These are the slowest to answer, since each earlier occasion is compared."""
    found = [(f, each) for f in sorted(folders) for each in client.friction(project_dir=f).results]
    return [
        event("PostToolUseFailure", folder, error=each.error, tool_input={"command": each.command})
        for folder, each in sorted(found, key=lambda pair: -pair[1].count)
    ]


def timed(label: str, events: list[dict[str, Any]]) -> None:
    times = []
    for given in events[:TIMED]:
        start = time.perf_counter()
        subprocess.run(
            [RECALLCTL, "hook"], input=json.dumps(given).encode(), capture_output=True, check=True
        )
        times.append((time.perf_counter() - start) * 1000)
    median, p95 = (
        statistics.median(times),
        statistics.quantiles(times, n=20, method="inclusive")[-1],
    )
    print(f"{label:28} median {median:.0f} ms, p95 {p95:.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path, help="where it is already unpacked")
    parser.add_argument("--seed", type=int, default=1, help="picks the unrelated prompts")
    options = parser.parse_args()
    with corpus(options.corpus) as root, scratch_home(root), Client() as client:
        recallctl("status", "--wait")
        recallctl("memory", "distil", "--all")
        projects = {s.session_id: s.project_path for s in client.sessions().results}
        asked = answerable(client, projects)
        unrelated(client, projects, options.seed)

        own = random.Random(0).sample(sorted(projects.items()), TIMED)
        timed("SessionStart", [event("SessionStart", folder) for _, folder in own])
        timed("UserPromptSubmit", [event("UserPromptSubmit", f, prompt=q) for f, q in asked[::3]])
        timed("PostToolUseFailure", recurring_failures(client, set(projects.values())))
        timed("PreCompact", [event("PreCompact", f, session_id=id) for id, f in own])
        compacted = [event("SessionStart", f, session_id=id, source="compact") for id, f in own]
        timed("SessionStart, compacted", compacted)

        daemon = client.status().pid
        os.kill(daemon, signal.SIGSTOP)
        try:
            timed("With the daemon hung", compacted[:5])
        finally:
            os.kill(daemon, signal.SIGCONT)


if __name__ == "__main__":
    main()
