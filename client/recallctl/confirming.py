"""Shows a change to the user's files, asks, and has the daemon make exactly that change."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable

from recallctl import terminal, wire
from recallctl.errors import RecallError
from recallctl.views.writing import print_diffs


def add_answers(add: Callable[..., argparse.Action]) -> None:
    add("--yes", action="store_true", help="show the diff, but do not ask")
    add("--dry-run", action="store_true", help="only show the diff")


def show_and_write(options: argparse.Namespace, route: str, **asked: object) -> None:
    proposal = wire.post(route, **asked)
    will_write = proposal["files"] and not options.dry_run
    if not options.json or (will_write and not options.yes):
        print_diffs(proposal, sys.stderr if options.json else sys.stdout)
    if will_write:
        if not options.yes:
            require_yes("Write this?", "nothing was written")
        proposal = wire.post(route, confirm=proposal["token"], **asked)
    if options.json:
        terminal.print_json(proposal)
    elif will_write:
        print("Written.")


def require_yes(question: str, outcome: str) -> None:
    sys.stdout.flush()
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    answer = sys.stdin.readline()
    if not (answer and sys.stdin.isatty()):
        print(file=sys.stderr)
    if answer.strip().lower() not in ("y", "yes"):
        raise RecallError(f"{outcome}; answer y, or pass --yes")
