"""What the agent has read by itself at the start of a session, and need not be told."""

import os
from functools import cached_property, lru_cache
from pathlib import Path

from recallctl.protocol.agents import AGENTS, Agent
from recallctl.protocol.paths import claude_root
from recalld.language.statements import Terms, telling_terms
from recalld.language.terms import index_terms
from recalld.lessons.finders.writings import written_in
from recalld.lessons.store import StoredLesson
from recalld.promotion.files import OWN_FILES

_ALWAYS_LOADED = ("CLAUDE.md", "CLAUDE.local.md", "MEMORY.md")
_UNKNOWN_AGENT = Agent("")
_SHARE_OF_LESSON = 0.8  # of its terms, which one line must have


class Loaded:
    def __init__(self, folder: str, root: str, agent: str) -> None:
        self._agent = agent
        self._folders = list(dict.fromkeys([Path(folder), *Path(folder).parents, Path(root)]))

    def holds(self, lesson: StoredLesson) -> bool:
        always = _ALWAYS_LOADED if self._agent == "claude" else ()
        if lesson.written_in.replace("\\", "/").rpartition("/")[2] in always:
            return True
        terms = telling_terms(lesson.text)
        return any(
            lesson.id in text
            or any(len(terms & line) > _SHARE_OF_LESSON * len(terms) for line in lines)
            for text, lines in self._files
        )

    @cached_property
    def _files(self) -> list[tuple[str, list[Terms]]]:
        """AGENTS.md is loaded in place of a CLAUDE.md, or when that imports it."""
        name = AGENTS.get(self._agent, _UNKNOWN_AGENT).rules_file
        if self._agent != "claude":
            return [_read(folder / name) for folder in self._folders]
        own = [folder / name for folder in self._folders for name in OWN_FILES]
        found = [_read(path) for path in own if os.path.exists(path)]
        if not found or any("@AGENTS.md" in text for text, _ in found):
            found += [_read(folder / "AGENTS.md") for folder in self._folders]
        rules = (path for folder in self._folders for path in folder.glob(".claude/rules/*.md"))
        found += [file for file in map(_read, rules) if not file[0].startswith("paths:")]
        return [*found, _read(Path(claude_root(), name))]


def _read(path: Path) -> tuple[str, list[Terms]]:
    text = written_in(path)
    return text, _terms_of_lines(text)


@lru_cache(maxsize=16)
def _terms_of_lines(text: str) -> list[Terms]:
    return [frozenset(index_terms(line).split()) for line in text.split("\n")]
