"""Commands that read the past: `sessions`, `show`, `resume`, `why` and `digest`."""

import argparse
import os
import re
import sys

from recallctl import flags, terminal
from recallctl.client import Client
from recallctl.errors import UsageError
from recallctl.protocol.text import (
    clipped,
    is_lesson_id,
    local_time,
    plural,
    project_name,
    short_id,
    some,
)
from recallctl.protocol.transcript import as_markdown
from recallctl.terminal import styled
from recallctl.types.sessions import Session
from recallctl.views.digest import digest_lines
from recallctl.views.memory import print_lesson
from recallctl.views.transcript import as_one_document, as_text
from recallctl.views.why import why_lines

_FILES_NAMED = 3

_PARTS = re.compile(r"(# .*|[A-Z][\w ,-]{0,40}:(?= |$)|)(.*?)( \[[\w:-]+\]|)")


def configure_sessions(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--limit", type=flags.count, metavar="N", help="only the newest N")
    flags.add_json(parser)
    flags.add_scope(parser)


def run_sessions(options: argparse.Namespace) -> None:
    """List sessions, oldest first.

    examples:
      recallctl sessions
      recallctl sessions --sessions all --since "last week"
    """
    reply = Client().sessions(limit=options.limit, **flags.scope_parameters(options))
    if options.json:
        terminal.print_json(reply)
        return
    terminal.print_notes(reply.notes, reply.pending)
    machines = {session.machine for session in reply.results}
    for session in reply.results:
        _print_session(session, with_machine=len(machines) > 1)
    total = plural(reply.sessions, "session")
    is_cut = reply.count < reply.sessions
    print(styled(f"The newest {reply.count} of {total}." if is_cut else f"{total}.", "dim"))


def _print_session(session: Session, with_machine: bool) -> None:
    when, id = local_time(session.timestamp), short_id(session.session_id)
    project = project_name(session.project_path)
    tags = "".join(f" [{tag}]" for tag in terminal.origin_tags(session.agent, None, session.purged))
    columns = terminal.width() if terminal.is_interactive() else 200
    title = clipped(session.title, max(16, columns - len(when + id + project + tags) - 6))
    title = styled(title, "bold") + styled(tags, "yellow")
    print(styled(when, "green"), styled(id, "dim"), styled(project, "cyan"), title, sep="  ")

    names = some([project_name(file) for file in session.files_changed], _FILES_NAMED)
    facts = [
        f"on {session.machine}" if with_machine else "",
        session.branch,
        plural(session.turns, "turn"),
        plural(len(session.commits), "commit") if session.commits else "",
        ", ".join(f"#{request.number}" for request in session.pull_requests),
        names and f"changed {names}",
    ]
    print(styled(clipped("    " + " · ".join(filter(None, facts)), columns), "dim"))


def configure_show(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", help="a session or a turn")
    parser.add_argument(
        "--format", choices=["text", "markdown", "json"], default="text", help="default: text"
    )
    flags.add_bulk(parser)
    flags.add_json(parser)


def run_show(options: argparse.Namespace) -> None:
    """Read a whole turn or session.

    ID is SESSION, SESSION:TURN or TURN; a unique start of each will do. Text and Markdown show
    the start of each tool result and no thinking, unless asked; JSON always has everything.
    The whole id of a lesson or a note, as hooks print it, shows that with its sources.

    examples:
      recallctl show 5d1f0a2e
      recallctl show 5d1f0a2e:9b7c44d0 --include-tool-result
      recallctl show 5d1f0a2e --format markdown > session.md
    """
    is_json, client = options.json or options.format == "json", Client()
    if is_lesson_id(options.id):
        if is_json:
            terminal.print_json(client.lesson(options.id))
        else:
            print_lesson(client.lesson(options.id), with_sources=True)
    elif is_json and terminal.is_interactive():
        terminal.print_json(client.show(options.id))
    elif is_json:
        sys.stdout.writelines(as_one_document(client.show_in_portions(options.id)))
    else:
        render = as_markdown if options.format == "markdown" else as_text
        portions = client.show_in_portions(options.id)
        for line in render(portions, options.include_tool_result, options.include_thinking):
            print(line)


def configure_resume(parser: argparse.ArgumentParser) -> None:
    flags.add_text(parser, "the topic of the work")
    parser.add_argument("--id", metavar="SESSION", help="resume that session")
    mode = parser.add_mutually_exclusive_group().add_argument
    mode(
        "--handoff",
        action="store_true",
        help="write it to a file, and print a prompt that names it",
    )
    mode("--save", action="store_true", help="save TEXT as the agent's snapshot of this session")
    flags.add_json(parser)
    flags.add_scope(parser)


def run_resume(options: argparse.Namespace) -> None:
    """Say where the work stopped, and how to continue it.

    With no TEXT, that is the work on the branch that is checked out, or else the project's newest
    session. With --since, it is all that changed there since then.

    examples:
      recallctl resume
      recallctl resume "billing migration" --handoff
      recallctl resume --since yesterday
      recallctl resume --save "Refunds are migrated. Next: backfill invoices from 2024."
    """
    text = flags.typed_text(options)
    if options.save:
        _save_snapshot(options, text)
        return
    scope = flags.scope_parameters(options)
    found = Client().resume(text, id=options.id, handoff=options.handoff, **scope)
    if options.json:
        terminal.print_json(found)
        return
    terminal.print_notes([], found.pending)
    if found.handoff:
        print(styled(f"Read {found.handoff} and pick up the work that it describes."))
        return
    for line in found.text.split("\n"):
        label, words, id = parts.groups() if (parts := _PARTS.fullmatch(line)) else ("", line, "")
        print(styled(label, "bold") + styled(words) + styled(id, "dim"))


def _save_snapshot(options: argparse.Namespace, text: str) -> None:
    if not (session := options.id or flags.session_id()):
        raise UsageError("--save needs --id, or CLAUDE_CODE_SESSION_ID, which Claude Code sets")
    folder = flags.project_dir(options.project_dir)
    saved = Client().save_snapshot(session, text, project_dir=folder)
    if options.json:
        terminal.print_json(saved)
    else:
        print(styled(f"Saved for session {short_id(saved.session_id)}."))


def configure_why(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "target",
        metavar="TARGET",
        help="FILE, FILE:LINES, a function, a hash, or a pull request's number or URL",
    )
    flags.add_limit(add, 10)
    flags.add_json(parser)
    flags.add_scope(parser, widens=True)


def run_why(options: argparse.Namespace) -> None:
    """Find the turns behind a file, lines, a function, a commit or a pull request.

    For a file: the turns that changed it, newest first, each with the request, the stated reason
    and the commit that followed. For a commit or a pull request: the turn that made it, then the
    discussion that led there.

    examples:
      recallctl why src/retry.py
      recallctl why src/retry.py:42
      recallctl why src/retry.py:10-40
      recallctl why charge_card
      recallctl why 4f1c9ab
      recallctl why 128
    """
    target = flags.well_formed(os.path.expanduser(options.target))
    scope = flags.scope_parameters(options) | flags.widening(options)
    reply = Client().why(target, limit=options.limit, **scope)
    if options.json:
        terminal.print_json(reply)
        return
    for line in why_lines(reply):
        print(line)


def configure_digest(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--full", action="store_true", help="every item, however long that gets")
    flags.add_json(parser)
    flags.add_scope(parser, widens=True)


def run_digest(options: argparse.Namespace) -> None:
    """Sum up a period's work, by project and branch.

    It says what was asked, decided, committed, opened as a pull request and left unfinished, on
    about one screen. It covers the last week and the current project, unless flags say otherwise.

    examples:
      recallctl digest
      recallctl digest --since yesterday --sessions all
      recallctl digest --since 2026-03-02 --until 2026-03-09 --full
    """
    asked = flags.scope_parameters(options)
    reply = Client().digest(**asked, **flags.widening(options))
    if options.json:
        terminal.print_json(reply)
        return
    for line in digest_lines(reply, options.full):
        print(line)
