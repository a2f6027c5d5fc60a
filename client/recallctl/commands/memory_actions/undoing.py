"""The versions of recall's lines in a file, and of the memory."""

from __future__ import annotations

import argparse

from recallctl import flags, terminal, wire
from recallctl.actions import Actions
from recallctl.commands.memory_actions import add_project
from recallctl.confirming import add_answers, show_and_write
from recallctl.views.writing import print_versions


def configure(actions: Actions) -> None:
    for act in (_history, _diff, _restore):
        add = actions.add(act.__name__.lstrip("_"), act)
        add("file", nargs="?", metavar="FILE", help="default: the project's memory")
        if act is not _history:
            help = "a number from `history` (default: the one before the present)"
            add("version", nargs="?", type=flags.count, metavar="VERSION", help=help)
        if act is _restore:
            add_answers(add)
        add_project(add)


def _history(options: argparse.Namespace) -> None:
    """List the last twelve versions of the memory, or of recall's lines in a file.

    examples:
      recallctl memory history
      recallctl memory history CLAUDE.md
    """
    reply = wire.get("/v1/memory/history", **_subject(options))
    (terminal.print_json if options.json else print_versions)(reply)


def _diff(options: argparse.Namespace) -> None:
    """Show what restoring a version would change.

    examples:
      recallctl memory diff CLAUDE.md 3
    """
    options.dry_run = True
    _restore(options)


def _restore(options: argparse.Namespace) -> None:
    """Bring a version back. Running it again without a version undoes that.

    examples:
      recallctl memory restore CLAUDE.md
      recallctl memory restore 17
    """
    if options.version is None and (options.file or "").isdecimal():
        options.file, options.version = None, int(options.file)
    show_and_write(options, "/v1/memory/restore", version=options.version, **_subject(options))


def _subject(options: argparse.Namespace) -> dict[str, str]:
    if options.file is not None:
        return {"file": flags.project_dir(options.file)}
    return {"project_dir": flags.project_dir(options.project_dir)}
