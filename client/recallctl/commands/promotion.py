"""The actions of `recallctl memory` that concern the user's files."""

import argparse
import os
import sys
from collections.abc import Callable

from recallctl import flags, terminal
from recallctl.actions import Actions, add_project, chosen_project, require_yes
from recallctl.client import Client
from recallctl.progress import working
from recallctl.types.map import MapBuild
from recallctl.types.writing import Proposal
from recallctl.views.promotion import (
    print_build,
    print_diffs,
    print_modules,
    print_promotions,
    print_suggestions,
    print_versions,
)


def configure_mapping(actions: Actions) -> None:
    add_project(actions.add("build", _build))

    add = actions.add("map", _map)
    add("path", nargs="?", default="", metavar="PATH", help="only this file or folder")
    flags.add_limit(add, 20)
    add_project(add)

    add = actions.add("rules", _rules)
    add(
        "--to",
        metavar="FILE",
        help="where the index goes (default: the file that Claude Code loads)",
    )
    add(
        "--top", type=int, metavar="N", help="modules that get a rule without lessons (default: 20)"
    )
    add("--remove", action="store_true", help="take the index and the rules out again")
    _add_answers(add)
    add_project(add)


def _build(options: argparse.Namespace) -> None:
    """Map the project's modules, with their summaries, imports and importance.

    It writes nothing into the project.

    examples:
      recallctl memory build
    """
    (terminal.print_json if options.json else print_build)(_built(options))


def _map(options: argparse.Namespace) -> None:
    """List the project's modules with their lessons, the most important first.

    examples:
      recallctl memory map
      recallctl memory map src/jobs/runner.py
    """
    is_here = not options.project_dir and os.path.exists(options.path)
    reply = Client().modules(
        project_dir=flags.project_dir(options.project_dir),
        path=flags.well_formed(os.path.realpath(options.path) if is_here else options.path),
        limit=options.limit,
    )
    (terminal.print_json if options.json else print_modules)(reply)


def _rules(options: argparse.Namespace) -> None:
    """Build the map, and write it as a short index and as rules that load with their modules.

    examples:
      recallctl memory rules
      recallctl memory rules --to AGENTS.md --top 0
    """
    if not options.remove:
        _built(options)
    _show_and_write(
        options,
        Client().write_rules,
        project_dir=flags.project_dir(options.project_dir),
        to=options.to and flags.project_dir(options.to),
        top=options.top,
        remove=options.remove,
    )


def _built(options: argparse.Namespace) -> MapBuild:
    with working("Mapping"):
        return Client().build_map(flags.project_dir(options.project_dir))


def configure_promoting(actions: Actions) -> None:
    add = actions.add("suggest", _suggest)
    flags.add_limit(add, 10)
    add_project(add)

    add = actions.add("promote", _promote)
    add("id", metavar="ID", help="a lesson, a note or a turn; a unique start will do")
    add("--to", required=True, metavar="FILE", help="CLAUDE.md, AGENTS.md or .claude/rules/NAME.md")
    add("--paths", action="append", metavar="GLOB", help="load a new rule only with such files")
    add("--text", metavar="TEXT", help="write it in these words")
    _add_answers(add)

    add = actions.add("demote", _demote)
    add("id", metavar="ID", help="the id that ends the line, or a unique start of it")
    add("--from", dest="file", metavar="FILE", help="default: wherever recall wrote it")
    _add_answers(add)

    add_project(actions.add("promoted", _promoted), or_all=True)


def _suggest(options: argparse.Namespace) -> None:
    """List what different sessions keep recalling, and where it would belong.

    examples:
      recallctl memory suggest
    """
    project = flags.project_dir(options.project_dir)
    reply = Client().suggestions(project, limit=options.limit)
    (terminal.print_json if options.json else print_suggestions)(reply)


def _promote(options: argparse.Namespace) -> None:
    """Write a lesson, a note or a turn into recall's block in a file that the agent reads.

    examples:
      recallctl memory promote l3f9a --to CLAUDE.md
      recallctl memory promote 5d1f0a2e:9b7c44d0 --to AGENTS.md --text "Retry in the job runner."
      recallctl memory promote l3f9a --to .claude/rules/jobs.md --paths 'src/jobs/**'
    """
    _show_and_write(
        options,
        Client().promote,
        id=flags.well_formed(options.id),
        to=flags.project_dir(options.to),
        paths=[flags.well_formed(glob) for glob in options.paths or ()],
        text=options.text and flags.well_formed(options.text),
    )


def _demote(options: argparse.Namespace) -> None:
    """Take a promoted line out of its file, and keep the lesson.

    examples:
      recallctl memory demote l3f9a
    """
    file = options.file and flags.project_dir(options.file)
    _show_and_write(options, Client().demote, id=flags.well_formed(options.id), file=file)


def _promoted(options: argparse.Namespace) -> None:
    """List what recall has written to files, and flag what was reversed since.

    examples:
      recallctl memory promoted --all
    """
    reply = Client().promotions(project_dir=chosen_project(options))
    (terminal.print_json if options.json else print_promotions)(reply)


def configure_undoing(actions: Actions) -> None:
    for act in (_history, _diff, _restore):
        add = actions.add(act.__name__.lstrip("_"), act)
        add("file", nargs="?", metavar="FILE", help="default: the project's memory")
        if act is not _history:
            help = "a number from `history` (default: the one before the present)"
            add("version", nargs="?", type=flags.count, metavar="VERSION", help=help)
        if act is _restore:
            _add_answers(add)
        add_project(add)


def _history(options: argparse.Namespace) -> None:
    """List the last twelve versions of the memory, or of recall's lines in a file.

    examples:
      recallctl memory history
      recallctl memory history CLAUDE.md
    """
    reply = Client().versions(**_subject(options))
    (terminal.print_json if options.json else print_versions)(reply)


def _diff(options: argparse.Namespace) -> None:
    """Show what restoring a version would change.

    examples:
      recallctl memory diff CLAUDE.md 3
    """
    options.dry_run = True
    _restore(options)


def _restore(options: argparse.Namespace) -> None:
    """Bring back a version of the memory, or of recall's lines in a file.

    Running it again without a version undoes that.

    examples:
      recallctl memory restore CLAUDE.md
      recallctl memory restore 17
    """
    if options.version is None and (options.file or "").isdecimal():
        options.file, options.version = None, int(options.file)
    _show_and_write(options, Client().restore_version, version=options.version, **_subject(options))


def _subject(options: argparse.Namespace) -> dict[str, str]:
    if options.file is not None:
        return {"file": flags.project_dir(options.file)}
    return {"project_dir": flags.project_dir(options.project_dir)}


def _add_answers(add: Callable[..., argparse.Action]) -> None:
    add("--yes", action="store_true", help="show the diff, but do not ask")
    add("--dry-run", action="store_true", help="only show the diff")


def _show_and_write(
    options: argparse.Namespace, propose: Callable[..., Proposal], **asked: object
) -> None:
    proposal = propose(**asked)
    will_write = proposal.files and not options.dry_run
    if not options.json or (will_write and not options.yes):
        print_diffs(proposal, sys.stderr if options.json else sys.stdout)
    if will_write:
        if not options.yes:
            require_yes("Write this?", "nothing was written")
        proposal = propose(confirm=proposal.token, **asked)
    if options.json:
        terminal.print_json(proposal)
    elif will_write:
        print("Written.")
