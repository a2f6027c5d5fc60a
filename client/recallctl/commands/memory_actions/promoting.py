"""Putting lessons where the agent reads them without asking."""

from __future__ import annotations

import argparse

from recallctl import flags, terminal, wire
from recallctl.actions import Actions
from recallctl.commands.memory_actions import add_project, chosen_project
from recallctl.confirming import add_answers, show_and_write
from recallctl.views.writing import print_promotions, print_suggestions


def configure(actions: Actions) -> None:
    add = actions.add("suggest", _suggest)
    add("--limit", type=flags.count, default=10, metavar="N", help="default: 10")
    add_project(add)

    add = actions.add("promote", _promote)
    add("id", metavar="ID", help="a lesson, a note or a turn; a unique start will do")
    add("--to", required=True, metavar="FILE", help="CLAUDE.md, AGENTS.md or .claude/rules/NAME.md")
    add("--paths", action="append", metavar="GLOB", help="load a new rule only with such files")
    add("--text", metavar="TEXT", help="write it in these words")
    add_answers(add)

    add = actions.add("demote", _demote)
    add("id", metavar="ID", help="the id that ends the line, or a unique start of it")
    add("--from", dest="file", metavar="FILE", help="default: wherever recall wrote it")
    add_answers(add)

    add_project(actions.add("promoted", _promoted), or_all=True)


def _suggest(options: argparse.Namespace) -> None:
    """List what different sessions keep recalling, and where it would belong.

    examples:
      recallctl memory suggest
    """
    project = flags.project_dir(options.project_dir)
    reply = wire.get("/v1/memory/suggestions", project_dir=project, limit=options.limit)
    (terminal.print_json if options.json else print_suggestions)(reply)


def _promote(options: argparse.Namespace) -> None:
    """Write a lesson, a note or a turn into recall's block in a file that the agent reads.

    examples:
      recallctl memory promote l3f9a --to CLAUDE.md
      recallctl memory promote 5d1f0a2e:9b7c44d0 --to AGENTS.md --text "Retry in the job runner."
      recallctl memory promote l3f9a --to .claude/rules/jobs.md --paths 'src/jobs/**'
    """
    show_and_write(
        options,
        "/v1/memory/promote",
        id=flags.well_formed(options.id),
        to=flags.project_dir(options.to),
        paths=options.paths and [flags.well_formed(glob) for glob in options.paths],
        text=options.text and flags.well_formed(options.text),
    )


def _demote(options: argparse.Namespace) -> None:
    """Take a promotion back. The lesson stays in the memory.

    examples:
      recallctl memory demote l3f9a
    """
    file = options.file and flags.project_dir(options.file)
    show_and_write(options, "/v1/memory/demote", id=flags.well_formed(options.id), file=file)


def _promoted(options: argparse.Namespace) -> None:
    """List what recall has written to files, and flag what was reversed since.

    examples:
      recallctl memory promoted --all
    """
    reply = wire.get("/v1/memory/promotions", project_dir=chosen_project(options))
    (terminal.print_json if options.json else print_promotions)(reply)
