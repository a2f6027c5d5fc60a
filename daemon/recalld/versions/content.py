"""What is known of a file's lines, and what an edit makes of them. No line is ever guessed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby

from recalld.transcripts.contents import Change, Hunk, Replacement, Stretch

MAX_LINES = 1_000_000  # a transcript can claim any number

_LEAST_CUT_CHARS = 500_000
_GAP = "\0?\0"  # stands for an unknown line while texts are replaced
_INDENT = re.compile(r"^\t+")


@dataclass(frozen=True)
class Content:
    """A file that ends in a newline has an empty last line."""

    lines: Sequence[str | None] = field(default_factory=list)
    has_end: bool = False  # or more may follow

    @classmethod
    def of(cls, text: str) -> "Content":
        lines = text.replace("\r\n", "\n").split("\n")
        # Readers shorten the strings of a record that is many megabytes long.
        is_cut = len(text) >= _LEAST_CUT_CHARS and text.endswith(" [...]")
        return cls(lines[:-1] if is_cut else lines, not is_cut)

    @property
    def is_whole(self) -> bool:
        return self.has_end and None not in self.lines

    @property
    def text(self) -> str:
        """With a line that says so in place of each stretch that is not known."""
        lines = [*self.lines, *([] if self.has_end else [None])]
        for first, last in reversed(self.gaps()):
            which = f"lines {first} to {last}" if last else f"line {first} and any that follow"
            lines[first - 1 : last] = [
                f"[… not known: {f'line {last}' if last == first else which}]"
            ]
        return "\n".join(line or "" for line in lines)

    def gaps(self) -> list[tuple[int, int | None]]:
        """Return the first and last line of each, counted from 1. The last may have no end."""
        gaps: list[tuple[int, int | None]] = []
        lines, first = [*self.lines, *([] if self.has_end else [None])], 1
        for is_gap, run in groupby(lines, lambda line: line is None):
            last = first + sum(1 for _ in run) - 1
            if is_gap:
                gaps.append((first, last if self.has_end or last < len(lines) else None))
            first = last + 1
        return gaps

    def agrees_with(self, read: Stretch) -> bool:
        end = read.start + len(read.lines)
        if self.has_end and (end > len(self.lines) or read.total not in (None, len(self.lines))):
            return False
        if read.total is not None and read.total < len(self.lines):
            return False
        pairs = zip(self.lines[read.start : end], read.lines, strict=False)
        return all(ours is None or theirs is None or ours == theirs for ours, theirs in pairs)

    def with_read(self, read: Stretch) -> "Content":
        length = max(read.total or 0, read.start + len(read.lines))
        if length > MAX_LINES:
            return self
        lines = _padded(self.lines, length)
        for number, line in enumerate(read.lines, read.start):
            lines[number] = lines[number] if line is None else line
        return Content(lines, self.has_end or read.total is not None)

    def edited(self, change: Change, hunks: Sequence[Hunk]) -> "Content | None":
        """Return None if the edit does not fit the lines that are known."""
        text = "\n".join(_GAP if line is None else line for line in self.lines)
        for replacement in change.replacements:
            if (replaced := _replaced(text, replacement, self.is_whole)) is None:
                return None
            text = replaced
        lines = [None if _GAP in line else line for line in text.split("\n")]
        result = Content(lines, self.has_end)
        fits = change.replacements and self._fits(hunks, "+") and result._fits(hunks, "-")
        return result if fits else None

    def spliced(self, change: Change, hunks: Sequence[Hunk]) -> "Content":
        """Go by where the agent's client says that an edit landed, if it says."""
        if not hunks or hunks[-1].start > MAX_LINES:
            return Content()
        base = self if not self.is_whole and self._fits(hunks, "+") else Content()
        # A hunk has two spaces for each tab that starts a line, so the edit's own text must tell.
        written = [line for r in change.replacements for line in r.new.split("\n")]
        true: dict[str, str | None] = {}
        for line in written:
            shown = _INDENT.sub(lambda tabs: "  " * len(tabs[0]), line)
            true[shown] = line if true.get(shown, line) == line else None
        old = _padded(base.lines, max(hunk.start + len(_side(hunk, "+")) for hunk in hunks))
        lines: list[str | None] = []
        done = 0
        for hunk in hunks:
            lines += old[done : hunk.start]
            done = hunk.start
            for sign, line in ((line[0], line[1:]) for line in hunk.lines):
                as_shown = None if line.startswith("  ") else line
                if sign == "+":
                    lines.append(true.get(line, as_shown))
                elif sign == " ":
                    lines.append(as_shown if old[done] is None else old[done])
                done += sign != "+"
        return Content([*lines, *old[done:]], base.has_end)

    def _fits(self, hunks: Sequence[Hunk], other_side: str) -> bool:
        shift = 0
        for hunk in hunks:
            side = _side(hunk, other_side)
            ours = self.lines[hunk.start + shift : hunk.start + shift + len(side)]
            if self.has_end and len(ours) < len(side):
                return False
            pairs = zip(ours, side, strict=False)
            if any(line is not None and line.strip() != shown.strip() for line, shown in pairs):
                return False
            shift += len(side) - len(_side(hunk, "+"))
        return True


def _side(hunk: Hunk, other: str) -> list[str]:
    return [line[1:] for line in hunk.lines if line[0] != other]


def _padded(lines: Sequence[str | None], length: int) -> list[str | None]:
    return [*lines, *[None] * (length - len(lines))]


def _replaced(text: str, replacement: Replacement, is_whole: bool) -> str | None:
    old, new = (side.replace("\r\n", "\n") for side in (replacement.old, replacement.new))
    if not old:
        return None
    if replacement.whole_lines:
        lines = f"\n{text}"
        return lines.replace(f"\n{old}", f"\n{new}")[1:] if lines.count(f"\n{old}") == 1 else None
    if replacement.takes_newline and not new and not old.endswith("\n") and f"{old}\n" in text:
        old += "\n"
    if replacement.everywhere:
        # It may also have matched in a gap, and so have moved the lines after that.
        keeps_places = is_whole or old.count("\n") == new.count("\n")
        return text.replace(old, new) if old in text and keeps_places else None
    return text.replace(old, new) if text.count(old) == 1 else None
