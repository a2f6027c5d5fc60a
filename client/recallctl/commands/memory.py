"""`recallctl memory`, with the actions that add, read and curate lessons."""

import argparse
import sys
from collections.abc import Callable
from functools import partial

from recallctl import flags, terminal
from recallctl.actions import Actions, add_project, chosen_project
from recallctl.client import Client
from recallctl.commands import learning, promotion
from recallctl.protocol.text import plural
from recallctl.terminal import styled
from recallctl.types.memory import LessonList
from recallctl.views.memory import (
    print_backlog,
    print_changed,
    print_lesson,
    print_lessons,
    print_matches,
    print_pruning,
)

_CHOICES = "[a]pprove, [e]dit, [p]in, [d]rop, [s]kip or [q]uit? "


def configure_memory(parser: argparse.ArgumentParser) -> None:
    actions = Actions(parser)
    _configure_adding(actions)
    _configure_browsing(actions)
    _configure_curating(actions)
    learning.configure_learning(actions)
    promotion.configure_mapping(actions)
    promotion.configure_promoting(actions)
    promotion.configure_undoing(actions)


def run_memory(options: argparse.Namespace) -> int | None:
    """Keep lessons and notes for a project, and put them where the agent sees them.

    examples:
      recallctl memory add "Deploys need the VPN; staging does not."
      recallctl memory list
      recallctl memory review
      recallctl memory ACTION --help
    """
    code: int | None = options.act(options)
    return code


def _configure_adding(actions: Actions) -> None:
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
    note = Client().add_note(
        flags.well_formed(" ".join(options.text)),
        source=options.source,
        query=options.query and flags.well_formed(options.query),
        project_dir=flags.project_dir(options.project_dir),
        session_id=flags.session_id(),
    )
    if options.json:
        terminal.print_json(note)
        return
    print(styled(f"Saved {note.id} for {note.project_path}."))
    if note.status == "pending":
        print("It may come from a page, a tool or another agent, so it waits for `memory review`.")
    if not options.text:
        print(styled(f"    {note.text}"))
    print_changed("Invalidated", note.replaced)
    print_changed("Evicted", note.evicted)


def _distil(options: argparse.Namespace) -> None:
    """Distil lessons now, without waiting for sessions to end.

    examples:
      recallctl memory distil --all
    """
    done = Client().distil(project_dir=chosen_project(options))
    if options.json:
        terminal.print_json(done)
    else:
        lessons = f"{plural(done.approved, 'lesson')} approved, {done.pending:,} to review"
        print(f"Read {plural(done.sessions, 'session')}: {lessons}.")
    if not done.sessions:
        _suggest_all(options)


def _configure_browsing(actions: Actions) -> None:
    add = actions.add("list", _list)
    add("--status", choices=["approved", "pending", "invalidated"], help="only those")
    add("--limit", type=flags.count, metavar="N", help="the newest N")
    add_project(add, or_all=True)

    actions.add("show", _show)("id", metavar="ID", help="its id, or a unique start of it")

    add = actions.add("search", _search)
    add("text", nargs="+", metavar="TEXT", help="words, or a file's path")
    flags.add_limit(add, 10)
    add_project(add)


def _list(options: argparse.Namespace) -> None:
    """List the project's lessons and notes, newest first.

    examples:
      recallctl memory list --status invalidated
    """
    project = chosen_project(options)
    reply = Client().lessons(project_dir=project, status=options.status, limit=options.limit)
    (terminal.print_json if options.json else print_lessons)(reply)
    if not reply.count:
        _suggest_all(options)


def _show(options: argparse.Namespace) -> None:
    """Show a lesson with what its sources said.

    examples:
      recallctl memory show l3f9a
    """
    lesson = Client().lesson(flags.well_formed(options.id))
    if options.json:
        terminal.print_json(lesson)
    else:
        print_lesson(lesson, with_sources=True)


def _search(options: argparse.Namespace) -> None:
    """Rank the project's lessons, notes and modules.

    examples:
      recallctl memory search retries src/jobs/runner.py
    """
    reply = Client().search_memory(
        flags.well_formed(" ".join(options.text)),
        project_dir=flags.project_dir(options.project_dir),
        limit=options.limit,
    )
    (terminal.print_json if options.json else print_matches)(reply)


