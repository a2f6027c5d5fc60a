"""List sessions, oldest first.

examples:
  recallctl sessions
  recallctl sessions --sessions all --since "last week"
"""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

from recallctl import flags, terminal, wire
from recallctl.protocol.text import clipped, plural, project_name, short_id, some
from recallctl.terminal import local_time, styled

if TYPE_CHECKING:
    from recallctl.wire import Json

_FILES_NAMED = 3


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--limit", type=flags.count, metavar="N", help="only the newest N")
    flags.add_json(parser)
    flags.add_scope(parser)


def run(options: argparse.Namespace) -> None:
    reply = wire.get("/v1/sessions", limit=options.limit, **flags.scope_parameters(options))
    if options.json:
        terminal.print_json(reply)
        return
    terminal.print_notes(reply["notes"], reply["pending"])
    machines = {session["machine"] for session in reply["results"]}
    for session in reply["results"]:
        _print_session(session, with_machine=len(machines) > 1)
    total = plural(reply["sessions"], "session")
    is_cut = reply["count"] < reply["sessions"]
    print(styled(f"The newest {reply['count']} of {total}." if is_cut else f"{total}.", "dim"))


def _print_session(session: Json, with_machine: bool) -> None:
    when, id = local_time(session["timestamp"]), short_id(session["sessionId"])
    project = project_name(session["projectPath"])
    tags = "".join(f" [{tag}]" for tag in terminal.origin_tags(session))
    columns = terminal.width() if terminal.is_interactive() else 200
    title = clipped(session["title"], max(16, columns - len(when + id + project + tags) - 6))
    title = styled(title, "bold") + styled(tags, "yellow")
    print(styled(when, "green"), styled(id, "dim"), styled(project, "cyan"), title, sep="  ")

    names = some([project_name(file) for file in session["filesChanged"]], _FILES_NAMED)
    facts = [
        f"on {session['machine']}" if with_machine else "",
        session["branch"],
        plural(session["turns"], "turn"),
        session["commits"] and plural(len(session["commits"]), "commit"),
        ", ".join(f"#{request['number']}" for request in session["pullRequests"]),
        names and f"changed {names}",
    ]
    print(styled(clipped("    " + " · ".join(filter(None, facts)), columns), "dim"))
