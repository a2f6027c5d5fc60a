"""Writes docs/commands.md from the argument parser."""

import argparse
from collections.abc import Iterable, Iterator
from pathlib import Path
from textwrap import dedent

from recallctl.commands import COMMANDS
from recallctl.flags import SCOPE_TITLE
from recallctl.parser import command_parser

PAGE = Path(__file__).with_name("commands.md")
INTRODUCTION = """# Commands

This page is generated from `recallctl COMMAND --help` by `docs/generate_commands.py`. An action has
help and examples of its own, as in `recallctl memory promote --help`.

The exit code is 0 on success, even if nothing was found. It is 1 for a failure, and 2 for wrong
usage. An error is one line on stderr.

Every command but `hook`, `mcp` and `completion` takes `--json`, which prints the same object as the
[HTTP API](api.md) returns. `recallctl --version` prints the version.

## Where and when

The commands that read your history share these flags.
"""
_SAID_ONCE = ("help", "json")


def page() -> str:
    blocks = [INTRODUCTION.strip(), _table(_scope(command_parser("sessions")))]
    blocks += (block for name in COMMANDS for block in _section(name))
    return "\n\n".join(filter(None, blocks)) + "\n"


def _section(name: str) -> Iterator[str]:
    parser = command_parser(name)
    yield f"## {name}"
    yield parser.description
    yield f"```sh\n{dedent(parser.epilog.removeprefix('examples:')).strip()}\n```"
    yield _table(_own(parser))
    if scope := _scope(parser):
        default = scope[0].help.partition("default: ")[2].rstrip(")")
        yield f"It takes the [shared flags](#where-and-when). By default it covers {default}."
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            rows = (_action_row(*choice) for choice in action.choices.items())
            yield "\n".join(["| Action | What it does | Flags |", "|---|---|---|", *rows])


def _scope(parser: argparse.ArgumentParser) -> list[argparse.Action]:
    groups = (group for group in parser._action_groups if group.title == SCOPE_TITLE)
    return [argument for group in groups for argument in group._group_actions]


def _own(parser: argparse.ArgumentParser) -> list[argparse.Action]:
    return [
        argument
        for argument in parser._actions
        if argument.dest not in _SAID_ONCE
        and argument not in _scope(parser)
        and not isinstance(argument, argparse._SubParsersAction)
    ]


def _table(arguments: Iterable[argparse.Action]) -> str:
    rows = [_row(f"`{_spelling(argument)}`", argument.help) for argument in arguments]
    return "\n".join(["| Argument | Meaning |", "|---|---|", *rows]) if rows else ""


def _action_row(name: str, parser: argparse.ArgumentParser) -> str:
    words = [_spelling(argument) for argument in _own(parser) if not argument.option_strings]
    flags = [f"`{_spelling(argument)}`" for argument in _own(parser) if argument.option_strings]
    summary = parser.description.partition("\n")[0]
    return _row(f"`{' '.join([name, *words])}`", summary, ", ".join(flags))


def _spelling(argument: argparse.Action) -> str:
    value = "|".join(argument.choices or ()) or argument.metavar or argument.dest.upper()
    if flags := ", ".join(argument.option_strings):
        return flags if argument.nargs == 0 else f"{flags} {value}"
    return f"[{value}]" if argument.nargs in ("?", "*") else value


def _row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
