"""`recallctl forget`."""

import argparse
import sys
from typing import TextIO

from recallctl import flags, terminal
from recallctl.actions import require_yes
from recallctl.client import Client
from recallctl.progress import working
from recallctl.protocol.text import (
    clipped,
    local_time,
    local_zone,
    plural,
    project_name,
    short_id,
    size,
)
from recallctl.terminal import styled
from recallctl.types.archive import Forgetting

_SOURCES_NAMED = 5


def configure_forget(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("session", nargs="?", metavar="SESSION", help="its id, or a unique start of it")
    add("--project-dir", metavar="DIR", help="the sessions of the project that DIR lies in")
    add("--since", metavar="WHEN", help="the sessions with a turn from then on")
    add("--until", metavar="WHEN", help="the sessions with a turn before then")
    add("--with-derived", action="store_true", help="also the forks, notes and files listed")
    add("--everywhere", action="store_true", help="also on your other machines, and in the store")
    answer = parser.add_mutually_exclusive_group().add_argument
    answer("--yes", action="store_true", help="do not ask")
    answer("--dry-run", action="store_true", help="only show what would go")
    flags.add_json(parser)


def run_forget(options: argparse.Namespace) -> None:
    """Erase a session, or those of a project or a range of dates, for good.

    It shows what will go, with the lessons drawn from it, and asks. The agent's own files are not
    touched, and are never captured again. Forks, memory files and the lessons that you pinned,
    edited or wrote are listed, and stay. So do synced copies, unless you add --everywhere.

    examples:
      recallctl forget 5d1f0a2e
      recallctl forget --project-dir ~/clients/acme --with-derived
      recallctl forget --since 2026-03-01 --until 2026-03-08 --dry-run
    """
    folder = None if options.project_dir is None else flags.named_folder(options.project_dir)
    asked = {
        "session": options.session,
        "project_dir": folder,
        "since": options.since,
        "until": options.until,
        "tz": local_zone(),
        "with_derived": options.with_derived,
        "everywhere": options.everywhere,
    }
    with working("Forgetting" if options.yes else "Looking"):
        reply = Client().forget(confirm=options.yes, **asked)
    is_asking = reply.sessions and not (options.yes or options.dry_run)
    if is_asking or not options.json:
        _print_list(reply, sys.stderr if options.json else sys.stdout)
    if is_asking:
        where = ", on every machine" if options.everywhere else ""
        require_yes(f"Forget this for good{where}?", "nothing was forgotten")
        # Exactly what was shown, though a date such as "1h ago" has moved on meanwhile.
        shown = [session.session_id for session in reply.sessions]
        files = [d.id for d in reply.derived if d.kind == "file" and options.with_derived]
        with working("Forgetting"):
            done = Client().forget(
                session_ids=shown + files,
                with_derived=options.with_derived,
                everywhere=options.everywhere,
                confirm=True,
            )
        news = [note for note in done.notes if note not in reply.notes]
        reply.forgotten, reply.notes = True, reply.notes + news
        terminal.print_notes([] if options.json else news, 0)
    if options.json:
        terminal.print_json(reply)
    elif reply.forgotten and reply.sessions:
        print(f"Forgot {plural(len(reply.sessions), 'session')}.")


def _print_list(reply: Forgetting, out: TextIO) -> None:
    def say(text: str, *styles: str) -> None:
        print(styled(text, *styles), file=out)

    if not reply.sessions:
        say("No session matches.")
        return
    amount = f"{plural(reply.files, 'archived file')}, {size(reply.size)}"
    say(f"{plural(len(reply.sessions), 'session')} ({amount}):", "bold")
    for session in reply.sessions:
        line = f"  {short_id(session.session_id)}"
        if session.timestamp:
            line += f"  {local_time(session.timestamp)}  {project_name(session.project_path)}"
            line += f"  {clipped(session.title, 60)} ({plural(session.turns, 'turn')})"
        say(line + "  [only copy]" * session.only_copy)
    if lessons := reply.lessons:
        say(f"{plural(len(lessons), 'lesson')} drawn from it will go:", "bold")
    for lesson in lessons:
        say(f"  {lesson.id}  {lesson.kind}  {clipped(' '.join(lesson.text.split()), 80)}")
    if reply.derived:
        fate = "go too" if reply.with_derived else "stay, unless you add --with-derived"
        say(f"These hold some of the text, and {fate}:", "bold")
    for derived in reply.derived:
        id = "" if derived.kind == "file" else f"{short_id(derived.id)}  "
        say(f"  {derived.kind}  {id}{clipped(' '.join(derived.title.split()), 80)}")
    for note in reply.notes:
        say(note, "yellow")
    if sources := reply.sources:
        say("The source is untouched; delete it yourself if you wish:", "bold")
        for path in sources[:_SOURCES_NAMED]:
            say(f"  {path}")
        if len(sources) > _SOURCES_NAMED:
            say(f"  and {len(sources) - _SOURCES_NAMED:,} more, which --json lists")
    if only := sum(session.only_copy for session in reply.sessions):
        which = f"all or part of {plural(only, 'session')}"
        say(f"The archive is the only copy here of {which}: the agent no longer has it.", "yellow")
