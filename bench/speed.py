"""Times recall, agentsview and ripgrep side by side on the corpus. See docs/measurements.md."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from http.client import HTTPConnection
from itertools import cycle, zip_longest
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import freshness
import httpx
from measuring import (
    Spread,
    children_cpu_seconds,
    cpu_seconds,
    disk_bytes,
    resident_bytes,
    run,
    sampling,
    timed,
)
from peers import Agentsview, ripgrep
from scratch import RECALLCTL, corpus, questions, recallctl, scratch_home

from recallctl.protocol.config import Config
from recalld.ingest.scanner import rescan_seconds
from recalld.ingest.tidying import QUIET_SECONDS
from recalld.search.semantic.model import Model
from recalld.web.sign_in import PAGE_ROOT

QUIET_SHARE = 0.02  # of a core
PEER_QUESTIONS = 60
QUERY = [RECALLCTL, "query", "--json", "--sessions", "all", "--"]
MODELS = Path(__file__).resolve().parents[1] / ".cache/models"
_IN_NAMESPACE = "RECALL_BENCH_IN_NAMESPACE"


def report(name: str, figure: object) -> None:
    print(f"  {name:44}{figure}", flush=True)


@contextmanager
def searching(home: Path) -> Iterator[freshness.Search]:
    """Yield a function that searches over TCP, on one kept connection."""
    headers = {"Authorization": "Bearer " + (home / "token").read_text()}
    with closing(HTTPConnection("127.0.0.1", recallctl("start")["port"])) as connection:

        def search(text: str, *also: str, **filters: str) -> dict[str, Any]:
            asked = urlencode({"q": text, "also": also, **filters}, doseq=True)
            connection.request("GET", f"/v1/search?{asked}", headers=headers)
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
    report("  CPU, all processes", f"{cpu_seconds(pid) + children_cpu_seconds(pid):.1f} s")
    report("  peak memory, all processes", f"{max(memory) / 1e6:.0f} MB")
    return seconds


def first_answer(root: Path) -> None:
    """Ask from the project that a first index would otherwise come to last."""
    transcripts = root.glob("projects/*/*.jsonl")
    newest = {p.parent: p for p in sorted(transcripts, key=lambda path: path.stat().st_mtime)}
    last = min(newest.values(), key=lambda path: path.stat().st_mtime)
    records = map(json.loads, last.read_bytes().splitlines())
    folder = next(record["cwd"] for record in records if record.get("cwd"))
    with scratch_home(root):
        start = time.perf_counter()
        while not (found := recallctl("query", "--project-dir", folder, "the code"))["sessions"]:
            pass
        seconds = time.perf_counter() - start
    report("first run, to a project's first sessions", f"{found['sessions']} in {seconds:.1f} s")


def on_disk(home: Path) -> None:
    status = recallctl("status")
    index = sum(map(disk_bytes, home.glob("index.db*")))
    for name, size in {"index": index, "archive": disk_bytes(home / "archive")}.items():
        report(f"{name} on disk", f"{size / 1e6:.0f} MB, {size / status['sourceBytes']:.2%}")


def over_http(home: Path, texts: list[str]) -> Spread:
    with searching(home) as search:
        return Spread.of([timed(search, text) for text in texts])


def reworded(home: Path) -> None:
    """Each question is asked alone and with its two rewordings, in turn."""
    with searching(home) as search:
        pairs = [
            (timed(search, asked["query"]), timed(search, asked["query"], *asked["also"]))
            for asked in questions()
        ]
    one, three = map(Spread.of, zip(*pairs, strict=True))
    report("query over HTTP, three wordings", f"{three}; {three.against(one)} of one")


def in_a_project(home: Path, texts: list[str]) -> Spread:
    """Each question is asked where its best hit is from, as people ask from a project's folder."""
    with searching(home) as search:
        best = {text: hit["projectPath"] for text in texts for hit in search(text)["results"][:1]}
        # The corpus was scrubbed, and some of its paths have lost their start.
        asked = [(text, folder) for text, folder in best.items() if os.path.isabs(folder)]
        return Spread.of([timed(partial(search, project_dir=at), text) for text, at in asked])


def browse(home: Path) -> None:
    """Open the page's views, and export the longest session."""
    page = f"http://127.0.0.1:{recallctl('start')['port']}{PAGE_ROOT}"
    headers = {"Authorization": "Bearer " + (home / "token").read_text()}
    sessions = recallctl("sessions", "--sessions", "all")["results"]
    ids = [found["sessionId"] for found in sorted(sessions, key=lambda s: -s["turns"])[:10]]
    views = ["", "?q=retry", "overview", "lessons", "usage", f"export?id={ids[0]}"]
    with httpx.Client(trust_env=False, headers=headers, timeout=60) as browser:
        for view in [*views, *(f"session?id={id}" for id in ids)]:
            browser.get(page + view).raise_for_status()
    time.sleep(2 * QUIET_SECONDS)
    report("idle, after browsing", f"{resident_bytes(recallctl('status')['pid']) / 1e6:.0f} MB")


def over_command_line(texts: list[str]) -> None:
    report("recallctl query", Spread.of([timed(run, [*QUERY, text]) for text in texts]))
    report("  bare Python", Spread.of([timed(run, [sys.executable, "-c", ""]) for _ in range(30)]))


def share_of_core(pid: int, seconds: float) -> float:
    before = cpu_seconds(pid)
    time.sleep(seconds)
    return (cpu_seconds(pid) - before) / seconds


