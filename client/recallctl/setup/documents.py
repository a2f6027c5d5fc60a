"""The skill and the subagent, which are copies of the plugin's files."""

from pathlib import Path
from typing import NamedTuple

from recallctl.protocol.paths import claude_root
from recallctl.protocol.text import plural
from recallctl.setup.edits import Content, Edit, read

_MARK = "<!-- Installed by recall."


class Document(NamedTuple):
    piece: str
    path: Path

    @property
    def text(self) -> str:
        return Path(__file__).with_name(self.path.name).read_text(encoding="utf-8")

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
        Document("skill", folder / "skills/recall/SKILL.md"),
        Document("subagent", folder / "agents/recall-search.md"),
    ]


def _sizes(before: str, after: str) -> list[str]:
    versions = (("-", before), ("+", after))
    return [f"{sign} {plural(len(text.splitlines()), 'line')}" for sign, text in versions if text]
