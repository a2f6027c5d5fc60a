"""Each module here adds actions to `recallctl memory`, by its presence: `configure(actions)`."""

import argparse

from recallctl import flags
from recallctl.actions import Add
from recallctl.terminal import styled


def add_project(add: Add, or_all: bool = False) -> None:
    add("--project-dir", metavar="DIR", help="the project meant (default: the current folder)")
    if or_all:
        add("--all", action="store_true", help="in every project")


def chosen_project(options: argparse.Namespace) -> str | None:
    """For an action that takes `--all`."""
    return None if options.all else flags.project_dir(options.project_dir)


def suggest_all(options: argparse.Namespace) -> None:
    """Follows an empty answer, which may only mean the wrong folder."""
    if not (options.all or options.json):
        print(styled(f"That is for {chosen_project(options)}; --all takes every project.", "dim"))
