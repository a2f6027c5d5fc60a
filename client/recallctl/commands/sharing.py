"""Commands that use a store: `sync` and `team`."""

import argparse
import sys

from recallctl import flags, launcher, terminal
from recallctl.actions import Actions, Add, add_project, require_yes
from recallctl.client import EVERY_SECONDS, Client
from recallctl.progress import working
from recallctl.protocol.paths import Home
from recallctl.terminal import styled
from recallctl.views.sharing import BEYOND_REACH, describe_project, print_team, report_pass


def configure_sync(parser: argparse.ArgumentParser) -> None:
    actions = Actions(parser, _sync)
    _add_store(actions.add("init", _init))
    actions.add("off", _turn_off)
    actions.add("rename", _rename)


def run_sync(options: argparse.Namespace) -> None:
    """Back up your history, and fetch that of your other machines.

    The store is an S3 bucket or a folder, and everything is encrypted before it leaves this
    machine. Once sync is set up, the daemon also does it in the background.

    For S3, `init` reads AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY, AWS_REGION and AWS_ENDPOINT_URL,
    and saves them for the daemon.

    examples:
      recallctl sync init s3://backups/recall --key ~/recall.key
      recallctl sync init /mnt/nas/recall --key ~/recall.key
      recallctl sync
    """
    options.act(options)


def _sync(options: argparse.Namespace) -> None:
    with working("Syncing"):
        result = Client().sync()
    report_pass(result, options.json)


def _init(options: argparse.Namespace) -> None:
    """Set sync up, or change its credentials."""
    with working("Trying the store"):
        setup = Client().init_sync(options.target, options.key, every=options.every)
    if options.json:
        terminal.print_json(setup)
        return
    print(styled(f"This machine syncs to {setup.target} as {setup.machine}."))
    if others := [name for name in setup.machines if name != setup.machine]:
        print(styled(f"Already there: {', '.join(others)}."))
    if setup.key_created:
        advice = "Keep a copy elsewhere: nothing can be recovered without it."
        print(styled(f"Made the key {setup.key_file}. {advice}", "yellow"))
    print("Sync now with:", styled("recallctl sync", "bold"))


def _turn_off(options: argparse.Namespace) -> None:
    """Stop syncing; the store and the key stay."""
    reply = Client().turn_sync_off()
    if options.json:
        terminal.print_json(reply)
    else:
        print("Sync is off. The store and the key stay." if reply.was_on else "Sync was off.")


def _rename(options: argparse.Namespace) -> None:
    """Give this machine a new name, after recall's folder was copied from another."""
    reply = Client().rename_machine()
    launcher.ensure_running(Home())
    if options.json:
        terminal.print_json(reply)
    else:
        print(styled(f"This machine is now {reply.machine}."))


def configure_team(parser: argparse.ArgumentParser) -> None:
    actions = Actions(parser, _show)
    add = actions.add("join", _join)
    _add_store(add)
    add("--name", required=True, help="your name in the team")
    add = actions.add("add", _add)
    add("card", metavar="CARD", help="what `recallctl team` prints for them")
    add = actions.add("remove", _remove)
    add("name", metavar="NAME", help="their name in the team")
    add = actions.add("share", _share)
    add_project(add)
    add("--yes", action="store_true", help="do not ask")
    add = actions.add("withdraw", _withdraw)
    add_project(add)
    actions.add("sync", _sync_team)
    add = actions.add("leave", _leave)
    add("--force", action="store_true", help="leave even if your objects cannot be removed")


def run_team(options: argparse.Namespace) -> None:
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
    options.act(options)


def _show(options: argparse.Namespace) -> None:
    print_team(Client().team(), options.json)


def _join(options: argparse.Namespace) -> None:
    """Join a team, or change the credentials; shares nothing yet."""
    with working("Trying the store"):
        setup = Client().join_team(options.target, options.key, options.name, every=options.every)
    if options.json:
        terminal.print_json(setup)
        return
    print_team(setup.team, wants_json=False)
    if setup.key_created:
        print(styled(f"Made the key {setup.team.key_file}. Keep it secret.", "yellow"))
    print("Send your card to each teammate, and add theirs with `recallctl team add CARD`.")


def _add(options: argparse.Namespace) -> None:
    """Let a teammate read what you share, and fetch what they share."""
    print_team(Client().add_teammate(options.card), options.json)


def _remove(options: argparse.Namespace) -> None:
    """Stop sharing with a teammate, and drop their turns."""
    with working("Removing"):
        team = Client().remove_teammate(options.name)
    print_team(team, options.json)
    if not options.json:
        print(BEYOND_REACH)


def _share(options: argparse.Namespace) -> None:
    """Share a project's turns, past and future."""
    folder = flags.named_folder(options.project_dir)
    if not options.yes:
        preview = Client().share_project(folder)
        print(styled(describe_project(preview)), file=sys.stderr if options.json else sys.stdout)
        require_yes("Share these turns, and all later ones?", "nothing was shared")
    project = Client().share_project(folder, confirm=True)
    _report(options, project, f"Sharing {project.project}, from the next pass on.")


def _withdraw(options: argparse.Namespace) -> None:
    """Stop sharing a project, and remove its objects."""
    with working("Removing"):
        project = Client().withdraw_project(flags.named_folder(options.project_dir))
    _report(options, project, f"Withdrew {project.project}. {BEYOND_REACH}")


def _sync_team(options: argparse.Namespace) -> None:
    """Send and fetch now."""
    with working("Syncing"):
        result = Client().sync_team()
    report_pass(result, options.json)


def _leave(options: argparse.Namespace) -> None:
    """Remove all that you share, and your teammates' turns."""
    with working("Leaving"):
        reply = Client().leave_team(force=options.force)
    fate = "are gone from" if reply.removed else "may be left in"
    _report(options, reply, f"Left the team. Your objects {fate} the store. {BEYOND_REACH}")


def _report(options: argparse.Namespace, reply: object, text: str) -> None:
    if options.json:
        terminal.print_json(reply)
    else:
        print(styled(text))


def _add_store(add: Add) -> None:
    add("target", metavar="TARGET", help="s3://BUCKET/PREFIX, or a folder")
    add("--key", metavar="FILE", required=True, help="an age key; made if it is missing")
    add(
        "--every",
        type=int,
        default=EVERY_SECONDS,
        metavar="SECONDS",
        help=f"the pause between background passes (default: {EVERY_SECONDS}; 0 for none)",
    )
