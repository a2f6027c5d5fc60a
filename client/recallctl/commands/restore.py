"""Put a session's files back, so that its agent can resume it.

Files get the current time, so the next purge spares them. A file that differs from the
archive is never overwritten: it is reported, and the exit code is 1. Another machine's
session goes to your clone of its repository.

examples:
  recallctl restore 5d1f0a2e
  recallctl restore --all --to ~/claude-recovered
"""

import argparse

from recallctl import flags, terminal, wire
from recallctl.errors import RecallError
from recallctl.progress import working
from recallctl.protocol.paths import full_path
from recallctl.protocol.text import plural
from recallctl.terminal import styled


def configure(parser: argparse.ArgumentParser) -> None:
    which = parser.add_mutually_exclusive_group(required=True).add_argument
    which("session", nargs="?", metavar="SESSION", help="its id, or a unique start of it")
    which("--all", action="store_true", help="every file in the archive")
    parser.add_argument("--to", metavar="DIR", help="stands in for the agent's root")
    parser.add_argument("--machine", metavar="NAME", help="only that machine's copy")
    parser.add_argument(
        "--generation", type=flags.count, metavar="N", help="its transcript as it once was"
    )
    parser.add_argument(
        "--project-dir", metavar="DIR", help="where another machine's session is to go on"
    )
    flags.add_json(parser)


def run(options: argparse.Namespace) -> None:
    to = full_path(options.to) if options.to else None
    asked = {
        "session": options.session,
        "all": options.all,
        "to": to,
        "machine": options.machine,
        "generation": options.generation,
        "project_dir": options.project_dir and flags.project_dir(options.project_dir),
        "near": flags.project_dir(None),
    }
    with working("Restoring"):
        reply = wire.post("/v1/restore", None, **asked)
    failures = [f for f in reply["files"] if f["outcome"] not in ("restored", "unchanged")]
    if options.json:
        terminal.print_json(reply)
    else:
        for file in reply["files"]:
            if file["note"] or not options.all:
                note = f": {file['note']}" if file["note"] else ""
                print(styled(f"{file['outcome']:9} {file['path']}{note}"))
        print(
            f"Restored {plural(reply['restored'], 'file')}; {reply['unchanged']:,} already there."
        )
        if reply["resume"] and not (failures or to):
            print("Resume it with:", styled(reply["resume"], "bold"))
    if failures:
        first = f"{failures[0]['path']}: {failures[0]['note']}"
        raise RecallError(f"{plural(len(failures), 'file')} not restored whole; {first}")
