"""The turns that changed a file."""

import os
import posixpath
from collections import defaultdict
from pathlib import Path

from recallctl.protocol.text import some
from recalld import git
from recalld.archive.repositories import find_repository
from recalld.history.actions import Edit, edits_naming
from recalld.history.locations import Location, Standpoint
from recalld.history.turns import cite, history_start
from recalld.paths import absolute, is_windows
from recalld.why.attribution import add_commits
from recalld.why.inquiry import Finding, Findings, Inquiry
from recalld.why.shell_writes import shell_notes

_CHOICES_NAMED = 5


def why_file(inquiry: Inquiry, typed: str) -> Findings:
    findings = find_changes(inquiry, typed)
    add_commits(inquiry, findings.found[: inquiry.limit], typed)
    meant = {findings.target} if findings.found else {m.path for m in _meanings(inquiry, typed)}
    findings.notes += shell_notes(inquiry, findings, meant)
    _add_former_names(inquiry, findings, typed)
    return findings


def _add_former_names(inquiry: Inquiry, findings: Findings, typed: str) -> None:
    place = inquiry.in_checkout(typed)
    if not place or Path(*place).is_dir():
        return
    since = history_start(inquiry.db)
    for name, renamed in git.former_names(*place, since):
        path, known = str(place[0] / name), {finding.cited.id for finding in findings.found}
        earlier = [
            finding
            for finding in find_changes(inquiry, path).found
            # Later on the name may be another file's. Git keeps whole seconds.
            if finding.edits[0].time < renamed + 1000 and finding.cited.id not in known
        ]
        add_commits(inquiry, earlier[: inquiry.limit], path)
        findings.found += earlier
        findings.notes += [f"Before a rename it was {name}."] if earlier else []
    findings.found.sort(key=lambda f: (f.cited.started, f.cited.turn_id), reverse=True)


def find_changes(inquiry: Inquiry, typed: str) -> Findings:
    """`typed` may also be a folder, or just the end of a path."""
    meanings = _meanings(inquiry, typed)
    named = edits_naming(inquiry.db, posixpath.basename(meanings[0].path), inquiry.locator)
    projects = _projects(inquiry)
    # An edit belongs to the project of its file, wherever its session began.
    edits = [edit for edit in named if _is_among(edit.location, projects, meanings)]
    for meaning in meanings:
        if matching := [edit for edit in edits if _lies_at(edit.location, meaning.path)]:
            return Findings("file", meaning.path or ".", changes(inquiry, matching))

    findings = Findings("file", meanings[0].path)
    if not inquiry.on_disk(typed):
        ending = "/" + posixpath.normpath(typed.replace("\\", "/"))
        matching = [edit for edit in edits if edit.location.path.endswith(ending)]
        paths = sorted({edit.location.path for edit in matching})
        if len(paths) == 1:
            return Findings("file", paths[0], changes(inquiry, matching))
        if paths:
            listed = some(paths, _CHOICES_NAMED)
            findings.notes.append(f"Several files have that name: {listed}. Say which.")
    return findings


def changes(inquiry: Inquiry, edits: list[Edit]) -> list[Finding]:
    """Group edits by turn, newest first."""
    by_turn: dict[int, list[Edit]] = defaultdict(list)
    for edit in edits:
        by_turn[edit.turn].append(edit)
    citations = cite(inquiry.db, by_turn, inquiry.scope.in_any_project())
    found = [Finding(cited, "changed", by_turn[turn]) for turn, cited in citations.items()]
    return sorted(found, key=lambda f: (f.cited.started, f.cited.turn_id), reverse=True)


def _meanings(inquiry: Inquiry, typed: str) -> list[Location]:
    """A relative path is read from the current folder first, then from the project's top."""
    folder, is_full = inquiry.folder or "", typed.startswith("/") or is_windows(typed)
    if not is_full and "\\" in typed and not inquiry.on_disk(typed):
        typed = typed.replace("\\", "/")
    meanings = []
    if folder or is_full:
        here = inquiry.locator.locate_folder(absolute(typed, folder), Standpoint(folder))
        meanings.append(here)
    is_here = folder and meanings[0].project and os.path.exists(os.path.join(folder, typed))
    if not is_full and not is_here:
        meanings.append(Location("", posixpath.normpath(typed)))
    return meanings


def _projects(inquiry: Inquiry) -> set[str] | None:
    projects = inquiry.scope.projects(inquiry.db)
    if projects is not None and inquiry.folder:
        projects.add(find_repository(inquiry.folder).root)
    return projects


def _is_among(location: Location, projects: set[str] | None, meanings: list[Location]) -> bool:
    return projects is None or location.project in projects or location == meanings[0]


def _lies_at(location: Location, path: str) -> bool:
    inside = location.path
    if is_windows(location.project or inside):
        inside, path = inside.lower(), path.lower()
    if not path:
        return bool(location.project)
    return inside == path or inside.startswith(f"{path}/")
