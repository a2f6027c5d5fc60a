"""Checks `cat` against what the raw transcripts later show of a file, and against git.

    python bench/cat.py [--corpus UNPACKED] [--repository CLONE ...]

A case is a file that was written, then edited, then read whole. `cat` is asked for the moment
before that read. With a clone of one of the corpus's projects, it is also asked for each file of
each commit that a session made, as of that commit.
"""

import argparse
import re
import subprocess
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from scratch import corpus, recallctl, scratch_home
from why import ANNOUNCED, records

from recallctl import Client, RequestError
from recallctl.protocol.text import project_name

SCRUBBED = re.compile(rb"dev\d\d|REDACTED|example\.com")  # what stands for names in the corpus


class Event(NamedTuple):
    time: datetime
    what: str  # write, edit, read or commit
    text: str  # that was read, or the commit's hash
    cwd: str


def scan(root: Path) -> dict[str, list[Event]]:
    """Return each path's events in order. Commits are under the empty path."""
    events: dict[str, set[Event]] = defaultdict(set)
    for record in (r for path in root.glob("projects/**/*.jsonl") for r in records(path)):
        if not isinstance(result := record.get("toolUseResult"), dict):
            continue
        time, cwd = datetime.fromisoformat(record["timestamp"]), record.get("cwd", "")
        file = result.get("file") or {}
        if "structuredPatch" in result:
            what = "write" if "content" in result else "edit"
            events[result["filePath"]].add(Event(time, what, "", cwd))
        elif file.get("startLine") == 1 and file["numLines"] == file["totalLines"]:
            events[file["filePath"]].add(Event(time, "read", file["content"], cwd))
        for hash, _ in ANNOUNCED.findall(str(result.get("stdout"))):
            events[""].add(Event(time, "commit", hash, cwd))
    return {path: sorted(own) for path, own in events.items()}


def read_cases(events: dict[str, list[Event]]) -> Iterator[tuple[str, Event]]:
    for path, own in events.items():
        was_written = False
        for before, event in pairwise(own):
            was_written |= before.what == "write"
            if was_written and (before.what, event.what) == ("edit", "read"):
                yield path, event
                break


def git_cases(events: dict[str, list[Event]], clone: Path) -> Iterator[tuple[str, Event, bytes]]:
    def git(*arguments: str) -> bytes:
        return subprocess.run(["git", "-C", clone, *arguments], capture_output=True).stdout

    for commit in events[""]:
        listing = git("show", "--format=", "--name-only", "--diff-filter=AM", commit.text)
        for name in listing.decode().splitlines():
            path = f"{commit.cwd}/{name}"
            if any(e.what != "read" and e.time < commit.time for e in events.get(path, ())):
                yield path, commit, git("show", f"{commit.text}:{name}")


def verdict(path: str, time: datetime, expected: bytes) -> str:
    with TemporaryDirectory() as folder:
        try:
            found = Client().cat(path, at=time.isoformat(), to=f"{folder}/file")
        except RequestError as error:
            return "partial, with gaps" if error.status == 409 else "not found"
        ours, theirs = Path(folder, "file").read_bytes().split(b"\n"), expected.split(b"\n")
    pairs = zip(ours, theirs, strict=False)
    is_same = len(ours) == len(theirs) and all(a == b or SCRUBBED.search(a) for a, b in pairs)
    if found.exact and not is_same:
        print(f"WRONG {path} at {time.isoformat()}, v{found.version.number}")
    likeness = "same" if ours == theirs else "same but for scrubbing" if is_same else "different"
    return f"{'exact' if found.exact else 'partial'}, {likeness}"


def measure(root: Path, clones: list[Path]) -> None:
    events = scan(root)
    recallctl("status", "--wait")
    projects = {s.session_id: s.project_path for s in Client().sessions().results}.values()
    tally: dict[str, Counter[str]] = defaultdict(Counter)
    for path, read in read_cases(events):
        project = max((p for p in projects if read.cwd.startswith(p)), key=len, default="")
        just_before = read.time - timedelta(milliseconds=1)
        tally[project_name(project)][verdict(path, just_before, read.text.encode())] += 1
    tally["all reads"] = sum(tally.values(), Counter())
    for clone in clones:
        for path, commit, data in git_cases(events, clone):
            tally[f"git {clone}"][verdict(path, commit.time, data)] += 1
    for name, counts in tally.items():
        print(f"{name}: {counts.total()}", dict(sorted(counts.items())))


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--corpus", type=Path)
    parser.add_argument("--repository", type=Path, nargs="*", default=[])
    options = parser.parse_args()
    with corpus(options.corpus) as root, scratch_home(root):
        measure(root, options.repository)


if __name__ == "__main__":
    main()
