"""Reading the memory."""

from __future__ import annotations

import argparse

from recallctl import flags, terminal, wire
from recallctl.actions import Actions
from recallctl.commands.memory_actions import add_project, chosen_project, suggest_all
from recallctl.views.memory import print_injections, print_lesson, print_lessons, print_matches


def configure(actions: Actions) -> None:
    add = actions.add("list", _list)
    add("--status", choices=["approved", "pending", "invalidated"], help="only those")
    add("--limit", type=flags.count, metavar="N", help="the newest N")
    add_project(add, or_all=True)

    actions.add("show", _show)("id", metavar="ID", help="its id, or a unique start of it")

    add = actions.add("search", _search)
    add("text", nargs="+", metavar="TEXT", help="words, or a file's path")
    add("--limit", type=flags.count, default=10, metavar="N", help="default: 10")
    add_project(add)

    add = actions.add("injected", _injected)
    add("--session", metavar="ID", help="only what that session was given")
    add("--limit", type=flags.count, default=20, metavar="N", help="the newest N (default: 20)")
    add_project(add, or_all=True)


def _list(options: argparse.Namespace) -> None:
    """List the project's lessons and notes, newest first.

    examples:
      recallctl memory list --status invalidated
    """
    project = chosen_project(options)
    reply = wire.get("/v1/memory", project_dir=project, status=options.status, limit=options.limit)
    (terminal.print_json if options.json else print_lessons)(reply)
    if not reply["count"]:
        suggest_all(options)


def _show(options: argparse.Namespace) -> None:
    """Show a lesson with what its sources said.

    examples:
      recallctl memory show l3f9a
    """
    lesson = wire.get("/v1/memory/lesson", id=flags.well_formed(options.id))
    if options.json:
        terminal.print_json(lesson)
    else:
        print_lesson(lesson, with_sources=True)


def _search(options: argparse.Namespace) -> None:
    """Rank the project's lessons, notes and modules.

    examples:
      recallctl memory search retries src/jobs/runner.py
    """
    reply = wire.get(
        "/v1/memory/search",
        q=flags.well_formed(" ".join(options.text)),
        project_dir=flags.project_dir(options.project_dir),
        limit=options.limit,
    )
    (terminal.print_json if options.json else print_matches)(reply)


def _injected(options: argparse.Namespace) -> None:
    """List what hooks gave the agent, and why.

    examples:
      recallctl memory injected --session 5d1f0a2e
    """
    reply = wire.get(
        "/v1/memory/injections",
        project_dir=None if options.session else chosen_project(options),
        session_id=options.session,
        limit=options.limit,
    )
    (terminal.print_json if options.json else print_injections)(reply)
