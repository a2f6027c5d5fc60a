"""`recallctl secrets`."""

import argparse
import getpass
import sys
from typing import TextIO

from recallctl import flags, terminal
from recallctl.actions import Actions, require_yes
from recallctl.client import Client
from recallctl.errors import UsageError
from recallctl.progress import working
from recallctl.protocol.text import local_time, plural, project_name, short_id, some
from recallctl.terminal import styled
from recallctl.types.secrets import SecretRemoval

_NAMED = 3


def configure_secrets(parser: argparse.ArgumentParser) -> None:
    add = Actions(parser, _list).add("remove", _remove)
    add("id", nargs="?", metavar="ID", help="from the list; without it, stdin gives the value")
    add("--yes", action="store_true", help="do not ask")
    add("--dry-run", action="store_true", help="only show where it is")


def run_secrets(options: argparse.Namespace) -> None:
    """List the secrets that were masked, so that you know what to rotate.

    No value is ever shown. The archive is an exact copy, so it still holds them, and `remove`
    takes one out of it.

    examples:
      recallctl secrets
      recallctl secrets remove 3f9a0c11
    """
    options.act(options)


def _list(options: argparse.Namespace) -> None:
    reply = Client().secrets()
    if options.json:
        terminal.print_json(reply)
        return
    terminal.print_notes([], reply.pending)
    width = max((len(secret.kind) for secret in reply.results), default=0)
    for secret in reply.results:
        times = dict.fromkeys(local_time(t) for t in (secret.first_seen, secret.last_seen) if t)
        print(styled(secret.id, "bold"), secret.kind.ljust(width), " to ".join(times), sep="  ")
        projects = some(sorted(set(map(project_name, secret.project_paths))), _NAMED)
        sessions = some([short_id(id) for id in secret.session_ids], _NAMED)
        print(styled(f"    {projects}: {sessions}" if projects else f"    {sessions}", "dim"))
    if reply.results:
        print(
            f"\n{plural(reply.count, 'secret')} masked. Rotate those that are real. "
            "The archive still holds them; take one out with: recallctl secrets remove ID"
        )
    else:
        print("No secret is masked in this history.")
    if reply.removed:
        print(f"{plural(reply.removed, 'secret')} removed from the archive.")


def _remove(options: argparse.Namespace) -> None:
    """Overwrite one secret in everything that recall holds, the archive included.

    The sessions stay, but their copies are then no longer exact. With no ID, the value is read
    from stdin, so that it stays out of your shell's history. Masking need not have found it.

    examples:
      recallctl secrets remove 3f9a0c11
      recallctl secrets remove --yes < leaked-key.txt
    """
    if not (options.id or options.yes or options.dry_run or sys.stdin.isatty()):
        raise UsageError("stdin holds the value and cannot answer too; add --dry-run or --yes")
    asked = {"id": options.id} if options.id else {"value": _read_value()}
    is_decided = options.yes and not options.dry_run
    with working("Removing" if is_decided else "Looking through the archive"):
        reply = Client().remove_secret(confirm=is_decided, **asked)
    is_asking = not (options.yes or options.dry_run)
    if is_asking or not options.json:
        _print_removal(reply, sys.stderr if options.json else sys.stdout)
    if is_asking:
        require_yes("Remove it for good?", "nothing was removed")
        shown = reply.notes
        with working("Removing"):
            reply = Client().remove_secret(confirm=True, **asked)
        terminal.print_notes([n for n in reply.notes if n not in shown and not options.json], 0)
    if options.json:
        terminal.print_json(reply)
    elif reply.removed:
        print("Removed. Rotate it all the same: the agent's provider has seen it.")


def _read_value() -> str:
    if sys.stdin.isatty():
        value = getpass.getpass("The secret (not shown): ")
    else:
        value = sys.stdin.buffer.read().decode("utf-8-sig", "replace")
    if not value.strip():
        raise UsageError("give an ID from `recallctl secrets`, or the value on stdin")
    return flags.well_formed(value.strip())


def _print_removal(reply: SecretRemoval, out: TextIO) -> None:
    where = f"{plural(reply.places, 'place')} in {plural(reply.files, 'archived file')}"
    sessions = some([short_id(id) for id in reply.session_ids], _NAMED)
    print(styled(f"{where}{': ' if sessions else '.'}{sessions}", "bold"), file=out)
    for note in reply.notes:
        print(styled(note, "yellow"), file=out)
    if reply.sources:
        print("The agent's own files are untouched, and still hold it:", file=out)
        print(styled("  " + some(reply.sources, _NAMED, "\n  ")), file=out)
