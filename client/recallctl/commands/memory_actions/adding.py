"""Adding to the memory."""

from __future__ import annotations

import argparse
import os

from recallctl import flags, terminal, wire
from recallctl.actions import Actions
from recallctl.commands.memory_actions import add_project, chosen_project, suggest_all
from recallctl.protocol.text import plural
from recallctl.terminal import styled
from recallctl.views.memory import print_changed


def configure(actions: Actions) -> None:
    add = actions.add("add", _add)
    add("text", nargs="*", metavar="TEXT", help="what to remember; it should stand alone")
    add("--source", metavar="SESSION:TURN", help="the turn that it comes from")
    add("--query", metavar="TEXT", help="a search whose best hit it comes from")
    add_project(add)

    add_project(actions.add("distil", _distil), or_all=True)


def _add(options: argparse.Namespace) -> None:
    """Save a note, or capture a past turn.

    With --source or --query and no TEXT, the turn's excerpt is saved.

    examples:
      recallctl memory add "Deploys need the VPN; staging does not."
      recallctl memory add "Retries live in the job runner." --source 5d1f0a2e:9b7c44d0
      recallctl memory add --query "why did we move retries"
    """
    note = wire.post(
        "/v1/memory",
        text=flags.well_formed(" ".join(options.text)),
        source=options.source,
        query=options.query and flags.well_formed(options.query),
        project_dir=flags.project_dir(options.project_dir),
        session_id=os.environ.get("CLAUDE_CODE_SESSION_ID") or None,
    )
    if options.json:
        terminal.print_json(note)
        return
    print(styled(f"Saved {note['id']} for {note['projectPath']}."))
    if note["status"] == "pending":
        print("It may come from a page, a tool or another agent, so it waits for `memory review`.")
    if not options.text:
        print(styled(f"    {note['text']}"))
    print_changed("Invalidated", note["replaced"])
    print_changed("Evicted", note["evicted"])


def _distil(options: argparse.Namespace) -> None:
    """Distil lessons now, without waiting for sessions to end.

    examples:
      recallctl memory distil --all
    """
    done = wire.post("/v1/memory/distil", None, project_dir=chosen_project(options))
    if options.json:
        terminal.print_json(done)
    else:
        lessons = f"{plural(done['approved'], 'lesson')} approved, {done['pending']:,} to review"
        print(f"Read {plural(done['sessions'], 'session')}: {lessons}.")
    if not done["sessions"]:
        suggest_all(options)
