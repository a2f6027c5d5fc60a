"""Install recall into Claude Code, start the daemon, and index your history.

Installs the service, and registers the hooks, skill, subagent and MCP server. It shows its
changes and asks first, keeps a backup of each file that it changes, and is safe to run again.

examples:
  recallctl setup
  recallctl setup --dry-run
  recallctl setup --yes --prompt-hook
  recallctl setup --remove
"""

import argparse

from recallctl import flags
from recallctl.errors import UsageError


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--remove", action="store_true", help="undo the setup, and keep the data")
    add("--dry-run", action="store_true", help="show the changes, and make none")
    add("--yes", action="store_true", help="do not ask")
    add(
        "--prompt-hook",
        action=argparse.BooleanOptionalAction,
        help="add recalled context to prompts (default: as it is; off at first)",
    )
    add("--semantic", action="store_true", help="turn on search by meaning; downloads a model")
    add("--keep-retention", action="store_true", help="leave cleanupPeriodDays as it is")
    flags.add_json(parser)


def run(options: argparse.Namespace) -> None:
    if options.remove and (options.prompt_hook is not None or options.semantic):
        raise UsageError("--remove goes with neither --prompt-hook nor --semantic")
    if options.json and not (options.yes or options.dry_run):
        raise UsageError("--json cannot ask; add --yes or --dry-run")

    from recallctl.setup.dialogue import set_up  # `--help` loads every command

    set_up(options)
