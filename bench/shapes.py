"""Measures recall on histories of other shapes than the corpus's. Linux only.

python bench/shapes.py [--scale 0.1] [SHAPE ...]
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from large_file import note_peaks, write_transcript
from measuring import children_cpu_seconds, cpu_seconds, disk_bytes, run, sampling, timed
from scratch import RECALLCTL, recallctl, scratch_home
from support.transcripts import Claude  # `large_file` has put the tests on the path

# Takes the branch of macOS, where a query cannot wait for the file events that are on their way.
AS_ON_MACOS = """from recalld.ingest.watcher import Watcher
Watcher.flush = lambda self, folder: False
from recalld.__main__ import main
main()"""


def report(name: str, figure: object) -> None:
    print(f"  {name:44}{figure}", flush=True)


@contextmanager
def history() -> Iterator[tuple[Claude, Path]]:
    with tempfile.TemporaryDirectory() as root, scratch_home(Path(root)) as home:
        yield Claude(Path(root)), home


def daemon_cpu(pid: int) -> float:
    return cpu_seconds(pid) + children_cpu_seconds(pid)


def write_tiny_sessions(claude: Claude, count: int) -> None:
    for number in range(count):
        session = claude.session(f"/work/job{number % 20}")
        session.user(f"Review change {number}, and say whether it is safe to merge.")
        session.run(f"git show {number:07x}", "\n".join(f"+ line {n}" for n in range(200)))
        session.reply(f"Change {number} only adds lines, and is safe to merge.")


def mcp(scale: float) -> None:
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}}
    hello["clientInfo"] = {"name": "bench", "version": "1"}
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/list"},
    ]
    seconds, cpu = [], []
    with history():
        for _ in range(11):
            start, pipe = time.perf_counter(), subprocess.PIPE
            with subprocess.Popen([RECALLCTL, "mcp"], stdin=pipe, stdout=pipe, text=True) as server:
                for message in messages:
                    print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
                    reply = json.loads(server.stdout.readline()) if "id" in message else {}
                seconds.append(time.perf_counter() - start)
                cpu.append(cpu_seconds(server.pid))
    wall, used = (1000 * statistics.median(times) for times in (seconds, cpu))
    report(f"start to a list of {len(reply['result']['tools'])} tools", f"{wall:.0f} ms")
    report("  CPU", f"{used:.0f} ms")


def macos(scale: float) -> None:
    """Two daemons follow the same files, and are asked in turn."""
    with history() as (claude, home):
        write_tiny_sessions(claude, int(1800 * scale))
        for number in range(int(10_000 * scale)):
            other = home.parent / f".cursor/projects/p{number % 20}/mcps/{number % 400}/{number}"
            other.parent.mkdir(parents=True, exist_ok=True)
            other.touch()
        branches = {"Linux": [sys.executable, "-m", "recalld"]}
        branches["macOS"] = [sys.executable, "-c", AS_ON_MACOS]
        daemons, seconds = {}, {name: [] for name in branches}
        for name, command in branches.items():
            os.environ["RECALL_HOME"] = f"{home}-{name}"
            daemons[name] = subprocess.Popen(command, stderr=subprocess.DEVNULL)
            while not list(Path(f"{home}-{name}").glob("run/*.sock")):
                time.sleep(0.1)
            recallctl("status", "--wait")
            run([RECALLCTL, "memory", "distil", "--all"])
        for name in [*branches] * 60:
            os.environ["RECALL_HOME"] = f"{home}-{name}"
            query = [RECALLCTL, "query", "--sessions", "all", "is change 17 safe"]
            seconds[name].append(timed(run, query))
        for name, daemon in daemons.items():
            daemon.terminate()
            daemon.wait()
            median = statistics.median(seconds[name])
            ratio = median / statistics.median(seconds["Linux"])
            report(f"query, as on {name}", f"{1000 * median:.0f} ms, {ratio:.2f}x")


def tiny(scale: float) -> None:
    with history() as (claude, home):
        write_tiny_sessions(claude, int(20_000 * scale))
        start, pid = time.perf_counter(), recallctl("start")["pid"]
        status = recallctl("status", "--wait")
        seconds = time.perf_counter() - start
        report(f"{status['sessions']} sessions", f"{daemon_cpu(pid):.1f} s of CPU, {seconds:.1f} s")
        ratio = disk_bytes(home / "archive") / disk_bytes(claude.root)
        report("archive against the source, in blocks", f"{ratio:.2f}x")


def rewrite(scale: float) -> None:
    with history() as (claude, home):
        session = claude.session()
        write_transcript(session, int(300e6 * scale), line=None)
        size, pid = session.path.stat().st_size, recallctl("start")["pid"]
        session.reply("half an answer")
        recallctl("status", "--wait")
        run([RECALLCTL, "memory", "distil", "--all"])  # or it would be counted
        stored, cpu = disk_bytes(home / "archive"), daemon_cpu(pid)
        os.truncate(session.path, size)
        session.reply("the answer")
        recallctl("status", "--wait")
        report(f"{size / 1e6:.0f} MB lose their last line", f"{daemon_cpu(pid) - cpu:.1f} s of CPU")
        grown = disk_bytes(home / "archive") - stored
        report(f"  the archive of {stored / 1e6:.0f} MB grows by", f"{grown / 1e6:.3f} MB")


def show(scale: float) -> None:
    with history() as (claude, _):
        session = claude.session()
        write_transcript(session, int(300e6 * scale), line=None)
        recallctl("status", "--wait")
        run([RECALLCTL, "memory", "distil", "--all"])
        for form in ("markdown", "json"):
            recallctl("stop")  # for a peak of its own
            pid, start = recallctl("start")["pid"], time.perf_counter()
            cpu = daemon_cpu(pid)
            command = [RECALLCTL, "show", session.id, "--format", form]
            with (
                subprocess.Popen(command, stdout=subprocess.DEVNULL) as client,
                sampling(lambda pid=client.pid: note_peaks(pid, {}), 0.02) as peaks,
            ):
                if client.wait():
                    raise SystemExit("`show` failed")
            memory = f"daemon {note_peaks(pid, {}) / 1e6:.0f} MB, command {max(peaks) / 1e6:.0f} MB"
            report(f"show as {form}", f"{memory}, {time.perf_counter() - start:.1f} s")
            report("  the daemon's CPU", f"{daemon_cpu(pid) - cpu:.1f} s")


SHAPES = {shape.__name__: shape for shape in (mcp, macos, tiny, rewrite, show)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("shapes", nargs="*", help=f"of {', '.join(SHAPES)}; by default all")
    parser.add_argument("--scale", type=float, default=1.0, help="a share of each shape's size")
    options = parser.parse_args()
    if unknown := set(options.shapes) - set(SHAPES):
        parser.error(f"there is no shape {min(unknown)}")
    for name in options.shapes or SHAPES:
        print(name)
        SHAPES[name](options.scale)


if __name__ == "__main__":
    main()
