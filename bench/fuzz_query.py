"""Fuzz what reads a question, a time or an id: python bench/fuzz_query.py -max_total_time=180

Needs atheris. Any text is either answered or refused with an error that is meant for users.
"""

import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris
import msgspec

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
with atheris.instrument_imports(
    include=["recalld.search", "recalld.why", "recalld.language.terms"]
):
    from support.engine import Engine

    from recalld.errors import UserError
    from recalld.history.scope import Filters, resolve_scope
    from recalld.history.turns import find_turn
    from recalld.history.view import History
    from recalld.search.fields import parse_fields
    from recalld.search.query import Query, list_titles, search
    from recalld.why.lookup import parse_target

from support.transcripts import Claude
from test_bad_lines import eventful

SEEDS = [
    "why did we fix the café's 連接 retryPolicy last week",
    'error-401 status:500 c++ NOT "a" OR NEAR(b) ^* {x}',
    "Exit code 2\nerror: no rule\n  at /work/shop/a.py:12",
    "what did we decide in March 2026, 3 days ago, on monday",
    "2026年3月の決定 2週間前",
    "2026-03-02T09:30+02:00",
    "3.5 days ago",
    "Europe/Paris",
    "+02:00",
    "https://git.example/a/b/pull/1",
]
FIELDS = [(), ("text,tool,result,thinking",), ("prompt",)]


def check(history: History, data: bytes) -> None:
    text, choice = data[1:].decode(errors="replace"), sum(data[:1])
    db, kinds = history.db, parse_fields(FIELDS[choice % 3])
    query = Query(text, kinds, exact=choice % 4 == 1, explain=True)
    if text.strip():  # no question is ever refused
        answer = list_titles if choice % 5 == 1 else search
        msgspec.json.encode(answer(history, query, resolve_scope(db, Filters()), 0))
    for name in ("since", "tz", "branch", "project_dir", "session_id"):
        with suppress(UserError):
            resolve_scope(db, Filters(**{"until": "today", name: text})).turn_ids(db)
    for read in (find_turn, lambda _, t: parse_fields([t]), lambda _, t: parse_target(t, None)):
        with suppress(UserError):
            read(db, text)


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="recall-fuzz-") as scratch:
        claude, seeds = Claude(Path(scratch, "claude")), Path(scratch, "seeds")
        eventful(claude.session())
        seeds.mkdir()
        for number, seed in enumerate(SEEDS):
            (seeds / str(number)).write_bytes(b"\0" + seed.encode())
        with Engine(Path(scratch, "engine"), claude.root) as engine, engine.history() as history:
            arguments = [sys.argv[0], str(seeds), "-max_len=300", *sys.argv[1:]]
            atheris.Setup(arguments, lambda data: check(history, data))
            atheris.Fuzz()


if __name__ == "__main__":
    main()
