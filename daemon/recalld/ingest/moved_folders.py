"""Follows the folders to which Claude Code's settings move its plans and its memory.

Each project that has some gets a root of recall's own making, in which links to them stand at
their usual places. All else then treats their files as it treats those that were not moved.
"""

import os
import re
import shutil
from collections.abc import Iterable
from contextlib import suppress
from glob import escape, glob
from pathlib import Path

from recalld.archive.durable import make_folder
from recalld.archive.names import session_name
from recalld.archive.store import Archive
from recalld.paths import below
from recalld.transcripts.agents.claude.files import project_folder
from recalld.transcripts.fields import Object, parsed_object, text

_FOLDER = "moved-folders"
_PROJECT = "project"  # the file that names a root's project; empty if all projects share it
_TAKEN = re.compile(r"(?:plans|projects/[^/]+/memory)/[^/]+\.md")


def root_pattern(archive: Archive) -> str:
    return os.path.join(escape(str(archive.folder.with_name(_FOLDER))), "*")


def present_roots(archive: Archive) -> list[Path]:
    """Leave out those whose folders are gone."""
    roots = map(Path, glob(root_pattern(archive)))
    return [root for root in roots if all(map(os.path.isdir, _links_in(root)))]


def is_moved(root: str) -> bool:
    return os.path.basename(os.path.dirname(root)) == _FOLDER


def is_taken(relative: str, path: str) -> bool:
    """Such a folder may hold much else, and a cloned repository may have put links there."""
    return bool(_TAKEN.fullmatch(relative)) and not os.path.islink(path)


def project_of(root: str) -> str:
    with suppress(OSError):
        return os.fsdecode(Path(root, _PROJECT).read_bytes())
    return ""


def link(archive: Archive, claude_root: str, projects: Iterable[str]) -> None:
    """Bring the roots of these projects up to date, and the one that all of them share."""
    if not os.path.isdir(claude_root):
        return
    user = _settings(claude_root, "settings.json")
    wanted = {project: _links(user, project) for project in projects if project.startswith("/")}
    for project, links in {"": _memory(user, "shared"), **wanted}.items():
        root = archive.folder.with_name(_FOLDER) / session_name("", f"{claude_root}\0{project}")
        with suppress(OSError):  # the next rescan tries again
            _make(root, project, links)


def _links(user: Object, project: str) -> dict[str, str]:
    """A repository's own settings may name nothing outside it."""
    local = _settings(project, ".claude/settings.local.json")
    links = _memory(local, project_folder(project))
    if named := text(user | _settings(project, ".claude/settings.json") | local, "plansDirectory"):
        with suppress(ValueError):
            plans = os.path.realpath(os.path.join(project, named))
            if below(plans, os.path.realpath(project)):
                links["plans"] = plans
    return links


def _memory(settings: Object, name: str) -> dict[str, str]:
    named = text(settings, "autoMemoryDirectory")
    if "\0" in named or not os.path.isabs(folder := os.path.expanduser(named)):
        return {}
    is_too_wide = below(str(Path.home()), os.path.normpath(folder)) is not None
    return {} if is_too_wide else {f"projects/{name}/memory": folder}


def _settings(folder: str, name: str) -> Object:
    with suppress(OSError, ValueError):
        if (path := Path(folder, name)).is_file():
            return parsed_object(path.read_bytes())
    return {}


def _make(root: Path, project: str, links: dict[str, str]) -> None:
    if {str(path.relative_to(root)): os.readlink(path) for path in _links_in(root)} == links:
        return
    shutil.rmtree(root, ignore_errors=True)  # it does not follow links
    for name, target in links.items():
        make_folder((root / name).parent)
        (root / _PROJECT).write_bytes(os.fsencode(project))
        (root / name).symlink_to(target)


def _links_in(root: Path) -> list[Path]:
    places = (root / "plans", *(folder / "memory" for folder in root.glob("projects/*")))
    return list(filter(os.path.islink, places))
