"""The command `pick`."""

import argparse
import os
import sys

from recallctl import flags, terminal
from recallctl.client import Client
from recallctl.errors import UsageError
from recallctl.progress import working
from recallctl.protocol.text import plural, safe
from recallctl.types.picking import Choices


def configure_pick(parser: argparse.ArgumentParser) -> None:
    flags.add_text(parser, "what to search for first")
    parser.add_argument("--print", action="store_true", help="print the command, and do not run it")
    flags.add_json(parser)
    flags.add_scope(parser, widens=True)


def run_pick(options: argparse.Namespace) -> int:
    """Search sessions as you type, and resume one.

    Enter starts the session's own agent in its folder. A session that was purged, or that ran on
    another machine, is restored first. With --json, it only lists the sessions that match.

    examples:
      recallctl pick
      recallctl pick billing --sessions all
      recallctl pick retries --json
    """
    client, scope = Client(), flags.scope_parameters(options) | flags.widening(options)
    text = flags.typed_text(options)

    def find(typed: str) -> Choices:
        return client.choices(typed, **scope)

    if options.json:
        terminal.print_json(find(text))
        return 0
    if not (sys.stdin.isatty() and sys.stderr.isatty()):
        raise UsageError("pick needs a terminal; --json lists the sessions without one")
    from recallctl.picker import Picker  # `--help` and completion load every command's module

    if not (choice := Picker(find, text, find(text)).run()):
        return 1
    with working("Restoring" if choice.purged else "Starting"):
        launch = client.launch(choice.session_id, near=scope["project_dir"])
    restored = [f"Restored {plural(launch.restored, 'file')}."] if launch.restored else []
    for note in [*restored, *launch.notes]:
        print(safe(note), file=sys.stderr)
    print(safe(launch.command), flush=True)
    if not options.print:
        os.execv("/bin/sh", ["sh", "-c", launch.command])
    return 0
