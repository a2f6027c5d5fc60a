"""Kills the daemon at random while files change and clients ask, then checks what is left.

    python bench/soak.py [--writers 20] [--clients 8] [--kills 200] [--seconds 1.5] [--seed 1]

The seed fixes what each writer does, though not how their timing interleaves. The exit code is 1
unless the archive is exact, the index equals a fresh rebuild and no request got a 5xx.
"""

import argparse
import json
import os
import random
import sys
import tempfile
import threading
import time
import zlib
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Any

import apsw
from scratch import recallctl, scratch_home

from recallctl import launcher
from recallctl.errors import DaemonUnavailable, RequestError
from recallctl.protocol import wire
from recallctl.protocol.paths import Home
from recalld.archive.frames import Extent
from recalld.archive.store import Archive

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from urllib.parse import urlencode

from support.index_content import index_content
from support.transcripts import Claude

from recallctl import Client
from recallctl.types.base import as_json

WORDS = ["retry", "queue", "cache", "schema", "socket", "token", "deploy", "lock", "budget", "tls"]
MOST_ACTIONS = 3000  # for each writer, which bounds the disk space on a slow machine
START_SECONDS = 120


class Writer:
    """Works on one session at a time, and remembers every content that a file has had."""

    def __init__(self, claude: Claude, seed: str) -> None:
        self.lives: list[tuple[str, bytes]] = []  # a session, and a file's content as it ended
        self.actions: Counter[str] = Counter()
        self._claude, self._random = claude, random.Random(seed)
        self._begin()

    def run(self, stopping: threading.Event) -> None:
        weights = {
            self._append: 600,
            self._append_in_halves: 100,
            self._side_files: 60,
            self._move: 60,
            self._rewrite: 60,
            self._delete: 15,
            self._begin: 15,
            self._begin_long_ago: 60,
            self._append_megabytes: 1,
        }
        for _ in range(MOST_ACTIONS):
            [action] = self._random.choices(list(weights), list(weights.values()))
            action()
            self.actions[action.__name__.lstrip("_")] += 1
            if stopping.wait(self._random.expovariate(2)):
                return

    def _text(self) -> str:
        return " ".join(self._random.choices(WORDS, k=self._random.randint(1, 60)))

    def _begin(self) -> None:
        self._session = self._claude.session(cwd=f"/work/p{self._random.randrange(4)}")
        self._append()

    def _begin_long_ago(self) -> None:
        """It is stored as one file, unless the daemon sees the next change first."""
        self._begin()
        os.utime(self._session.path, (1, 1))
        time.sleep(2)

    def _append(self) -> None:
        self._session.turn(self._text(), self._text())
        self._session.run(f"make {self._text()}", self._text(), self._random.random() < 0.2)

    def _append_in_halves(self) -> None:
        line = self._session.line(self._text())
        cut = self._random.randrange(len(line))
        self._session.write(line[:cut])
        time.sleep(0.05)
        self._session.write(line[cut:])

    def _append_megabytes(self) -> None:
        output = self._random.randbytes(self._random.randint(1 << 19, 5 << 19)).hex()
        self._session.add("progress", data={"output": output})

    def _side_files(self) -> None:
        name = self._random.randbytes(6).hex()
        self._session.side_file(f"tool-results/{name}.txt", self._text().encode())
        self._session.subagent(name).turn(self._text())

    def _move(self) -> None:
        path = self._session.path
        folder = path.parents[1] / f"moved-{self._random.randrange(4)}"
        folder.mkdir(exist_ok=True)
        self._session.path = path.rename(folder / path.name)

    def _rewrite(self) -> None:
        path, lines = self._session.path, self._end_life().splitlines(keepends=True)
        content = b"".join(lines[: self._random.randrange(len(lines))])
        if self._random.random() < 0.5:
            path.write_bytes(content)
        else:
            replacement = self._claude.root / path.name  # outside the folders that are followed
            replacement.write_bytes(content)
            replacement.replace(path)
        self._append()

    def _delete(self) -> None:
        self._end_life()
        self._session.path.unlink()
        self._begin()

    def _end_life(self) -> bytes:
        self.lives.append((self._session.id, self._session.path.read_bytes()))
        return self.lives[-1][1]


def ask(home: Home, seed: str, stopping: threading.Event) -> Counter[str]:
    """Return how many requests got each status."""
    chance, statuses, ids = random.Random(seed), Counter[str](), []
    while not stopping.wait(chance.expovariate(4)):
        words = " ".join(chance.sample(WORDS, 2))
        path, values = chance.choice(
            [
                ("/v1/search", {"q": words}),
                ("/v1/search", {"q": words, "in": "result", "include_tool_result": True}),
                ("/v1/sessions", {"limit": 5}),
                ("/v1/status", {}),
                ("/v1/show", {"id": chance.choice(ids or ["none"])}),
            ]
        )
        try:
            reply = wire.send(
                wire.read_endpoint(home), "GET", f"{path}?{urlencode(values)}", {}, 60
            )
        except DaemonUnavailable:
            statuses["down"] += 1
        except RequestError as error:
            # A kill can also fall between a reply's head and its body.
            statuses["down" if error.status == 200 else str(error.status)] += 1
        else:
            statuses["200"] += 1
            ids = [hit["sessionId"] for hit in reply.get("results", [])] or ids
    return statuses