def idle() -> None:
    status = recallctl("status")
    pid, before = status["pid"], cpu_seconds(status["pid"])
    while share_of_core(pid, QUIET_SECONDS) > QUIET_SHARE:
        pass
    report("distilling lessons, once", f"{cpu_seconds(pid) - before:.1f} s of CPU")
    share = share_of_core(pid, rescan_seconds(status["files"]))  # takes in one rescan
    report("idle, after all that", f"{share:.2%} of a core, {resident_bytes(pid) / 1e6:.0f} MB")


def restart(text: str) -> None:
    seconds = []
    for _ in range(5):
        recallctl("stop")
        seconds.append(timed(recallctl, "query", "--sessions", "all", "--", text))
    report("restart to first answer", f"median {statistics.median(seconds):.2f} s")


def by_meaning(home: Path, texts: list[str], by_words: Spread) -> None:
    recallctl("stop")
    (home / "models").symlink_to(MODELS)
    (home / "config.toml").write_text("semantic = true\n")
    start = time.perf_counter()
    semantic = recallctl("status", "--wait")["semantic"]
    if semantic["state"] != "ready":
        raise SystemExit(f"search by meaning is {semantic['state']}: {semantic['problem']}")
    report("embedding, once", f"{time.perf_counter() - start:.0f} s")
    spread = over_http(home, texts)
    added = spread.median - by_words.median
    report("query over HTTP, by meaning too", f"{spread}; it adds {added:.1f} ms")


def queries_while_indexing(root: Path, texts: list[str], at_rest: Spread) -> None:
    with scratch_home(root) as home:
        recallctl("start")
        asked = cycle(texts)
        with searching(home) as search, sampling(lambda: timed(search, next(asked)), 0.1) as times:
            recallctl("status", "--wait")
    spread = Spread.of(times)
    report("query over HTTP during a first index", f"{spread}; {spread.against(at_rest)}")


def compare(home: Path, root: Path, program: Path, texts: list[str], indexing: float) -> None:
    """The three take turns at each question, because a machine's speed drifts."""
    recallctl("stop")
    with tempfile.TemporaryDirectory() as peers_home:
        peer = Agentsview(program, root, Path(peers_home))
        os.sync()
        seconds = peer.index()
        report("agentsview, first index", f"{seconds:.1f} s; {seconds / indexing:.1f}x recall's")
        (home / "config.toml").write_text("[memory]\ndistil = false\n")  # it would slow all three
        recallctl("status", "--wait")
        with peer.serving():
            rows = [
                (timed(run, [*QUERY, text]), peer.query(text), ripgrep(root, text))
                for text in texts[:: len(texts) // PEER_QUESTIONS]
            ]
    ours, *others = map(Spread.of, zip(*rows, strict=True))
    report("recallctl query, in turn with the others", ours)
    for name, theirs in zip(("agentsview", "ripgrep"), others, strict=True):
        report(f"{name}, query", f"{theirs}; recall takes {ours.against(theirs)}")


def write_to_searchable() -> None:
    print("write to searchable")
    with tempfile.TemporaryDirectory() as root, scratch_home(Path(root)) as home:
        recallctl("start")
        with searching(home) as search:
            for name, spread in freshness.measure(Path(root), search).items():
                report(name, spread)


def measure(root: Path, texts: list[str], options: argparse.Namespace) -> float:
    """Report on one corpus, and return how long its first index took."""
    first_answer(root)
    with scratch_home(root) as home:
        indexing, by_http = first_index(home), over_http(home, texts)
        report("query over HTTP", by_http)
        report("query over HTTP, in one project", in_a_project(home, texts))
        over_command_line(texts)
        on_disk(home)  # by now the index has its packed lists too
        if not options.quick:
            idle()
            by_http = over_http(home, texts)
            report("query over HTTP, once settled", by_http)
            reworded(home)
            browse(home)
            restart(texts[0])
        if options.meaning:
            by_meaning(home, texts, by_http)
        if options.agentsview:
            compare(home, root, options.agentsview.resolve(), texts, indexing)
    if not options.quick:
        queries_while_indexing(root, texts, by_http)
    return indexing


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--times", type=int, nargs="*", default=[1, 10], help="corpus sizes")
    parser.add_argument("--claude", type=Path, nargs="+", help="the corpus, unpacked at each size")
    parser.add_argument("--agentsview", type=Path, help="its program; without it, no peers run")
    parser.add_argument("--meaning", action="store_true", help="also search by meaning")
    parser.add_argument("--quick", action="store_true", help="only the first index and queries")
    options = parser.parse_args()
    if options.claude and len(options.claude) != len(options.times):
        parser.error("--claude takes one folder for each size in --times")
    if options.meaning:
        Model(Config().semantic_model, MODELS)  # downloads it while there is a network
    if options.agentsview and not os.environ.get(_IN_NAMESPACE):
        # agentsview tries to fetch a price list, so everything runs with loopback alone.
        isolated = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "-"]
        environment = {**os.environ, _IN_NAMESPACE: "1"}
        sys.exit(subprocess.call([*isolated, sys.executable, *sys.argv], env=environment))

    texts = [question["query"] for question in questions()]
    indexing: dict[int, float] = {}
    for times, unpacked in zip_longest(options.times, options.claude or []):
        print(f"corpus x{times}")
        with corpus(unpacked, times) as root:
            indexing[times] = measure(root, texts, options)
        if times > 1 and 1 in indexing:
            report("first index, against that of x1", f"{indexing[times] / indexing[1]:.1f}x")
    if not options.quick:
        write_to_searchable()


if __name__ == "__main__":
    main()
