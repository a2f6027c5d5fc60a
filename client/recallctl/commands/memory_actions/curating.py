"""Deciding which lessons stay."""

from __future__ import annotations

import argparse
import sys

from recallctl import flags, terminal, wire
from recallctl.actions import Actions
from recallctl.commands.memory_actions import add_project, chosen_project
from recallctl.terminal import styled
from recallctl.views.memory import print_backlog, print_changed, print_lesson, print_pruning

_CHOICES = "[a]pprove, [e]dit, [p]in, [d]rop, [s]kip or [q]uit? "


def configure(actions: Actions) -> None:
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
    reply = wire.get("/v1/memory", project_dir=chosen_project(options), status="pending")
    reply["results"].sort(key=lambda lesson: -lesson["confidence"])
    if options.json:
        terminal.print_json(reply)
        return
    asks = terminal.is_interactive() and sys.stdin.isatty()
    for number, lesson in enumerate(reply["results"], 1):
        print_lesson(lesson, with_sources=True)
        if asks and not _ask(lesson["id"], f"{number} of {reply['count']}: "):
            return
    if not reply["count"]:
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
            wire.post("/v1/memory/edit", id=id, text=flags.well_formed(text))
    except EOFError:
        key = "q"
    if route := {"a": "approve", "p": "pin", "d": "drop"}.get(key):
        wire.post(f"/v1/memory/{route}", ids=[id])
    print()
    return key != "q"


def _approve(options: argparse.Namespace) -> None:
    """Let lessons be recalled, also ones that were invalidated.

    examples:
      recallctl memory approve l3f9a l07c2
    """
    _change(options, "approve", "Approved")


def _drop(options: argparse.Namespace) -> None:
    """Remove lessons or notes. They are not distilled again.

    examples:
      recallctl memory drop l3f9a
    """
    _change(options, "drop", "Dropped")


def _pin(options: argparse.Namespace) -> None:
    """Keep lessons, whatever the cap.

    examples:
      recallctl memory pin l3f9a
    """
    _change(options, "pin", "Pinned")


def _unpin(options: argparse.Namespace) -> None:
    """Let pinned lessons age again.

    examples:
      recallctl memory unpin l3f9a
    """
    _change(options, "pin", "Unpinned", pinned=False)


def _invalidate(options: argparse.Namespace) -> None:
    """Mark lessons as no longer true, and keep them as history.

    examples:
      recallctl memory invalidate l3f9a
    """
    _change(options, "invalidate", "Invalidated")


def _change(options: argparse.Namespace, route: str, verb: str, **more: object) -> None:
    reply = wire.post(f"/v1/memory/{route}", ids=[*map(flags.well_formed, options.ids)], **more)
    if options.json:
        terminal.print_json(reply)
    else:
        print_changed(verb, reply["results"])


def _edit(options: argparse.Namespace) -> None:
    """Reword a lesson, which also approves it.

    examples:
      recallctl memory edit l3f9a "Retries live in the job runner, not the HTTP client."
    """
    id, text = flags.well_formed(options.id), flags.well_formed(" ".join(options.text))
    lesson = wire.post("/v1/memory/edit", id=id, text=text)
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
    reply = wire.post(
        "/v1/memory/prune", project_dir=project, keep=options.keep, confirm=options.yes
    )
    (terminal.print_json if options.json else print_pruning)(reply)
