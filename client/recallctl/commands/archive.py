"""Commands that look after the archive: `capture`, `restore`, `import`, `check` and `reindex`."""

import argparse

from recallctl import flags, terminal
from recallctl.client import Client
from recallctl.errors import RecallError, UsageError
from recallctl.progress import wait_for_index, working
from recallctl.protocol.agents import AGENTS
from recallctl.protocol.paths import full_path
from recallctl.protocol.text import local_time, plural, size
from recallctl.terminal import styled
from recallctl.views.status import report_status


def configure_capture(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "switch", nargs="?", choices=["on", "off"], help="leave it out to see whether capture is on"
    )
    parser.add_argument("--project-dir", metavar="DIR", help="only the project that DIR lies in")
    flags.add_json(parser)


def run_capture(options: argparse.Namespace) -> None:
    """Pause or resume archiving, everywhere or for one project.

    If a session is written to while capture is off, no more of it is ever stored, even once capture
    is on again. What is already stored stays; `recallctl forget` removes it.

    examples:
      recallctl capture off
      recallctl capture on --project-dir ~/clients/acme
    """
    if options.project_dir is not None and not options.switch:
        raise UsageError("--project-dir needs `on` or `off`")
    if options.switch:
        project = None if options.project_dir is None else flags.named_folder(options.project_dir)
        with working("Catching up first"):
            state = Client().capture(options.switch == "on", project_dir=project)
    else:
        state = Client().capture()
    if options.json:
        terminal.print_json(state)
        return
    lasting = [gap for gap in state.gaps if gap.until is None]
    if state.on:
        print("Capture is on, except as follows." if lasting else "Capture is on.")
    for gap in lasting:
        where = f"for {gap.project_path}" if gap.project_path else "everywhere"
        print(styled(f"Capture is off {where}, since {local_time(gap.since)}.", "yellow"))
    if state.problem:
        print(styled(state.problem, "red"))
    if state.exclude:
        print(styled(f"Excluded in config.toml: {', '.join(state.exclude)}"))
    if options.switch == "off":
        print("A session that is written to from now on stays frozen at what is stored of it.")
    elif state.frozen:
        print(f"Frozen: {plural(state.frozen, 'session')} written to while it was off.")


def configure_restore(parser: argparse.ArgumentParser) -> None:
    which = parser.add_mutually_exclusive_group(required=True).add_argument
    which("session", nargs="?", metavar="SESSION", help="its id, or a unique start of it")
    which("--all", action="store_true", help="every file in the archive")
    parser.add_argument("--to", metavar="DIR", help="write under DIR instead of the agent's folder")
    parser.add_argument("--machine", metavar="NAME", help="only that machine's copy")
    parser.add_argument(
        "--generation", type=flags.count, metavar="N", help="an earlier version of the file"
    )
    parser.add_argument(
        "--project-dir", metavar="DIR", help="your clone, for another machine's session"
    )
    flags.add_json(parser)


def run_restore(options: argparse.Namespace) -> None:
    """Put a session's files back, so that its agent can resume it.

    Files get the current time, so the next purge spares them. A file that differs from the
    archive is never overwritten: it is reported, and the exit code is 1. Another machine's
    session goes to your clone of its repository.

    examples:
      recallctl restore 5d1f0a2e
      recallctl restore --all --to ~/claude-recovered
    """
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
        reply = Client().restore(**asked)
    failures = [f for f in reply.files if f.outcome not in ("restored", "unchanged")]
    if options.json:
        terminal.print_json(reply)
    else:
        for file in reply.files:
            if file.note or not options.all:
                note = f": {file.note}" if file.note else ""
                print(styled(f"{file.outcome:9} {file.path}{note}"))
        print(f"Restored {plural(reply.restored, 'file')}; {reply.unchanged:,} already there.")
        if reply.resume and not (failures or to):
            print("Resume it with:", styled(reply.resume, "bold"))
    if failures:
        first = f"{failures[0].path}: {failures[0].note}"
        raise RecallError(f"{plural(len(failures), 'file')} not restored whole; {first}")


def configure_import(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", help="a folder, a file, a tar or a zip")
    flags.add_json(parser)


def run_import(options: argparse.Namespace) -> None:
    """Add the transcripts from an old laptop or a backup to the archive.

    Each file's content tells which agent wrote it. Nothing is added twice, and what you excluded
    or forgot stays out. The files at PATH and your agents' own folders are not changed.

    examples:
      recallctl import ~/backup
    """
    if not options.path:
        raise UsageError("PATH is empty")
    with working("Importing"):
        reply = Client().import_history(options.path)
    wait_for_index()
    if options.json:
        terminal.print_json(reply)
    else:
        agents = ", ".join(f"{n:,} of {AGENTS[agent].title}" for agent, n in reply.agents.items())
        print(f"Imported {plural(reply.added, 'session')}{f': {agents}' if agents else ''}.")
        if reply.known:
            print(f"The archive already held {plural(reply.known, 'session')}.")
        if reply.kept_out:
            print(f"Your rules kept out {plural(reply.kept_out, 'session')}.")
        for problem in reply.problems[1:]:
            print(styled(problem, "red"))
    if reply.problems:
        raise RecallError(reply.problems[0])


def configure_check(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--deep", action="store_true", help="compare every byte with its checksum")
    flags.add_json(parser)


def run_check(options: argparse.Namespace) -> None:
    """Look for damage in the archive and the databases, and mend it from the sources.

    The exit code is 1 if any damage was found, mended or not.

    examples:
      recallctl check
      recallctl check --deep
    """
    with working("Checking"):
        reply = Client().check(deep=options.deep)
    damage = reply.damage
    if options.json:
        terminal.print_json(reply)
    else:
        for found in damage:
            label = styled("mended ", "yellow") if found.mended else styled("damaged", "red")
            print(label, styled(f"{found.path}: {found.problem}"))
        what = "every byte" if options.deep else "the structure"
        verdict = "." if damage else ": no damage."
        print(f"Checked {what} of {plural(reply.files, 'file')} ({size(reply.size)}){verdict}")
    if left := [found.path for found in damage if not found.mended]:
        raise RecallError(
            f"{plural(len(left), 'damaged file')} could not be mended, first {left[0]}; "
            "run `recallctl sync`, or put it or its source back from a backup, and check again"
        )
    if damage:
        raise RecallError(f"mended {plural(len(damage), 'damaged file')}, first {damage[0].path}")


def configure_reindex(parser: argparse.ArgumentParser) -> None:
    flags.add_json(parser)


def run_reindex(options: argparse.Namespace) -> None:
    """Rebuild the index from the archive. Purged sessions stay searchable.

    examples:
      recallctl reindex
    """
    Client().reindex(wait=False)
    report_status(wait_for_index(), options.json)
