"""The actions of a command, such as `sync init`."""

import argparse
from collections.abc import Callable

from recallctl import flags
from recallctl.stores import EVERY_SECONDS

Act = Callable[[argparse.Namespace], None]
Add = Callable[..., argparse.Action]


def add_actions(parser: argparse.ArgumentParser, default: Act) -> Callable[[str, str, Act], Add]:
    """Return a function that adds an action, and returns the `add_argument` of that."""
    flags.add_json(parser)
    parser.set_defaults(act=default)
    actions = parser.add_subparsers(title="actions", metavar="ACTION")

    def add_action(name: str, help: str, act: Act) -> Add:
        own = actions.add_parser(name, help=help, description=help)
        own.set_defaults(act=act)
        own.add_argument(
            "--json", action="store_true", default=argparse.SUPPRESS, help="print one JSON object"
        )
        return own.add_argument

    return add_action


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
