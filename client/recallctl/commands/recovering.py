"""Commands that get something back from history: `cat`, `commands` and `usage`."""

import argparse
import os
import sys
from typing import get_args

from recallctl import flags, terminal
from recallctl.client import Client
from recallctl.errors import UsageError
from recallctl.protocol.text import safe
from recallctl.types.usage import Grouping
from recallctl.views.commands import command_lines
from recallctl.views.files import about_version, version_lines
from recallctl.views.usage import usage_lines


def configure_cat(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help="the file, which need not exist any more")
    add("--at", metavar="WHEN", help="a time, a turn's id, or a version such as v3")
    mode = parser.add_mutually_exclusive_group().add_argument
    mode("--versions", action="store_true", help="list the versions, with their turns and diffs")
    mode("--to", metavar="PATH", help="write it unmasked to a new file")
    flags.add_json(parser)
    flags.add_scope(parser)


def run_cat(options: argparse.Namespace) -> None:
    """Print a file as history knew it.

    It is rebuilt from the agents' writes, edits, reads and checkpoints. A line on standard error
    says whether it is exact or partial. Lines that are not known are marked, and never guessed.

    examples:
      recallctl cat src/retry.py
      recallctl cat src/retry.py --versions
      recallctl cat src/retry.py --at 5d1f0a2e:9b7c44d0 --to retry.old.py
    """
    if "" in (options.to, options.at):
        raise UsageError("--at and --to cannot be empty")
    reply = Client().cat(
        flags.well_formed(os.path.expanduser(options.file)),
        at=options.at,
        versions=options.versions,
        to=options.to,
        **flags.scope_parameters(options),
    )
    if options.json:
        terminal.print_json(reply)
    elif options.versions:
        terminal.print_notes([], reply.pending)
        print(*version_lines(reply), "Print one with --at, as in --at v1.", sep="\n")
    else:
        text = f"Wrote {reply.written}.\n" if reply.written else reply.text
        is_open = terminal.is_interactive() and not text.endswith("\n")
        print(safe(text), end="\n" if is_open else "", flush=True)
        for remark in [about_version(reply), *terminal.remarks(reply.notes, reply.pending)]:
            print(safe(remark), file=sys.stderr)


def configure_commands(parser: argparse.ArgumentParser) -> None:
    flags.add_text(parser, "words that a command must all have")
    flags.add_limit(parser.add_argument, 20)
    flags.add_json(parser)
    flags.add_scope(parser)


def run_commands(options: argparse.Namespace) -> None:
    """List the shell commands that agents ran, first those that worked.

    Each comes once, with how often it ran and failed, and when, where and in which turn it last
    worked.

    examples:
      recallctl commands
      recallctl commands docker build --sessions all
      recallctl commands -- --no-cache
    """
    text = flags.typed_text(options)
    reply = Client().commands(text, limit=options.limit, **flags.scope_parameters(options))
    if options.json:
        terminal.print_json(reply)
    else:
        print(*command_lines(reply), sep="\n")


def configure_usage(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--by",
        action="append",
        choices=get_args(Grouping),
        help="how to group; may be repeated (default: day)",
    )
    add("--limit", type=flags.count, default=31, metavar="N", help="print N rows (default: 31)")
    flags.add_json(parser)
    flags.add_scope(parser, widens=True)


def run_usage(options: argparse.Namespace) -> None:
    """Count the tokens that agents used, and estimate their cost.

    Each request to a model counts once. Costs are estimates at list prices, from a table that is
    installed with recall. A model that the table does not know is left unpriced.

    examples:
      recallctl usage --since "last week"
      recallctl usage --by branch
      recallctl usage --by project --by model --sessions all
    """
    scope = flags.scope_parameters(options) | flags.widening(options)
    reply = Client().usage(*options.by or (), **scope)
    if options.json:
        terminal.print_json(reply)
    else:
        print(*usage_lines(reply, options.limit), sep="\n")
