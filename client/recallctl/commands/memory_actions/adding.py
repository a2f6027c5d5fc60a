"""Adding to the memory."""

from __future__ import annotations

import argparse
import os

from recallctl import flags, terminal, wire
from recallctl.commands.memory_actions import Actions, add_project
from recallctl.terminal import styled
from recallctl.views.memory import print_changed


def configure(actions: Actions) -> None:
    add = actions.add("add", _add)
    add("text", nargs="*", metavar="TEXT", help="what to remember; it should stand alone")
    add("--source", metavar="SESSION:TURN", help="the turn that it comes from")
    add_project(add)


def _add(options: argparse.Namespace) -> None:
    """Save a note.

    examples:
      recallctl memory add "Deploys need the VPN; staging does not."
      recallctl memory add "Retries live in the job runner." --source 5d1f0a2e:9b7c44d0
    """
    note = wire.post(
        "/v1/memory",
        text=flags.well_formed(" ".join(options.text)),
        source=options.source,
        project_dir=flags.project_dir(options.project_dir),
        session_id=os.environ.get("CLAUDE_CODE_SESSION_ID") or None,
    )
    if options.json:
        terminal.print_json(note)
        return
    print(styled(f"Saved {note['id']} for {note['projectPath']}."))
    print_changed("Invalidated", note["replaced"])
    print_changed("Evicted", note["evicted"])
