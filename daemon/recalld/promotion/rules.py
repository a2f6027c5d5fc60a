"""Writes the map where the agent reads it: a short index, and rules that load with one module."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import apsw

from recallctl.protocol.text import some
from recalld.codemap.store import Module, ProjectMap
from recalld.codemap.summaries import NOTHING_TO_SAY
from recalld.errors import Conflict
from recalld.index.text import Cleaner
from recalld.language.token_count import count_tokens
from recalld.language.wording import shortened
from recalld.promotion import files
from recalld.promotion.changes import Change, becoming, own_lines, plan
from recalld.promotion.document import BEGIN, END, glob_for, inert, paths_header
from recalld.promotion.versions import Item

RULES_FOLDER = ".claude/rules/recall-map"
INDEX_TOKENS = 250
_INDEX_MARK = "> "  # tells the index from the promoted lines in the same block
_INDEX_HEADING = "Core modules (the rest: `recallctl memory search WORDS`):"
_INDEX_SUMMARY_CHARS = 70
_NEIGHBOURS = 8
_LESSONS = 5


def index_file(root: Path) -> Path:
    """The index stays where it is, so that it is never written twice or left behind."""
    for path in (root / name for name in (*files.OWN_FILES, "AGENTS.md", files.RULE_FILE)):
        with suppress(Conflict):
            if _INDEX_MARK + _INDEX_HEADING in own_lines(path):
                return path
    return files.default_file(root)


def index_change(db: apsw.Connection, path: Path, modules: list[Module], clean: Cleaner) -> Change:
    index = [_INDEX_MARK + _INDEX_HEADING]
    for module in (module for module in modules if module.summary != NOTHING_TO_SAY):
        summary = shortened(clean(module.summary), _INDEX_SUMMARY_CHARS)
        line = f"{_INDEX_MARK}- {inert(f'{clean(module.path)}: {summary}')}"
        if count_tokens("\n".join([BEGIN, *index, line, END])) > INDEX_TOKENS:
            break
        index.append(line)

    def edit(lines: list[str]) -> list[str]:
        others = [line for line in lines if not line.startswith(_INDEX_MARK)]
        return [*index, *others] if index[1:] else others

    return plan(db, path, edit)


def rule_changes(
    db: apsw.Connection,
    project: ProjectMap,
    lessons: Mapping[str, Sequence[Item]],
    top: int,
    clean: Cleaner,
) -> list[Change]:
    """A rule for each module with lessons and for the `top` most imported; the others go."""
    folder, importers, changes = Path(project.root, RULES_FOLDER), project.importers(), {}
    for rank, module in enumerate(project.modules):
        items, users = lessons.get(module.path, [])[:_LESSONS], importers[module.path]
        # A path that holds a secret could not be matched without writing the secret.
        if (items or (rank < top and users)) and clean(module.path) == module.path:
            facts = [f"{module.path}: {module.summary}"]
            facts += _listed("Imported by", users) + _listed("Imports", module.imports)
            lines = [*(f"- {inert(clean(fact))}" for fact in facts), *(item.line for item in items)]
            path, header = folder / _file_name(module.path), paths_header([glob_for(module.path)])
            changes[path] = plan(db, path, becoming(lines), items, header, is_generated=True)
    for path in sorted(folder.glob("*.md")):
        if path not in changes and path.is_file() and not path.is_symlink():
            changes[path] = plan(db, path, becoming([]), is_generated=True)
    return list(changes.values())


def _listed(label: str, paths: list[str]) -> list[str]:
    return [f"{label} {some(paths, _NEIGHBOURS)}"] if paths else []


def _file_name(path: str) -> str:
    """The hash keeps `a/b.py` and `a-b.py` apart."""
    words = re.sub(r"[^A-Za-z0-9_]+", "-", path)[-80:].strip("-")
    return f"{words}-{hashlib.sha256(path.encode()).hexdigest()[:6]}.md"
