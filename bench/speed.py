"""Times recall, agentsview and ripgrep side by side on the corpus. See docs/speed.md."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from itertools import cycle
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import freshness
from measuring import Spread, cpu_seconds, disk_bytes, resident_bytes, run, sampling, timed
from peers import Agentsview, ripgrep
from scratch import RECALLCTL, corpus, questions, recallctl, scratch_home

IDLE_SECONDS = 65  # long enough to take in a rescan
PEER_QUESTIONS = 60
_IN_NAMESPACE = "RECALL_BENCH_IN_NAMESPACE"


def report(name: str, figure: object) -> None:
    print(f"  {name:44}{figure}", flush=True)


@contextmanager
def searching(home: Path) -> Iterator[freshness.Search]:
    """Yield a function that searches over TCP, on one kept connection."""
    headers = {"Authorization": "Bearer " + (home / "token").read_text()}
    with closing(HTTPConnection("127.0.0.1", recallctl("start")["port"])) as connection:

        def search(text: str) -> dict[str, Any]:
            connection.request("GET", "/v1/search?" + urlencode({"q": text}), headers=headers)
            response = connection.getresponse()
            if response.status != 200:
                raise SystemExit(f"{text!r} got HTTP {response.status}: {response.read()!r}")
            return json.loads(response.read())

        yield search


def first_index(home: Path) -> float:
    os.sync()
    start = time.perf_counter()
    pid = recallctl("start")["pid"]
    with sampling(lambda: resident_bytes(pid), 0.25) as memory:
        status = recallctl("status", "--wait")
    seconds = time.perf_counter() - start
    report("first index", f"{seconds:.1f} s for {status['files']} files")
    report("  peak memory, all processes", f"{max(memory) / 1e6:.0f} MB")
    index = sum(map(disk_bytes, home.glob("index.db*")))
    for name, size in {"index": index, "archive": disk_bytes(home / "archive")}.items():
        report(f"  {name} on disk", f"{size / 1e6:.0f} MB, {size / status['sourceBytes']:.1%}")
    return seconds


def queries(home: Path, texts: list[str]) -> Spread:
    with searching(home) as search:
        report("query over HTTP", Spread.of([timed(search, text) for text in texts]))
    command = [RECALLCTL, "query", "--json", "--sessions", "all", "--"]
    spread = Spread.of([timed(run, [*command, text]) for text in texts])
    report("recallctl query", spread)
    report("  bare Python", Spread.of([timed(run, [sys.executable, "-c", ""]) for _ in range(30)]))
    return spread


def idle_and_restart(text: str) -> None:
    pid = recallctl("status")["pid"]
    before = cpu_seconds(pid)
    time.sleep(IDLE_SECONDS)
    share = (cpu_seconds(pid) - before) / IDLE_SECONDS
    report("idle, after all that", f"{share:.2%} of a core, {resident_bytes(pid) / 1e6:.0f} MB")
    recallctl("stop")
    report("restart to first answer", f"{timed(recallctl, 'query', '--', text):.2f} s")


def queries_while_indexing(root: Path, texts: list[str]) -> None:
    with scratch_home(root) as home:
        recallctl("start")
        asked = cycle(texts)
        with searching(home) as search, sampling(lambda: timed(search, next(asked)), 0.1) as times:
            recallctl("status", "--wait")
    report("query over HTTP during a first index", Spread.of(times))


def compare(root: Path, program: Path, texts: list[str], indexing: float, ours: Spread) -> None:
    sample = texts[:: len(texts) // PEER_QUESTIONS]
    grep = Spread.of([ripgrep(root, text) for text in sample])
    ratios = f"{ours.median / grep.median:.2f}x, {ours.p95 / grep.p95:.2f}x"
    report("ripgrep", f"{grep}; recall takes {ratios}")
    with tempfile.TemporaryDirectory() as home:
        peer = Agentsview(program, root, Path(home))
        os.sync()
        seconds = peer.index()
        report(
            "agentsview, first index",
            f"{seconds:.1f} s; recall is {seconds / indexing:.1f}x as fast",
        )
        with peer.serving():
            theirs = Spread.of([peer.query(text) for text in sample])
    report("agentsview, query", f"{theirs}; recall takes {ours.median / theirs.median:.2f}x")


def write_to_searchable() -> None:
    print("write to searchable")
    with tempfile.TemporaryDirectory() as root, scratch_home(Path(root)) as home:
        recallctl("start")
        with searching(home) as search:
            for name, spread in freshness.measure(Path(root), search).items():
                report(name, spread)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--times", type=int, nargs="*", default=[1, 10], help="corpus sizes")
    parser.add_argument("--agentsview", type=Path, help="its program; without it, no peers run")
    parser.add_argument("--quick", action="store_true", help="only the first index and queries")
    options = parser.parse_args()
    if options.agentsview and not os.environ.get(_IN_NAMESPACE):
        # agentsview tries to fetch a price list, so everything runs with loopback alone.
        isolated = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "-"]
        environment = {**os.environ, _IN_NAMESPACE: "1"}
        sys.exit(subprocess.call([*isolated, sys.executable, *sys.argv], env=environment))

    texts = [question["query"] for question in questions()]
    for times in options.times:
        print(f"corpus x{times}")
        with corpus(times=times) as root:
            with scratch_home(root) as home:
                indexing, querying = first_index(home), queries(home, texts)
                if not options.quick:
                    idle_and_restart(texts[0])
            if not options.quick:
                queries_while_indexing(root, texts)
            if options.agentsview:
                compare(root, options.agentsview.resolve(), texts, indexing, querying)
    if not options.quick:
        write_to_searchable()


if __name__ == "__main__":
    main()
