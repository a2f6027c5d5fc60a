"""The `project` command."""

import argparse

from recallctl import flags, terminal
from recallctl.actions import Actions
from recallctl.client import Client
from recallctl.progress import working
from recallctl.protocol.text import local_time, plural
from recallctl.terminal import styled


def configure_project(parser: argparse.ArgumentParser) -> None:
    actions = Actions(parser, _list)
    actions.add("list", _list)
    add = actions.add("link", _link)
    add("old", metavar="OLD", help="where the project was; it need not exist any more")
    add("new", metavar="NEW", help="where it is now")
    add = actions.add("unlink", _unlink)
    add("old", metavar="OLD", help="the folder that was linked")


def run_project(options: argparse.Namespace) -> None:
    """List your projects, or make one's history follow it to another folder.

    Worktrees, and clones with the same remote, are one project already. Link a folder that you
    have renamed or moved if it has no remote.

    examples:
      recallctl project list
      recallctl project link ~/old/shop ~/shop
      recallctl project unlink ~/old/shop
    """
    options.act(options)


def _list(options: argparse.Namespace) -> None:
    """List the projects that have sessions, the latest first, and the links."""
    found = Client().projects()
    if options.json:
        terminal.print_json(found)
        return
    for project in found.projects:
        counts = plural(project.sessions, "session"), plural(project.turns, "turn")
        facts = [*counts, f"last {local_time(project.last_active)}", project.remote]
        print(styled(project.project_path or "(no project)", "bold"))
        print(styled(f"  {', '.join(filter(None, facts))}", "dim"))
        for path in project.other_paths:
            print(styled(f"  also {path}", "dim"))
    if not found.projects:
        print("No project has a session yet.")
    for link in found.links:
        print(styled(f"Linked: {link.old} -> {link.new}"))


def _link(options: argparse.Namespace) -> None:
    """Make the history of a folder that was renamed or moved follow it.

    The two are then one project for search, lessons, notes, hooks and `forget`, and a rule of
    `exclude` or `capture off` for either covers both. Nothing more is shared with a team.
    If OLD held several projects, each is linked to the folder of the same name in NEW.
    """
    old, new = flags.named_folder(options.old), flags.named_folder(options.new)
    with working("Catching up first"):
        made = Client().link_project(old, new)
    if options.json:
        terminal.print_json(made)
        return
    for link in made.links:
        print(styled(f"The history of {link.old} now belongs to {link.new}."))


def _unlink(options: argparse.Namespace) -> None:
    """Undo a link, so that each folder has only what was said and noted in it."""
    undone = Client().unlink_project(flags.named_folder(options.old))
    if options.json:
        terminal.print_json(undone)
        return
    for link in undone.links:
        print(styled(f"{link.old} is no longer linked to {link.new}."))
