"""Keep notes for a project, and see what hooks gave the agent.

examples:
  recallctl memory add "Deploys need the VPN; staging does not."
  recallctl memory add "Retries live in the job runner." --source 5d1f0a2e:9b7c44d0
  recallctl memory list
  recallctl memory drop n3f9a
  recallctl memory injected
"""

from __future__ import annotations

import argparse
import os
from collections.abc import Callable

from recallctl import flags, terminal, wire
from recallctl.terminal import short_id, styled
from recallctl.views.memory import print_injections, print_notes


def configure(parser: argparse.ArgumentParser) -> None:
    flags.add_json(parser)
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)

    def action(
        name: str, help: str, act: Callable[[argparse.Namespace], None]
    ) -> Callable[..., argparse.Action]:
        own = actions.add_parser(name, help=help, description=help)
        own.set_defaults(act=act)
        own.add_argument(
            "--json", action="store_true", default=argparse.SUPPRESS, help="print one JSON object"
        )
        return own.add_argument

    project = "the project meant (default: the current folder)"
    add = action("add", "save a note", _add)
    add("text", nargs="+", metavar="TEXT", help="what to remember; it should stand alone")
    add("--source", metavar="SESSION:TURN", help="the turn that it comes from")
    add("--project-dir", metavar="DIR", help=project)

    add = action("list", "list the project's notes, newest first", _list)
    add("--all", action="store_true", help="every project's")
    add("--project-dir", metavar="DIR", help=project)

    add = action("drop", "erase a note", _drop)
    add("id", metavar="ID", help="its id, or a unique start of it")

    add = action("injected", "list what hooks gave the agent, and why", _injected)
    add("--session", metavar="ID", help="only what that session was given")
    add("--limit", type=flags.count, default=20, metavar="N", help="the newest N (default: 20)")
    add("--all", action="store_true", help="in every project")
    add("--project-dir", metavar="DIR", help=project)


def run(options: argparse.Namespace) -> None:
    options.act(options)


def _add(options: argparse.Namespace) -> None:
    note = wire.post(
        "/v1/memory",
        text=flags.well_formed(" ".join(options.text)),
        source=options.source,
        project_dir=flags.project_dir(options.project_dir),
        session_id=os.environ.get("CLAUDE_CODE_SESSION_ID") or None,
    )
    if options.json:
        terminal.print_json(note)
    else:
        print(styled(f"Saved {note['id']} for {note['projectPath']}."))


def _list(options: argparse.Namespace) -> None:
    reply = wire.get("/v1/memory", project_dir=_project(options))
    (terminal.print_json if options.json else print_notes)(reply)


def _drop(options: argparse.Namespace) -> None:
    note = wire.post("/v1/memory/drop", id=flags.well_formed(options.id))
    if options.json:
        terminal.print_json(note)
    else:
        print(styled(f"Dropped {short_id(note['id'])}: {note['text']}"))


def _injected(options: argparse.Namespace) -> None:
    reply = wire.get(
        "/v1/memory/injections",
        project_dir=None if options.session else _project(options),
        session_id=options.session,
        limit=options.limit,
    )
    (terminal.print_json if options.json else print_injections)(reply)


def _project(options: argparse.Namespace) -> str | None:
    return None if options.all else flags.project_dir(options.project_dir)
