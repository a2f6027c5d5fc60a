"""Every write takes two requests: one that gets the diff, and one that confirms that very diff."""

import hashlib
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import apsw

from recallctl.types.writing import FileChange, Proposal
from recalld.errors import Conflict
from recalld.index.invisible import visible
from recalld.index.text import Cleaner
from recalld.promotion import files, versions
from recalld.promotion.document import BEGIN, END, Document, decode, encode, header_of, seen_line
from recalld.promotion.versions import Item
from recalld.state.database import State

Edit = Callable[[list[str]], list[str]]  # of recall's own lines

_writing = threading.Lock()


@dataclass(frozen=True)
class Change:
    path: Path
    before: bytes | None  # None: no such file
    after: bytes | None
    header: str | None  # what stands above the block, if recall made the file
    items: Sequence[Item]

    def document(self, content: bytes | None) -> Document:
        return Document(str(self.path), content or b"")

    def diff(self) -> str:
        if self.before is None:
            lines = decode(self.after or b"").splitlines()
            return f"--- /dev/null\n+++ {self.path}\n" + "".join(f"+{line}\n" for line in lines)
        if self.after is None:
            lines = [BEGIN, *self.document(self.before).own, END]
            return f"--- {self.path}\n+++ /dev/null\n" + "".join(f"-{line}\n" for line in lines)
        shown = self.document(self.before).diff(self.document(self.after))
        if self.header and not self.before.startswith(encode(self.header)):
            for line in self.header.splitlines():
                shown = shown.replace("+(your line)", f"+{line}", 1)
        return shown

    @property
    def action(self) -> Literal["create", "change", "delete"]:
        return "create" if self.before is None else "delete" if self.after is None else "change"


def own_lines(path: Path) -> list[str]:
    return Document(str(path), files.read(path) or b"").own


def becoming(lines: list[str]) -> Edit:
    return lambda _: lines


def plan(
    db: apsw.Connection,
    path: Path,
    edit: Edit,
    items: Sequence[Item] = (),
    header: str = "",
    is_generated: bool = False,
) -> Change:
    """`header` starts a new file. One that recall made goes when nothing else is left in it."""
    path, header = files.real_file(path), visible(header)
    before = files.read(path)
    if before is None:
        made: str | None = header
    elif is_generated:  # perhaps on a teammate's machine
        made = header_of(decode(before))
    else:
        made = next((version.header for version in versions.versions(db, path)), None)
    document = Document(str(path), encode(header) if before is None else before)
    after, own = before, list(map(seen_line, edit(document.own)))
    if own != document.own:
        after = document.with_own(own)
        # What is left of a code fence that someone typed into the block could swallow its end.
        if Document(str(path), after).own != own:
            raise Conflict(f"{path}: put your own lines in recall's block between KEEP fences")
        if made is not None and after == encode(made):
            after = None
        files.require_writable(path)
    # Also for a file that an earlier release made, which has nothing but recall's block.
    is_only_ours = bool(after and own) and (before is None or not document.with_own([]))
    if is_only_ours and (imports := _imports(path, is_new=before is None)):
        files.require_writable(path)
        made, after = imports, Document(str(path), encode(imports)).with_own(own)
    return Change(path, before, after, made, items)


def _imports(path: Path, is_new: bool) -> str:
    """Return the lines with which a file keeps loading the AGENTS.md that it would turn off."""
    turned_off = files.turned_off_by(path)
    lost = [file for file in turned_off if not files.can_import(path, file)]
    if lost and is_new:
        raise Conflict(
            f"with a new {path.name}, Claude Code would stop loading {lost[0]}; "
            f"write to AGENTS.md or {files.RULE_FILE} instead"
        )
    return "".join(files.import_line(path, file) for file in turned_off if file not in lost)


def propose(
    state: State, clean: Cleaner, changes: Sequence[Change], label: str, confirm: str | None
) -> Proposal:
    """Describe the changes, and make them if `confirm` is the token of exactly these."""
    changes = [change for change in changes if change.before != change.after]
    token = token_of([(change.path, change.before, change.after) for change in changes])
    shown = [FileChange(str(c.path), c.action, clean(c.diff())) for c in changes]
    if confirm is not None:
        if confirm != token:
            raise Conflict(f"the file, or what goes into it, {files.CHANGED}")
        with _writing:
            for change in changes:
                _make(state, change, label)
    return Proposal(confirm is not None and bool(changes), token, shown, [])


def token_of(content: object) -> str:
    return hashlib.sha256(ascii(content).encode()).hexdigest()[:32]


def _make(state: State, change: Change, label: str) -> None:
    """What is replaced is on the disk before the file is touched."""
    with state.write() as db:
        versions.keep(
            db, change.path, "as found", change.header, change.document(change.before).own
        )
        versions.note_origins(db, change.path, change.items)
    files.replace(change.path, change.before, change.after)
    with state.write() as db:
        versions.keep(db, change.path, label, change.header, change.document(change.after).own)
