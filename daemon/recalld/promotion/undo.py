"""History, diff and restore: of recall's lines in a file, or with no file of a project's memory."""

from difflib import unified_diff
from pathlib import Path

from recallctl.types.writing import FileChange, Proposal, Version, VersionList
from recalld.errors import Conflict, NotFound
from recalld.history.projects import Project
from recalld.index.text import Cleaner
from recalld.lessons import versions as memory
from recalld.promotion.changes import becoming, own_lines, plan, propose, token_of
from recalld.promotion.versions import find_version, versions
from recalld.state.database import State
from recalld.times import format_time


def file_history(state: State, path: Path) -> VersionList:
    with state.read() as db:
        found = [Version(v.number, format_time(v.time), v.change) for v in versions(db, path)]
    return VersionList(str(path), len(found), found)


def restore_file(
    state: State, clean: Cleaner, path: Path, number: int | None, confirm: str | None
) -> Proposal:
    """Only recall's lines go back. The user's stay as they are now."""
    with state.read() as db:
        version = find_version(db, path, number, own_lines(path))
        change = plan(db, path, becoming(version.lines), header=version.header or "")
    return propose(state, clean, [change], f"restore {version.number}", confirm)


def memory_history(state: State, project: Project) -> VersionList:
    with state.read() as db:
        kept = memory.list_versions(db, project.paths)
    found = [Version(v.id, format_time(v.time), f"before {v.change}") for v in kept]
    return VersionList(None, len(found), found)


def restore_memory(
    state: State, clean: Cleaner, project: Project, number: int | None, confirm: str | None
) -> Proposal:
    with state.write() if confirm else state.read() as db:
        kept = [v.id for v in memory.list_versions(db, project.paths) if number in (None, v.id)]
        if not kept:
            raise NotFound(
                f"no version{f' {number}' if number else ''} of the memory of {project.path} "
                "is kept; `recallctl memory history` lists those that are"
            )
        then, present = memory.version_texts(db, clean, kept[0])
        sides = present.splitlines(True), then.splitlines(True)
        diff = "".join(unified_diff(*sides, "memory", f"version {kept[0]}", n=0))
        token = token_of((then, present))
        if confirm not in (None, token):
            raise Conflict("the memory changed since the diff was shown; run the command again")
        if is_written := bool(confirm and diff):
            memory.restore_version(db, kept[0])
    return Proposal(is_written, token, [FileChange("memory", "change", diff)] if diff else [], [])
