"""Carries out a plan."""

import shutil
from pathlib import Path

from recallctl import launcher
from recallctl.errors import RecallError
from recallctl.progress import wait_for_index
from recallctl.protocol.paths import Home
from recallctl.service.base import Manager, ManagerFailed
from recallctl.setup import backups, edits, retention
from recallctl.setup.claude_files import documents
from recallctl.setup.plan import SERVICE, Plan


def install(home: Home, plan: Plan) -> list[Path]:
    """Write the files and start the daemon. Return the backups made."""
    home.create()
    if plan.changes(retention.PIECE):
        retention.record_present_value(home)
    saved = _write(plan)
    if plan.manager:
        _start_service(home, plan, plan.manager)
    launcher.ensure_running(home)
    return saved


def remove(home: Home, plan: Plan) -> list[Path]:
    """Stop the daemon and write the files. Return the backups, which move to the data folder."""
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
    _write(plan)
    if plan.changes(retention.PIECE):
        retention.drop_record(home)
    moved = [backup for path in plan.paths for backup in backups.gather(home, path)]
    if moved:
        plan.notes.insert(0, f"The backups of your settings are now in {backups.folder(home)}.")
    if not home.chosen:  # otherwise it lies in the data folder
        shutil.rmtree(home.run, ignore_errors=True)
    for path in (*plan.paths, Path(home.run)):
        edits.prune_folders(path)
    return moved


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
    saved: list[Path] = []
    seen: set[Path] = set()
    shipped = [document.text for document in documents()]
    for edit in plan.edits:
        before, after = edit.contents()
        is_ours = before in shipped or edit.piece.endswith("plugin")
        if before and not is_ours and edit.path not in seen:
            saved.append(backups.save(edit.path, before))
        seen.add(edit.path)
        if after is None:
            edit.path.unlink(missing_ok=True)
            edits.prune_folders(edit.path)
        else:
            edits.write(edit.path, after)
    return saved
