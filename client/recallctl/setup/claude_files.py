"""Where Claude Code keeps what `setup` changes, and the documents that it copies there."""

import os
from pathlib import Path
from typing import NamedTuple

from recallctl.protocol.paths import claude_root
from recallctl.protocol.text import plural
from recallctl.setup.edits import Content, Edit, read
from recallctl.setup.json_text import Object

PLUGIN = "recall@recall"
_MARK = " Installed by recall."


def settings_file(root: str | None = None) -> Path:
    return Path(root or claude_root(), "settings.json")


def servers_file(root: str | None = None) -> Path:
    """It lies in the root if CLAUDE_CONFIG_DIR names that, and else beside `~/.claude`."""
    folder = Path(root or claude_root())
    is_named = os.environ.get("CLAUDE_CONFIG_DIR") and folder == Path(claude_root())
    is_usual = folder == Path.home() / ".claude" and not is_named
    return (Path.home() if is_usual else folder) / ".claude.json"


def has_plugin(settings: Object) -> bool:
    plugins = settings.get("enabledPlugins")
    return isinstance(plugins, dict) and bool(plugins.get(PLUGIN))


class Document(NamedTuple):
    piece: str
    path: Path
    source: str  # beside this module

    @property
    def text(self) -> str:
        return Path(__file__).with_name(self.source).read_text(encoding="utf-8")

    def is_the_users(self) -> bool:
        try:
            present = read(self.path)
        except ValueError:
            return True
        return present is not None and _MARK not in present

    def edit(self, is_wanted: bool) -> Edit:
        def change(present: Content) -> Content:
            if present is not None and _MARK not in present:
                return present
            return self.text if is_wanted else None

        return Edit(self.piece, self.path, change, _sizes)


def documents(root: str | None = None) -> list[Document]:
    folder = Path(root or claude_root())
    return [
        Document("skill", folder / "skills/recall/SKILL.md", "recall.md"),
        Document("skill", folder / "skills/learn/SKILL.md", "learn.md"),
        Document("subagent", folder / "agents/recall-search.md", "recall-search.md"),
    ]


def _sizes(before: str, after: str) -> list[str]:
    versions = (("-", before), ("+", after))
    return [f"{sign} {plural(len(text.splitlines()), 'line')}" for sign, text in versions if text]
