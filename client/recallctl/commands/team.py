"""Share chosen projects' turns with other people, and fetch theirs.

Only masked turns are shared, encrypted to the teammates that you add. Theirs are searched
only by `query --team`. For S3, `join` reads and saves the same variables as `sync init`.
Without an action, this prints your card, your teammates and what you share.

examples:
  recallctl team join s3://acme/recall-team --name dev1 --key ~/recall.key
  recallctl team add dev2:age1...
  recallctl team share --project-dir ~/clients/acme
  recallctl query --team "why did we move retries"
"""

import argparse
import sys

from recallctl import flags, terminal, wire
from recallctl.actions import Actions, add_store
from recallctl.confirming import require_yes
from recallctl.errors import UsageError
from recallctl.progress import working
from recallctl.stores import store_parameters
from recallctl.terminal import styled
from recallctl.views.sync import report_pass
from recallctl.views.team import BEYOND_REACH, describe_project, print_team


def configure(parser: argparse.ArgumentParser) -> None:
    actions = Actions(parser, _show)
    add = actions.add("join", _join)
    add_store(add)
    add("--name", required=True, help="your name in the team")
    add = actions.add("add", _add)
    add("card", metavar="CARD", help="what `recallctl team` prints for them")
    add = actions.add("remove", _remove)
    add("name", metavar="NAME")
    add = actions.add("share", _share)
    add("--project-dir", metavar="DIR", help="the project meant (default: the current folder)")
    add("--yes", action="store_true", help="do not ask")
    add = actions.add("withdraw", _withdraw)
    add("--project-dir", metavar="DIR", help="the project meant (default: the current folder)")
    actions.add("sync", _sync)
    add = actions.add("leave", _leave)
    add("--force", action="store_true", help="leave even if your objects cannot be removed")


def run(options: argparse.Namespace) -> None:
    options.act(options)


def _show(options: argparse.Namespace) -> None:
    print_team(wire.get("/v1/team"), options.json)


def _join(options: argparse.Namespace) -> None:
    """Join a team, or change the credentials; shares nothing yet."""
    asked = store_parameters(options.target, options.key, options.every)
    with working("Trying the store"):
        setup = wire.post("/v1/team/join", None, name=options.name, **asked)
    if options.json:
        terminal.print_json(setup)
        return
    print_team(setup["team"], as_json=False)
    if setup["keyCreated"]:
        print(styled(f"Made the key {setup['team']['keyFile']}. Keep it secret.", "yellow"))
    print("Send your card to each teammate, and add theirs with `recallctl team add CARD`.")


def _add(options: argparse.Namespace) -> None:
    """Let a teammate read what you share, and fetch what they share."""
    print_team(wire.post("/v1/team/add", None, card=options.card), options.json)


def _remove(options: argparse.Namespace) -> None:
    """Stop sharing with a teammate, and drop their turns."""
    with working("Removing"):
        team = wire.post("/v1/team/remove", None, name=options.name)
    print_team(team, options.json)
    if not options.json:
        print(BEYOND_REACH)


def _share(options: argparse.Namespace) -> None:
    """Share a project's turns, past and future."""
    folder = _folder(options)
    if not options.yes:
        preview = wire.post("/v1/team/share", None, project_dir=folder)
        print(styled(describe_project(preview)), file=sys.stderr if options.json else sys.stdout)
        require_yes("Share these turns, and all later ones?", "nothing was shared")
    project = wire.post("/v1/team/share", None, project_dir=folder, confirm=True)
    _report(options, project, f"Sharing {project['project']}, from the next pass on.")


def _withdraw(options: argparse.Namespace) -> None:
    """Stop sharing a project, and remove its objects."""
    with working("Removing"):
        project = wire.post("/v1/team/withdraw", None, project_dir=_folder(options))
    _report(options, project, f"Withdrew {project['project']}. {BEYOND_REACH}")


def _sync(options: argparse.Namespace) -> None:
    """Send and fetch now."""
    with working("Syncing"):
        result = wire.post("/v1/team/sync", None)
    report_pass(result, options.json)


def _leave(options: argparse.Namespace) -> None:
    """Remove all that you share, and your teammates' turns."""
    with working("Leaving"):
        reply = wire.post("/v1/team/leave", None, force=options.force)
    fate = "are gone from" if reply["removed"] else "may be left in"
    _report(options, reply, f"Left the team. Your objects {fate} the store. {BEYOND_REACH}")


def _folder(options: argparse.Namespace) -> str:
    if options.project_dir == "":  # an unset shell variable must not mean the current project
        raise UsageError("--project-dir must not be empty")
    return flags.project_dir(options.project_dir)


def _report(options: argparse.Namespace, reply: object, text: str) -> None:
    if options.json:
        terminal.print_json(reply)
    else:
        print(styled(text))
