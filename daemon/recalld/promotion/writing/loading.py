"""Which instruction files Claude Code loads.

It reads every AGENTS.md above and below its working folder, but none of them once that folder or
one above it has a file of its own kind.
"""

import os
from pathlib import Path

from recallctl.protocol.paths import claude_root
from recalld.codemap.tree import listed_paths
from recalld.promotion.writing import files

OWN_FILES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
AGENTS_FILES = ("AGENTS.md", ".claude/AGENTS.md")
RULE_FILE = ".claude/rules/recall.md"  # loads beside either kind, and turns off neither


def default_file(root: Path) -> Path:
    """Return a file that every session in a project loads, and that turns no other off."""
    if own := _present([root], OWN_FILES[:2]):
        return own[0]
    if _present([root, *root.parents], OWN_FILES) or not _agents_files(root):
        return root / "CLAUDE.md"
    return root / ("AGENTS.md" if os.path.exists(root / "AGENTS.md") else RULE_FILE)


def turned_off_by(path: Path) -> list[Path]:
    """Return the AGENTS.md files that would be loaded, were it not for this file."""
    folder = _folder(path)
    if path not in [folder / name for name in OWN_FILES] or _is_users(path):
        return []
    others = [other for other in _present([folder, *folder.parents], OWN_FILES) if other != path]
    if not others:
        return _agents_files(folder)
    # The file that imports it now may be one that recall deletes later.
    beside = _present([folder], AGENTS_FILES)
    return [file for file in beside if any(_imports(other, file) for other in others)]


def can_import(path: Path, agents_file: Path) -> bool:
    """One from above needs the user's consent, and one from below would load in every session."""
    return _folder(path) == _folder(agents_file)


def import_line(path: Path, agents_file: Path) -> str:
    return f"@{os.path.relpath(agents_file, path.parent)}\n"


def _imports(path: Path, agents_file: Path) -> bool:
    return (files.read(path) or b"").startswith(import_line(path, agents_file).encode())


def _agents_files(folder: Path) -> list[Path]:
    below = [folder / path for path in listed_paths(folder) if Path(path).name == "AGENTS.md"]
    found = [*_present([folder, *folder.parents], AGENTS_FILES), *filter(os.path.exists, below)]
    return list(dict.fromkeys(found))


def _present(folders: list[Path], names: tuple[str, ...]) -> list[Path]:
    paths = (folder / name for folder in folders for name in names)
    return [path for path in paths if os.path.exists(path) and not _is_users(path)]


def _is_users(path: Path) -> bool:
    """The user's own CLAUDE.md is loaded in every project, and turns nothing off."""
    return os.path.realpath(path.parent) == os.path.realpath(claude_root())


def _folder(path: Path) -> Path:
    return path.parent.parent if path.parent.name == ".claude" else path.parent
