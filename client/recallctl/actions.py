"""The actions of a command, such as `sync init`."""

import argparse
from collections.abc import Callable
from inspect import cleandoc
from textwrap import indent

from recallctl import flags
from recallctl.stores import EVERY_SECONDS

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


def add_store(add: Add) -> None:
    add("target", metavar="TARGET", help="s3://BUCKET/PREFIX, or a folder")
    add("--key", metavar="FILE", required=True, help="an age key; made if it is missing")
    add(
        "--every",
        type=int,
        default=EVERY_SECONDS,
        metavar="SECONDS",
        help=f"the pause between background passes (default: {EVERY_SECONDS}; 0 for none)",
    )
