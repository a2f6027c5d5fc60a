"""Measures sync and team sharing on the corpus, against SeaweedFS on loopback.

    RECALL_TEST_WEED=.../weed python bench/sync.py [--corpus UNPACKED]

It fails unless a new home recovers every file of the corpus byte for byte.
"""

import argparse
import hashlib
import os
import random
import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from scratch import corpus, recallctl, scratch_home

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from support.seaweed import BUCKET, NO_WEED, WEED, Link, Seaweed
from support.transcripts import Claude


def timed(label: str, *command: str) -> None:
    started = time.monotonic()
    reply = recallctl(*command)
    names = "uploaded uploadedBytes downloaded downloadedBytes requests restored"
    counts = ", ".join(f"{name} {reply[name]:,}" for name in names.split() if name in reply)
    print(f"{label}: {time.monotonic() - started:.1f} s; {counts}", flush=True)


def digests(root: Path) -> dict[Path, bytes]:
    files = (path for path in root.rglob("*") if path.is_file())
    return {path.relative_to(root): hashlib.sha256(path.read_bytes()).digest() for path in files}


def recover(root: Path, work: Path, init: Callable[[str], Any]) -> None:
    with scratch_home(root):
        status = recallctl("status", "--wait")
        print(f"corpus: {status['files']:,} files, {status['sourceBytes']:,} bytes")
        init("corpus")
        timed("first sync", "sync")
        timed("second sync", "sync")
        share(work)
    (new := work / "new/projects").mkdir(parents=True)
    with scratch_home(new.parent):
        init("corpus")
        timed("a new home fetches and indexes", "sync")
        timed("restore", "restore", "--all")
    ours, theirs = digests(root), digests(new.parent)
    if differing := sorted({path for path, _ in ours.items() ^ theirs.items()}):
        sys.exit(f"{len(differing)} files differ, such as {differing[0]}")
    print(f"{len(ours):,} files are identical")


def share(work: Path) -> None:
    """Share the current home's projects, and fetch them into a teammate's."""

    def join(name: str) -> str:
        flags = "--name", name, "--key", str(work / name), "--every", "0"
        card: str = recallctl("team", "join", f"s3://{BUCKET}/team", *flags)["team"]["card"]
        return card

    with scratch_home(work / "nothing"):
        reader = join("reader")
        recallctl("team", "leave")
    author = join("author")
    recallctl("team", "add", reader)
    sessions = recallctl("sessions", "--sessions", "all")["results"]
    projects = {session["projectPath"] for session in sessions}
    # Some of the corpus's paths are scrubbed, and name no folder.
    named = [project for project in projects if project[:1] == "/" or project[1:3] == ":\\"]
    turns = sum(
        recallctl("team", "share", "--yes", "--project-dir", project)["turns"] for project in named
    )
    print(f"{len(named)} of {len(projects)} projects are shared")
    timed("sharing", "team", "sync")
    timed("sharing again", "team", "sync")
    with scratch_home(work / "nothing"):
        join("reader")
        recallctl("team", "add", author)
        timed("a teammate fetches and indexes", "team", "sync")
        print(f"{recallctl('team')['teammates'][0]['turns']:,} of {turns:,} turns arrived")


def append(work: Path, init: Callable[[str], Any], link: Link) -> None:
    session, chance = Claude(work / "large").session(), random.Random(1)
    session.turn("Start")
    for _ in range(100):
        session.note("file-history-snapshot", snapshot=chance.randbytes(500_000).hex())
    with scratch_home(work / "large"):
        init("large")
        recallctl("sync")
        size, before = session.path.stat().st_size, link.sent_bytes
        session.user(chance.randbytes(512).hex())
        timed(f"{session.path.stat().st_size - size:,} bytes appended to {size:,}", "sync")
        print(f"{link.sent_bytes - before:,} bytes went over the wire, headers included")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path, help="an unpacked corpus")
    unpacked = parser.parse_args().corpus
    if not WEED:
        sys.exit(NO_WEED)
    with Seaweed() as seaweed, Link(seaweed.port) as link, TemporaryDirectory() as work:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            del os.environ[name]
        os.environ.update(seaweed.variables(link.port))

        def init(prefix: str) -> Any:
            flags = "--key", f"{work}/sync.key", "--every", "0"
            return recallctl("sync", "init", f"s3://{BUCKET}/{prefix}", *flags)

        append(Path(work), init, link)
        with corpus(unpacked) as root:
            recover(root, Path(work), init)


if __name__ == "__main__":
    main()
