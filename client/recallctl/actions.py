"""The actions of a command, such as `sync init`."""

import argparse
import sys
from collections.abc import Callable
from inspect import cleandoc
from textwrap import indent

from recallctl import flags
from recallctl.errors import RecallError

Act = Callable[[argparse.Namespace], int | None]
Add = Callable[..., argparse.Action]


class Actions:
    def __init__(self, parser: argparse.ArgumentParser, default: Act | None = None) -> None:
        """With no action and no `default`, the command prints its help."""
        flags.add_json(parser)
        parser.set_defaults(act=default or (lambda _: parser.print_help()))
        self._parsers = parser.add_subparsers(title="actions", metavar="ACTION")

    def add(self, name: str, act: Act) -> Add:
        """Return the action's `add_argument`. The docstring of `act` is its help, with examples."""
        description, heading, examples = cleandoc(act.__doc__ or "").partition("examples:\n")
        summary = description.partition("\n")[0]
        own = self._parsers.add_parser(
            name,
            help=summary[:1].lower() + summary[1:].rstrip("."),
            description=description.strip(),
            epilog=heading + indent(cleandoc(f"\n{examples}"), "  "),
        )
        own.set_defaults(act=act)
        own.add_argument(
            "--json", action="store_true", default=argparse.SUPPRESS, help="print one JSON object"
        )
        return own.add_argument


def add_project(add: Add, or_all: bool = False) -> None:
    add(
        "--project-dir", metavar="DIR", help="a folder in the project (default: the current folder)"
    )
    if or_all:
        add("--all", action="store_true", help="in every project")


def chosen_project(options: argparse.Namespace) -> str | None:
    """For an action that takes `--all`."""
    return None if options.all else flags.project_dir(options.project_dir)


def require_yes(question: str, outcome: str) -> None:
    sys.stdout.flush()
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    answer = sys.stdin.readline()
    if not (answer and sys.stdin.isatty()):
        print(file=sys.stderr)
    if answer.strip().lower() not in ("y", "yes"):
        raise RecallError(f"{outcome}; answer y, or pass --yes")
