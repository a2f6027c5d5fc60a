"""Carries out a plan."""

from contextlib import suppress
from pathlib import Path

from recallctl import launcher
from recallctl.errors import RecallError
from recallctl.progress import wait_for_index
from recallctl.protocol.paths import Home
from recallctl.service.base import Manager, ManagerFailed
from recallctl.setup import edits, retention
from recallctl.setup.claude_files import documents
from recallctl.setup.plan import SERVICE, Plan


def install(home: Home, plan: Plan) -> list[Path]:
    """Write the files and start the daemon. Return the backups made."""
    home.create()
    if plan.changes(retention.PIECE):
        retention.record_present_value(home)
    backups = _write(plan)
    if plan.manager:
        _start_service(home, plan, plan.manager)
    launcher.ensure_running(home)
    return backups


def remove(home: Home, plan: Plan) -> list[Path]:
    """Stop the daemon and write the files. Return the backups made."""
    if not plan.edits:
        return []
    if plan.changes(retention.PIECE):
        _archive_before_the_purge(plan)
    if plan.manager:
        try:
            plan.manager.disable()
        except ManagerFailed as error:
            plan.notes.append(f"The service's file is removed, but {error}")
    launcher.stop(home)
    backups = _write(plan)
    if plan.changes(retention.PIECE):
        retention.drop_record(home)
    return backups


def _start_service(home: Home, plan: Plan, manager: Manager) -> None:
    if not plan.changes(SERVICE) and manager.is_enabled() and manager.is_running():
        return
    launcher.stop(home)  # or setup would report on a daemon that the service is about to replace
    try:
        manager.enable()
    except ManagerFailed as error:
        plan.notes.append(f"The service did not start, so the daemon starts on demand: {error}")
        plan.manager = None


def _archive_before_the_purge(plan: Plan) -> None:
    """A shorter period lets Claude Code delete transcripts, so they must be safe first."""
    try:
        problems = wait_for_index().problems
    except RecallError as error:
        problems = [str(error)]
    if problems:
        plan.drop(retention.PIECE)
        plan.notes.append(f"{retention.KEY} stays, as the archive may be behind: {problems[0]}")


def _write(plan: Plan) -> list[Path]:
    backups: list[Path] = []
    seen: set[Path] = set()
    shipped = [document.text for document in documents()]
    for edit in plan.edits:
        before, after = edit.contents()
        is_ours = before in shipped or edit.piece.endswith("plugin")
        if before and not is_ours and edit.path not in seen:
            backups.append(edits.back_up(edit.path, before))
        seen.add(edit.path)
        if after is not None:
            edits.write(edit.path, after)
            continue
        edit.path.unlink(missing_ok=True)
        if edit.piece.endswith("skill"):
            with suppress(OSError):  # it holds something else too
                edit.path.parent.rmdir()
    return backups
