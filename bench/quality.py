"""Measures how well search answers labelled questions, in this process.

    quality.py [--claude DIR] [--home DIR] [--also] [--semantic] [--mcp] [--misses] [--ablate]
               [FILE ...]

The figures are those of the shared `score.py`, whose judge is used.
"""

import argparse
import json
import runpy
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from statistics import mean, median
from typing import Any
from unittest.mock import patch

import apsw
import msgspec
from scratch import SHARED, corpus, questions, recallctl, scratch_home

from recallctl.mcp import views
from recallctl.protocol.config import Config
from recalld.archive.store import Archive
from recalld.history.scope import Scope
from recalld.history.view import History
from recalld.index.text import Cleaner
from recalld.search import signals
from recalld.search.query import Query, search
from recalld.search.semantic.embedder import Embedder
from recalld.search.semantic.model import Model
from recalld.search.semantic.space import SemanticQuery, Space, place_question
from recalld.search.semantic.store import Store
from recalld.search.sequels import add_sequels

Json = dict[str, Any]
Embed = Callable[[list[str]], SemanticQuery | None]
Figures = dict[str, list[float]]

ABLATED = ["session@1", "turn@1", "turn@3", "answer shown@3", "reversal handled"]

MCP_HITS = 5

_SCORE = runpy.run_path(str(SHARED / "bench/score.py"))
judge, plain = _SCORE["judge"], _SCORE["plain"]


@contextmanager
def indexed(claude: Path | None, home: Path | None) -> Iterator[tuple[Path, History]]:
    """Lend the history in `home`, or else index the corpus in a scratch one."""
    with ExitStack() as stack:
        if not home:
            home = stack.enter_context(scratch_home(stack.enter_context(corpus(claude))))
            recallctl("status", "--wait")
        db = apsw.Connection(str(home / "index.db"), flags=apsw.SQLITE_OPEN_READONLY)
        stack.callback(db.close)
        with db:
            yield home, History(db, Archive(home / "archive"), Cleaner())


def embedded(home: Path, history: History) -> Embed:
    """Embed the history with the default model, keeping the vectors in `home`."""
    model = Model(Config().semantic_model, home / "models")
    with closing(Store(home / "vectors.db", model)) as store:
        embedder = Embedder(store, Space(model.size))
        embedder.look(history.db)
        before = time.process_time()
        while embedder.remaining:
            embedder.embed(embedder.read_next(history.db))
    spent = time.process_time() - before
    print(f"{len(embedder.space):,} vectors in {spent:.0f} s of CPU", file=sys.stderr)
    return partial(place_question, model, embedder.space)


def evaluate(history: History, asked: list[Json], embed: Embed | None = None) -> list[Json]:
    """Return each question's figures, and the CPU time that it took."""
    judged = []
    for question in asked:
        text, before = question["query"], time.process_time()
        query = Query(text, also=tuple(question["also"]))
        reply = search(history, query, Scope(), 0, embed and embed([text, *query.also]))
        spent = {"CPU ms": 1000 * (time.process_time() - before)}
        judged.append(judge(question, msgspec.to_builtins(reply)) | spent)
    return judged


def summarise(judged: list[Json]) -> dict[str, float]:
    values: Figures = defaultdict(list)
    for figures in judged:
        for name, value in figures.items():
            values[name].append(value)
    return {name: (median if name == "CPU ms" else mean)(v) for name, v in sorted(values.items())}


def print_by_project(asked: list[Json], judged: list[Json]) -> None:
    columns = {"all": summarise(judged)}
    for source in dict.fromkeys(question["source"] for question in asked):
        pairs = zip(asked, judged, strict=True)
        columns[source.rpartition("__")[2]] = summarise(
            [j for q, j in pairs if q["source"] == source]
        )
    print_table({n: {c: of[n] for c, of in columns.items() if n in of} for n in columns["all"]})


def print_ablations(history: History, asked: list[Json], embed: Embed | None) -> None:
    def measured(without: Collection[str]) -> dict[str, float]:
        # With no weight a signal is still measured, since others may read it.
        kept = [s._replace(weight=0) if s.name in without else s for s in signals.SIGNALS]
        with patch.object(signals, "SIGNALS", kept):
            figures = summarise(evaluate(history, [q for q in asked if q["gold"]], embed))
        return {name: figures[name] for name in ABLATED if name in figures}

    names = [signal.name for signal in signals.SIGNALS]
    rows = {"everything": measured([])} | {f"without {name}": measured([name]) for name in names}
    rows["words alone"] = measured(set(names) - {"words"})
    print_table(rows)


def print_mcp_replies(history: History, asked: list[Json]) -> None:
    rows = {}
    for name, brief in {"default": True, "full": False}.items():
        sizes, shown = [], []
        for question in (q for q in asked if q["gold"]):
            query = Query(
                question["query"], limit=MCP_HITS, also=tuple(question["also"]), brief=brief
            )
            found = search(history, query, Scope(), 0)
            add_sequels(history, found.results)
            sizes.append(len(text := views.hits(found)))
            shown.append(plain(question["evidence"]) in plain(text.replace("\n>", "\n")))
        rows[f"MCP reply, {name}"] = {"characters": median(sizes), "answer shown": mean(shown)}
    print_table(rows)


def print_table(rows: dict[str, dict[str, float]]) -> None:
    columns = list(dict.fromkeys(column for row in rows.values() for column in row))
    print(" " * 26, *(f"{column:>6}" for column in columns), sep="  ")
    for name, row in rows.items():
        cells = ((f"{row[c]:.2f}" if c in row else "").rjust(max(6, len(c))) for c in columns)
        print(f"{name:26}", *cells, sep="  ")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add = parser.add_argument
    add("questions", nargs="*", type=Path, help="default: the shared questions")
    add("--claude", type=Path, help="the corpus, if it is unpacked already")
    add("--home", type=Path, help="a RECALL_HOME in which it is indexed already")
    add("--semantic", action="store_true", help="search by meaning too; downloads the model")
    add("--also", action="store_true", help="add each question's rewordings")
    add("--json", action="store_true", help="print the overall figures, alone and reworded")
    add("--misses", action="store_true", help="list the questions not answered in the top three")
    add("--mcp", action="store_true", help="also measure the MCP tool's replies")
    add("--ablate", action="store_true", help="measure again without each signal")
    options = parser.parse_args()
    lines = [line for path in options.questions for line in path.read_text("utf-8").splitlines()]
    reworded = [{"also": []} | q for q in list(map(json.loads, lines)) or questions()]
    alone = [q | {"also": []} for q in reworded]
    asked = reworded if options.also else alone
    with indexed(options.claude, options.home) as (home, history):
        embed = embedded(home, history) if options.semantic else None
        if options.json:
            print(json.dumps([summarise(evaluate(history, q, embed)) for q in (alone, reworded)]))
            return
        judged = evaluate(history, asked, embed)
        for question, figures in zip(asked, judged, strict=True):
            if options.misses and figures.get("turn@3") is False:
                print(f"miss [{question['kind']}] {question['query']!r}")
        print_by_project(asked, judged)
        if options.mcp:
            print_mcp_replies(history, asked)
        if options.ablate:
            print_ablations(history, asked, embed)


if __name__ == "__main__":
    main()
