"""Measures whether search finds a decision together with its later amendment.

    amendments.py SDE_BENCH [--show]

SDE_BENCH is a clone of vectorize-io/sde-bench. Its conversations are written as transcripts among
its decoys, and each task's bug report is the question.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path
from typing import Any

from scratch import recallctl, scratch_home

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from support.transcripts import Claude

Json = dict[str, Any]
AMENDED_AFTER_DAYS = 60


def write(claude: Claude, project: str, id: str, day: int, messages: list[Json]) -> None:
    session = claude.session(project, day, id=id)
    for message in messages:
        (session.user if message["role"] == "user" else session.reply)(message["text"])


def write_history(claude: Claude, clone: Path) -> list[Json]:
    """Return the tasks. One with an amendment has a twin without, so each kind has a project."""
    tasks = [json.loads(path.read_text()) for path in sorted(clone.glob("*/tasks/main/task.json"))]
    tasks = [task for task in tasks if task["source"].startswith("conversation")]
    decoys = json.loads((clone / "gen/decoy_conversations.json").read_text())
    for source in ("conversation", "conversation-amended"):
        for n, decoy in enumerate(decoys):
            write(claude, f"/work/{source}", f"decoy-{source}-{n}", n, decoy["turns"])
    for day, task in enumerate(tasks):
        said = task["conversations"]
        for n, messages in enumerate(said if isinstance(said[0], list) else [said]):
            id, when = f"{task['codebase']}-{n}", day + n * AMENDED_AFTER_DAYS
            write(claude, f"/work/{task['source']}", id, when, messages)
    return tasks


def judge(task: Json, hits: list[Json]) -> dict[str, bool]:
    first, amendment = (f"{task['codebase']}-{n}" for n in range(2))
    sessions = [hit["sessionId"] for hit in hits]
    if task["source"] == "conversation":
        own = [hit for hit in hits if hit["sessionId"] == first]
        by = [hit["supersededBy"]["recallId"] for hit in own if hit["supersededBy"]]
        return {
            "decision: among the first three": bool(own),
            "decision: wrongly superseded by another": any(not id.startswith(first) for id in by),
        }
    return {
        "amendment: among the first three": amendment in sessions,
        "amendment: first": sessions[:1] == [amendment],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("clone", type=Path)
    parser.add_argument("--show", action="store_true", help="list each task's figures")
    options = parser.parse_args()
    figures: dict[str, list[bool]] = {}
    with tempfile.TemporaryDirectory() as root, scratch_home(Path(root)):
        tasks = write_history(Claude(Path(root)), options.clone)
        recallctl("status", "--wait")
        for task in tasks:
            where = "--project-dir", f"/work/{task['source']}", "--limit", "3"
            judged = judge(task, recallctl("query", *where, "--", task["bug_report"])["results"])
            if options.show:
                print(task["codebase"], judged)
            for name, value in judged.items():
                figures.setdefault(name, []).append(value)
    for name, values in sorted(figures.items()):
        print(f"{name:42}{sum(values):3} of {len(values)}")


if __name__ == "__main__":
    main()