def kill_repeatedly(
    home: Home, kills: int, seconds: float, seed: str
) -> dict[tuple[Path, int], int]:
    """Return the checksum of each generation at each size that a kill left it with."""
    chance, promised = random.Random(seed), {}
    for number in range(kills):
        daemon = launcher.spawn(home)
        try:
            # Every other one dies while it starts and catches up.
            deadline = time.monotonic() + START_SECONDS
            while number % 2 == 0 and not launcher.running_endpoint(home):
                if daemon.returncode is not None or time.monotonic() > deadline:
                    raise SystemExit(f"the daemon did not start:\n{Path(home.log).read_text()}")
                time.sleep(0.05)
            time.sleep(chance.uniform(0.2, seconds))
            if daemon.returncode is not None:
                raise SystemExit(f"the daemon ended by itself:\n{Path(home.log).read_text()}")
        finally:
            daemon.kill()
            daemon.wait()
        for folder, extent in _extents(Archive(Path(home.archive))).items():
            promised[folder, extent.size] = extent.checksum
    return promised


def archive_faults(
    home: Home, claude: Claude, writers: list[Writer], promised: dict[tuple[Path, int], int]
) -> list[str]:
    archive, sources, faults = Archive(Path(home.archive)), claude.files(), []
    lives: dict[str, list[bytes]] = {}
    for session, content in (life for writer in writers for life in writer.lives):
        lives.setdefault(session, []).append(content)
    current, held = {}, {}
    for key in archive.sessions():
        stored = archive.session(key)
        existing = [content for path, content in sources.items() if key.session in path]
        for generation in stored.load().generations:
            segments = stored.segments(generation.folder)
            content = held[segments.folder] = b"".join(segments.read())
            if not generation.superseded:
                current[generation.path] = content
            if not any(life.startswith(content) for life in existing + lives.get(key.session, [])):
                faults.append(f"{segments.folder} holds what no source ever did")
    faults += [f"{path} differs" for path in sources if current.get(path) != sources[path]]
    faults += [
        f"{folder} has lost some of its first {size} bytes"
        for (folder, size), checksum in promised.items()
        if zlib.crc32(held.get(folder, b"")[:size]) != checksum
    ]
    checked = as_json(Client().check(deep=True))
    return faults + [f"{found['path']}: {found['problem']}" for found in checked["damage"]]


def index_faults(home: Home) -> list[str]:
    def content() -> dict[str, Any]:
        sessions = recallctl("sessions", "--sessions", "all")["results"]
        with closing(apsw.Connection(home.index)) as db:
            return {**index_content(db), "sessions": sessions}

    lived = content()
    recallctl("reindex")
    fresh = content()
    return [
        f"{table} differs from a rebuild: {[row for row in rows if row not in fresh[table]][:2]}"
        for table, rows in lived.items()
        if rows != fresh[table]
    ]


def _extents(archive: Archive) -> dict[Path, Extent]:
    sessions = map(archive.session, archive.sessions())
    copies = [s.segments(folder) for s in sessions for folder in s.generation_folders()]
    return {copy.folder: copy.extent() for copy in copies}


def soak(claude: Claude, home: Home, options: argparse.Namespace) -> dict[str, Any]:
    stopping, seed = threading.Event(), options.seed
    writers = [Writer(claude, f"{seed} writer {number}") for number in range(options.writers)]
    recallctl("status", "--wait")
    recallctl("stop")
    with ThreadPoolExecutor(options.writers + options.clients) as pool:
        writing = [pool.submit(writer.run, stopping) for writer in writers]
        asking = [pool.submit(ask, home, f"{seed} {n}", stopping) for n in range(options.clients)]
        try:
            promised = kill_repeatedly(home, options.kills, options.seconds, f"{seed} kills")
        finally:
            stopping.set()
    for writer in writing:
        writer.result()
    statuses = sum((client.result() for client in asking), Counter[str]())

    status = recallctl("status", "--wait")
    faults = [f"{count} replies were {code}" for code, count in statuses.items() if code[0] == "5"]
    faults += status["problems"] + archive_faults(home, claude, writers, promised)
    faults += index_faults(home)
    if "Traceback" in (log := Path(home.log).read_text()):
        faults.append(log[log.index("Traceback") :][:4000])
    return {
        "kills": options.kills,
        "actions": sum((writer.actions for writer in writers), Counter[str]()),
        "replies": statuses,
        **{name: status[name] for name in ("sessions", "turns", "files", "sourceBytes")},
        "faults": faults,
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    for name, default in {"writers": 20, "clients": 8, "kills": 200, "seed": 1}.items():
        parser.add_argument(f"--{name}", type=int, default=default, help=f"default {default}")
    parser.add_argument("--seconds", type=float, default=1.5, help="the longest wait for a kill")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="recall-soak-") as root, scratch_home(Path(root)):
        report = soak(Claude(Path(root)), Home(), options)
    print(json.dumps(report, indent=1))
    return 1 if report["faults"] else 0


if __name__ == "__main__":
    sys.exit(main())
