"""Writes docs/commands.md from the argument parser."""

from pathlib import Path

from recallctl.commands import COMMANDS
from recallctl.parser import command_parser

PAGE = Path(__file__).with_name("commands.md")
INTRODUCTION = """# Commands

Generated from `recallctl COMMAND --help` by `docs/generate_commands.py`.

Exit code 0 means done, also with no results; 1 failed; 2 wrong usage. An error is one line on
stderr. `--json` prints one object, the same as the [HTTP API](api.md) returns.
"""


def page() -> str:
    helps = ((name, command_parser(name).format_help()) for name in COMMANDS)
    return INTRODUCTION + "".join(f"\n## {name}\n\n```\n{help}```\n" for name, help in helps)


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