def _configure_curating(actions: Actions) -> None:
    add_project(actions.add("review", _review), or_all=True)

    for act in (_approve, _drop, _pin, _unpin, _invalidate):
        add = actions.add(act.__name__.lstrip("_"), act)
        add("ids", nargs="+", metavar="ID", help="a lesson's id, or a unique start of it")

    add = actions.add("edit", _edit)
    add("id", metavar="ID", help="its id, or a unique start of it")
    add("text", nargs="+", metavar="TEXT", help="its new wording")

    add = actions.add("prune", _prune)
    add("--keep", type=int, metavar="N", help="how many entries may stay (default: the cap, 500)")
    add("--yes", action="store_true", help="remove those beyond it")
    add_project(add)


def _review(options: argparse.Namespace) -> None:
    """Go through the lessons that wait for approval.

    On a terminal it asks about each. Otherwise it lists them, for `approve`, `edit` and `drop`.

    examples:
      recallctl memory review
      recallctl memory review --json | jq -r '.results[].id' | xargs recallctl memory approve
    """
    reply = Client().lessons(project_dir=chosen_project(options), status="pending")
    reply.results.sort(key=lambda lesson: -lesson.confidence)
    if options.json:
        terminal.print_json(reply)
        return
    asks = terminal.is_interactive() and sys.stdin.isatty()
    for number, lesson in enumerate(reply.results, 1):
        print_lesson(lesson, with_sources=True)
        if asks and not _ask(lesson.id, f"{number} of {reply.count}: "):
            return
    if not reply.count:
        print(styled("No lesson waits for review.", "dim"))
    elif not asks:
        print(styled("Settle them with `recallctl memory approve|edit|drop ID`.", "dim"))
    print_backlog(reply)


def _ask(id: str, progress: str) -> bool:
    """Return whether to go on."""
    try:
        while (key := input(progress + _CHOICES).strip().lower()[:1] or "s") not in "aepdsq":
            pass
        if key == "e" and (text := input("New wording (nothing skips): ").strip()):
            Client().edit_lesson(id, flags.well_formed(text))
    except EOFError:
        key = "q"
    if key == "a":
        Client().approve_lessons(id)
    elif key == "p":
        Client().pin_lessons(id)
    elif key == "d":
        Client().drop_lessons(id)
    print()
    return key != "q"


def _approve(options: argparse.Namespace) -> None:
    """Let lessons be recalled, even if they were invalidated.

    examples:
      recallctl memory approve l3f9a l07c2
    """
    _change(options, Client().approve_lessons, "Approved")


def _drop(options: argparse.Namespace) -> None:
    """Remove lessons or notes, so that they are not distilled again.

    examples:
      recallctl memory drop l3f9a
    """
    _change(options, Client().drop_lessons, "Dropped")


def _pin(options: argparse.Namespace) -> None:
    """Keep lessons from ageing and from being pruned.

    examples:
      recallctl memory pin l3f9a
    """
    _change(options, Client().pin_lessons, "Pinned")


def _unpin(options: argparse.Namespace) -> None:
    """Let pinned lessons age again.

    examples:
      recallctl memory unpin l3f9a
    """
    _change(options, partial(Client().pin_lessons, pinned=False), "Unpinned")


def _invalidate(options: argparse.Namespace) -> None:
    """Mark lessons as no longer true, and keep them as history.

    examples:
      recallctl memory invalidate l3f9a
    """
    _change(options, Client().invalidate_lessons, "Invalidated")


def _change(options: argparse.Namespace, change: Callable[..., LessonList], verb: str) -> None:
    reply = change(*map(flags.well_formed, options.ids))
    if options.json:
        terminal.print_json(reply)
    else:
        print_changed(verb, reply.results)


def _edit(options: argparse.Namespace) -> None:
    """Reword a lesson, which also approves it.

    examples:
      recallctl memory edit l3f9a "Retries live in the job runner, not the HTTP client."
    """
    id, text = flags.well_formed(options.id), flags.well_formed(" ".join(options.text))
    lesson = Client().edit_lesson(id, text)
    if options.json:
        terminal.print_json(lesson)
    else:
        print_changed("Saved", [lesson])


def _prune(options: argparse.Namespace) -> None:
    """Name the lessons that will go first, or remove them now.

    examples:
      recallctl memory prune
      recallctl memory prune --keep 200 --yes
    """
    project = flags.project_dir(options.project_dir)
    reply = Client().prune_lessons(project_dir=project, keep=options.keep, confirm=options.yes)
    (terminal.print_json if options.json else print_pruning)(reply)


def _suggest_all(options: argparse.Namespace) -> None:
    """Follows an empty answer, which may only mean the wrong folder."""
    if not (options.all or options.json):
        print(styled(f"That is for {chosen_project(options)}; --all takes every project.", "dim"))
