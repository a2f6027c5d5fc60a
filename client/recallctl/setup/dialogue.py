"""The course of `setup`: plan, show, ask, apply, report."""

import argparse
import sys
from typing import Any

from recallctl.errors import RecallError
from recallctl.progress import wait_for_index
from recallctl.protocol.agents import AGENTS
from recallctl.protocol.paths import Home
from recallctl.protocol.text import plural
from recallctl.setup import apply, other_agents, retention
from recallctl.setup.claude_files import settings_file
from recallctl.setup.edits import Edit, read_json
from recallctl.setup.plan import Plan, installation, removal
from recallctl.terminal import print_json, styled

Report = dict[str, Any]

_TITLES = {"mcp": "MCP server"} | {
    a: f"MCP server for {AGENTS[a].title}" for a in other_agents.FILES
}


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
    report = {
        "dryRun": options.dry_run,
        "changes": [described[edit.piece] for edit in plan.edits],
        "backups": [str(backup) for backup in backups],
        "service": plan.manager.name if plan.manager else None,
        "notes": plan.notes,
        "status": status,
    }
    (print_json if options.json else _print_outcome)(report)


def _show_and_ask(plan: Plan, described: dict[str, Report], options: argparse.Namespace) -> None:
    must_ask = not (options.yes or options.dry_run)
    extras = [] if options.remove else [piece for piece in described if piece in other_agents.FILES]
    required = [c for piece, c in described.items() if piece not in (retention.PIECE, *extras)]
    for change in required:
        _print_change(change)
    if required and must_ask and not _agrees("Make these changes?"):
        raise RecallError("nothing was changed")
    for agent in extras:
        _print_change(described[agent])
        if must_ask and not _agrees(
            f"Let {AGENTS[agent].title} search your history?", is_optional=True
        ):
            plan.drop(agent)
    if offered := described.get(retention.PIECE):
        _print_change(offered)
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


def _described(edits: list[Edit]) -> dict[str, Report]:
    described = {}
    for number, edit in enumerate(edits):
        before, after = edit.contents()
        is_new = before is None and all(edit.path != earlier.path for earlier in edits[:number])
        described[edit.piece] = {
            "piece": edit.piece,
            "path": str(edit.path),
            "action": "create" if is_new else "delete" if after is None else "change",
            "diff": edit.compare(before or "", after or ""),
        }
    return described


def _print_change(change: Report) -> None:
    title = _TITLES.get(change["piece"]) or change["piece"].capitalize()
    print(styled(f"{title}:", "bold"), change["action"], styled(change["path"]))
    for line in change["diff"]:
        print(" ", styled(line, "green" if line[0] == "+" else "red"))
    print()


def _print_outcome(report: Report) -> None:
    for backup in report["backups"]:
        print(styled(f"Backup: {backup}", "dim"))
    for note in report["notes"]:
        print(styled(note, "yellow"))
    if not report["changes"]:
        print("Nothing to change.")
    elif report["dryRun"]:
        print("This was a dry run: nothing was changed.")
    elif not report["status"]:
        print("recall is removed from your agents, and the daemon is stopped.")
    if status := report["status"]:
        for problem in status.problems:
            print(styled(f"Problem: {problem}", "red"))
        how = f"as a {report['service']} service" if report["service"] else "on demand"
        sessions, projects = plural(status.sessions, "session"), plural(status.projects, "project")
        print(f"The daemon runs {how}, and has indexed {sessions} in {projects}.")
        print(
            'Start a new Claude Code session, or try: recallctl query "what did we decide about…"'
        )
