"""Say where the work stopped, and how to continue it.

With no TEXT, that is the work on the branch that is checked out, or else the project's newest
session. With --since, it is all that changed there since then.

examples:
  recallctl resume
  recallctl resume "billing migration" --handoff
  recallctl resume --since yesterday
  recallctl resume --save "Refunds are migrated. Next: backfill invoices from 2024."
"""

import argparse
import os
import re

from recallctl import flags, terminal, wire
from recallctl.errors import UsageError
from recallctl.protocol.text import short_id
from recallctl.terminal import styled

_PARTS = re.compile(r"(# .*|[A-Z][\w ,-]{0,40}:(?= |$)|)(.*?)( \[[\w:-]+\]|)")


def configure(parser: argparse.ArgumentParser) -> None:
    flags.add_text(parser, "the topic of the work")
    parser.add_argument("--id", metavar="SESSION", help="that session")
    mode = parser.add_mutually_exclusive_group().add_argument
    mode("--handoff", action="store_true", help="write it to a file, and print the pointer")
    mode("--save", action="store_true", help="save TEXT as the agent's snapshot of this session")
    flags.add_json(parser)
    flags.add_scope(parser)


def run(options: argparse.Namespace) -> None:
    text = flags.well_formed(" ".join(options.words))
    if options.save:
        _save(options, text)
        return
    asked = {"q": text, "id": options.id, **flags.scope_parameters(options)}
    found = (
        wire.post("/v1/handoffs", **asked) if options.handoff else wire.get("/v1/resume", **asked)
    )
    if options.json:
        terminal.print_json(found)
        return
    terminal.print_notes([], found["pending"])
    if found["handoff"]:
        print(styled(f"Read {found['handoff']} and pick up the work that it describes."))
        return
    for line in found["text"].split("\n"):
        label, words, id = parts.groups() if (parts := _PARTS.fullmatch(line)) else ("", line, "")
        print(styled(label, "bold") + styled(words) + styled(id, "dim"))


def _save(options: argparse.Namespace, text: str) -> None:
    if not (session := options.id or os.environ.get("CLAUDE_CODE_SESSION_ID")):
        raise UsageError("--save needs --id, or CLAUDE_CODE_SESSION_ID, which Claude Code sets")
    folder = flags.project_dir(options.project_dir)
    saved = wire.post("/v1/snapshots", session_id=session, text=text, project_dir=folder)
    if options.json:
        terminal.print_json(saved)
    else:
        print(styled(f"Saved for session {short_id(saved['sessionId'])}."))
