"""Builds the argument parser from `COMMANDS`, loading only the module of the one that is run."""

from __future__ import annotations

import argparse
from importlib import import_module

from recallctl import __version__
from recallctl.commands import COMMANDS
from recallctl.errors import UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

_DESCRIPTION = "Search, read and restore what you and your coding agents have said and done."
_EXAMPLES = """examples:
  recallctl setup
  recallctl query "why did we move retries to the job runner"
  recallctl sessions --since yesterday
  recallctl COMMAND --help"""


class _Formatter(argparse.RawDescriptionHelpFormatter):
    def __init__(self, prog: str) -> None:
        # With no width given, argparse imports shutil to find one, even when it prints no help.
        super().__init__(prog, max_help_position=32, width=96)


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(formatter_class=_Formatter, allow_abbrev=False, **settings)

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}; see `{self.prog} --help`")


def parse(arguments: list[str]) -> argparse.Namespace:
    if arguments and arguments[0] in COMMANDS:
        return _parse_words_among_flags(command_parser(arguments[0]), arguments[1:])
    return full_parser().parse_args(arguments or ["--help"])


def command_parser(name: str) -> argparse.ArgumentParser:
    parser = _Parser(prog=f"recallctl {name}")
    _configure(parser, name)
    return parser


def full_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="recallctl", description=_DESCRIPTION, epilog=_EXAMPLES)
    parser.add_argument("--version", action="version", version=f"recallctl {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in COMMANDS:
        _configure(commands.add_parser(name, help=_help(name).partition("\n")[0]), name)
    return parser


def _configure(parser: argparse.ArgumentParser, name: str) -> None:
    description, heading, examples = _help(name).partition("examples:")
    parser.description, parser.epilog = description.strip(), heading + examples
    parser.set_defaults(run=_function("run", name))
    _function("configure", name)(parser)


def _function(verb: str, name: str) -> Any:
    return getattr(import_module(f"recallctl.commands.{COMMANDS[name]}"), f"{verb}_{name}")


def _help(name: str) -> str:
    text: str = _function("run", name).__doc__ or ""
    margin = text.rpartition("\n")[2]  # that of the closing quotes
    return text.replace(f"\n{margin}", "\n")


def _parse_words_among_flags(
    parser: argparse.ArgumentParser, arguments: list[str]
) -> argparse.Namespace:
    """argparse stops collecting `words` at the first flag, and mishandles `--` after them."""
    if parser.get_default("words") is None:
        return parser.parse_args(arguments)
    end = arguments.index("--") if "--" in arguments else len(arguments)
    options, rest = parser.parse_known_args(arguments[:end])
    if flags := [word for word in rest if word.startswith("-") and " " not in word]:
        parser.error(f"unknown flag {flags[0]} (put -- before text that starts with a dash)")
    options.words = [*options.words, *rest, *arguments[end + 1 :]]
    return options
