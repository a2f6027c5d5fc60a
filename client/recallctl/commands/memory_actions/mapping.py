"""The project map."""

from __future__ import annotations

import argparse
import os
from typing import TYPE_CHECKING

from recallctl import flags, terminal, wire
from recallctl.actions import Actions
from recallctl.commands.memory_actions import add_project
from recallctl.confirming import add_answers, show_and_write
from recallctl.progress import working
from recallctl.views.map import print_build, print_modules

if TYPE_CHECKING:
    from recallctl.wire import Json


def configure(actions: Actions) -> None:
    add_project(actions.add("build", _build))

    add = actions.add("map", _map)
    add("path", nargs="?", default="", metavar="PATH", help="only this file or folder")
    add("--limit", type=flags.count, default=20, metavar="N", help="default: 20")
    add_project(add)

    add = actions.add("rules", _rules)
    add(
        "--to",
        metavar="FILE",
        help="where the index goes (default: the file that Claude Code loads)",
    )
    add(
        "--top", type=int, metavar="N", help="modules that get a rule without lessons (default: 20)"
    )
    add("--remove", action="store_true", help="take the index and the rules out again")
    add_answers(add)
    add_project(add)


def _build(options: argparse.Namespace) -> None:
    """Map the project's modules: summaries, imports and importance. It writes nothing there.

    examples:
      recallctl memory build
    """
    (terminal.print_json if options.json else print_build)(_built(options))


def _map(options: argparse.Namespace) -> None:
    """List the project's modules with their lessons, the most important first.

    examples:
      recallctl memory map
      recallctl memory map src/jobs/runner.py
    """
    is_here = not options.project_dir and os.path.exists(options.path)
    reply = wire.get(
        "/v1/memory/map",
        project_dir=flags.project_dir(options.project_dir),
        path=flags.well_formed(os.path.realpath(options.path) if is_here else options.path),
        limit=options.limit,
    )
    (terminal.print_json if options.json else print_modules)(reply)


def _rules(options: argparse.Namespace) -> None:
    """Build the map, and write it as a short index and as rules that load with their modules.

    examples:
      recallctl memory rules
      recallctl memory rules --to AGENTS.md --top 0
    """
    if not options.remove:
        _built(options)
    show_and_write(
        options,
        "/v1/memory/rules",
        project_dir=flags.project_dir(options.project_dir),
        to=options.to and flags.project_dir(options.to),
        top=options.top,
        remove=options.remove,
    )


def _built(options: argparse.Namespace) -> Json:
    with working("Mapping"):
        return wire.post(
            "/v1/memory/build", None, project_dir=flags.project_dir(options.project_dir)
        )
