"""The course of `setup`: plan, show, ask, apply, report."""

import argparse
import sys
from collections import defaultdict
from typing import Any

from recallctl.errors import RecallError
from recallctl.progress import wait_for_index
from recallctl.protocol.agents import AGENTS
from recallctl.protocol.paths import Home
from recallctl.protocol.text import plural
from recallctl.setup import apply, retention
from recallctl.setup.claude_files import settings_file
from recallctl.setup.edits import Edit, read_json
from recallctl.setup.plan import Plan, installation, removal
from recallctl.terminal import print_json, styled

Report = dict[str, Any]

_TRUST = "Codex runs a new or changed hook only once you trust it. Type /hooks there to do so."


def set_up(options: argparse.Namespace) -> None:
    home = Home()
    if options.remove:
        plan = removal(home)
    else:
        plan = installation(home, options.prompt_hook, options.semantic)
    if options.keep_retention:
        plan.drop(retention.PIECE)
    described = _described(plan.edits)
    if not options.json:
        _show_and_ask(plan, described, options)

    backups, status = [], None
    if not options.dry_run:
        backups = (apply.remove if options.remove else apply.install)(home, plan)
        status = None if options.remove else wait_for_index()
    if status and retention.days(read_json(settings_file())) is None:
        plan.notes.append(f"recall's hooks will not run. {_about_retention(is_removal=False)}")
    if plan.changes("codex hooks") and not options.remove:
        plan.notes.append(_TRUST)
    report = {
        "dryRun": options.dry_run,
        "changes": [described[edit] for edit in plan.edits],
        "backups": [str(backup) for backup in backups],
        "service": plan.manager.name if plan.manager else None,
        "notes": plan.notes,
        "status": status,
    }
    if options.json:
        print_json(report)
    else:
        _print_outcome(report, plan.is_partial)


def _show_and_ask(plan: Plan, described: dict[Edit, Report], options: argparse.Namespace) -> None:
    must_ask = not (options.yes or options.dry_run)
    # Each other agent is asked for by itself, and so is the retention.
    groups: dict[str, list[Edit]] = defaultdict(list)
    for edit in described:
        agent = "" if options.remove else edit.agent
        groups[edit.piece if edit.piece == retention.PIECE else agent].append(edit)
    required, offered = groups.pop("", []), groups.pop(retention.PIECE, [])
    for edit in required:
        _print_change(edit, described[edit])
    if required and must_ask and not _agrees("Make these changes?"):
        raise RecallError("nothing was changed")
    for agent, edits in groups.items():
        for edit in edits:
            _print_change(edit, described[edit])
        if must_ask and not _agrees(
            f"Let {AGENTS[agent].title} use your history?", is_optional=True
        ):
            plan.drop(agent)
    for edit in offered:
        _print_change(edit, described[edit])
        print(styled(_about_retention(options.remove)), end="\n\n")
        if must_ask and not _agrees(f"Change {retention.KEY}?", is_optional=True):
            plan.drop(retention.PIECE)


def _about_retention(is_removal: bool) -> str:
    days = retention.days(read_json(settings_file()))
    if is_removal:
        return "Claude Code will then delete older transcripts again. The archive keeps its copies."
    if days is None:
        return (
            f"Claude Code ignores all of {settings_file()} "
            f"until {retention.KEY} is a whole number above 0."
        )
    return (
        f"Claude Code deletes transcripts after {plural(days, 'day')}. "
        "While the daemon is down, a longer period is their only protection."
    )


def _agrees(question: str, is_optional: bool = False) -> bool:
    print(f"{question} [y/N] ", end="", flush=True)
    answer = sys.stdin.readline() if sys.stdin else ""
    print()
    if not answer and not is_optional:
        raise RecallError("there was no answer, so nothing was changed; --yes needs none")
    return answer.strip().lower() in ("y", "yes")


def _described(edits: list[Edit]) -> dict[Edit, Report]:
    described = {}
    for number, edit in enumerate(edits):
        before, after = edit.contents()
        is_new = before is None and all(edit.path != earlier.path for earlier in edits[:number])
        described[edit] = {
            "piece": edit.piece,
            "path": str(edit.path),
            "action": "create" if is_new else "delete" if after is None else "change",
            "diff": edit.compare(before or "", after or ""),
        }
    return described


def _print_change(edit: Edit, change: Report) -> None:
    print(styled(f"{edit.title}:", "bold"), change["action"], styled(change["path"]))
    for line in change["diff"]:
        print(" ", styled(line, "green" if line[0] == "+" else "red"))
    print()


def _print_outcome(report: Report, is_partial: bool) -> None:
    for backup in report["backups"] if report["status"] else ():  # a removal names their folder
        print(styled(f"Backup: {backup}", "dim"))
    for note in report["notes"]:
        print(styled(note, "yellow"))
    if not report["changes"]:
        print("Nothing to change.")
    elif report["dryRun"]:
        print("This was a dry run: nothing was changed.")
    elif not report["status"]:
        rest = ", but for what is named above" if is_partial else ""
        print(f"recall is removed from your agents{rest}, and the daemon is stopped.")
    if status := report["status"]:
        for problem in status.problems:
            print(styled(f"Problem: {problem}", "red"))
        how = f"as a {report['service']} service" if report["service"] else "on demand"
        sessions, projects = plural(status.sessions, "session"), plural(status.projects, "project")
        print(f"The daemon runs {how}, and has indexed {sessions} in {projects}.")
        print(
            'Start a new Claude Code session, or try: recallctl query "what did we decide about…"'
        )
