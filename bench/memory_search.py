"""Times `memory search` and the prompt hook on a memory of modules and notes.

The modules are this repository's own files, copied as often as it takes.
"""

import argparse
import random
import shutil
import tempfile
from itertools import count, islice
from pathlib import Path

from measuring import Spread, cpu_seconds, timed
from scratch import scratch_home

from recallctl import Client

SOURCE = Path(__file__).resolve().parents[1] / "daemon"
QUESTIONS = 200


def fill(client: Client, project: Path, modules: int, notes: int) -> list[str]:
    """Return the entries' texts. Notes of random words are too unlike to merge."""
    copies = ((copy, file) for copy in count() for file in sorted(SOURCE.rglob("*.py")))
    for copy, file in islice(copies, modules):
        target = project / f"copy{copy}" / file.relative_to(SOURCE)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, target)
    for label in ("first build", "second build"):
        print(f"{label}: {timed(client.build_map, str(project)):.2f} s")
    texts = [module.summary for module in client.modules(str(project), limit=modules).results]
    words = " ".join(texts).split()
    for _ in range(notes):
        texts.append(" ".join(random.sample(words, 20)))
        client.add_note(texts[-1], project_dir=str(project))
    held = client.status().memory
    print(f"{len(texts) - notes} modules and {held.approved if held else 0} notes")
    return texts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--modules", type=int, default=250)
    parser.add_argument("--notes", type=int, default=250)
    options = parser.parse_args()
    random.seed(0)
    with tempfile.TemporaryDirectory() as folder, scratch_home(Path(folder)), Client() as client:
        project = Path(folder, "project")
        questions = random.choices(
            fill(client, project, options.modules, options.notes), k=QUESTIONS
        )

        def search(question: str) -> None:
            found.append(client.search_memory(question, project_dir=str(project)).count > 0)

        def hook(question: str) -> None:
            event = {"hook_event_name": "UserPromptSubmit", "session_id": f"s{len(found)}"}
            said = client.hook({**event, "cwd": str(project), "prompt": question})
            found.append(bool(said.hook_specific_output))

        pid = client.status().pid
        for action in (search, hook):
            found: list[bool] = []
            before = cpu_seconds(pid)
            times = [timed(action, question) for question in questions]
            cpu = 1000 * (cpu_seconds(pid) - before) / QUESTIONS
            answered = f"{sum(found)} of {QUESTIONS} answered"
            print(f"{action.__name__}: {Spread.of(times)}; CPU {cpu:.1f} ms; {answered}")


if __name__ == "__main__":
    main()
