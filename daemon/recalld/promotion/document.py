"""A Markdown file with recall's block in it, and the lines that recall writes there.

Every byte that is not recall's is kept. A line's text stays text, for Markdown and for the client.
"""

import json
import re
from collections.abc import Sequence
from difflib import unified_diff

from recalld.errors import Conflict
from recalld.index.invisible import visible
from recalld.index.text import printable

BEGIN, END = "<!-- recall:begin -->", "<!-- recall:end -->"

_BOM = "\ufeff"
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_NEWLINE = re.compile(r"\r\n|\r|\n")
_LIKE_A_MARKER = re.compile(
    r"(?i) {0,3}(?:<!--\s*/?recall\s*:|(?:<?!?-*\s*)?recall:(?:begin|end)\s*-*>?$)"
)
_KEEP = re.compile(r"(?i)\s*<!--\s*(?:keep(?:[\s:_-]*(?:begin|start))?)\s*-->")
_KEEP_END = re.compile(r"(?i).*<!--\s*(?:/\s*keep|keep[\s:_-]*end|end[\s:_-]*keep)\s*-->")

_TAGGED = re.compile(r"- (.*) \(recall (\S+)\)\s*")
_IMPORT = re.compile(r"(?<![A-Za-z0-9\\])\\*@|(?<=[A-Za-z0-9])\\+@")
# A span that every parser takes for code, where a backslash would show.
_CODE = re.compile(r"((?<!\S)`[^`]+`(?!`))")
_MARKUP = re.compile(r"[`\\<\[]")
_OPENS_A_FENCE = re.compile(r"^(?=```|~~~)")
_PATHS_HEADER = re.compile(r"---\r?\npaths:\r?\n(?:  - .*\n)+---\r?\n")


class BrokenMarkers(Conflict):
    code = "broken_markers"


def decode(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def encode(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


class Document:
    def __init__(self, name: str, data: bytes) -> None:
        self._name, text = name, decode(data)
        if b"\0" in data:
            raise Conflict(f"{name} is UTF-16 or not text at all; save it as UTF-8")
        self._bom = _BOM if text.startswith(_BOM) else ""
        self._lines: list[str] = _LINE.findall(text.removeprefix(_BOM))
        self._newline = first[0] if (first := _NEWLINE.search(text)) else "\n"
        self._begin = self._end = len(self._lines)  # where a new block goes
        self._own: dict[int, str] = {}  # by line number
        self._open_code: int | None = None
        self._find_block()

    @property
    def own(self) -> list[str]:
        """The lines of the block that are outside KEEP fences."""
        return list(self._own.values())

    def with_own(self, lines: Sequence[str]) -> bytes:
        """Return the file with these as recall's lines. A block with nothing in it is removed."""
        inside, newline = self._inside(lines), self._newline
        before, after = "".join(self._lines[: self._begin]), "".join(self._lines[self._end + 1 :])
        # In a file with no final newline the block ends without one, so removing it restores that.
        is_unended = bool(self._lines) and not self._lines[-1].endswith(("\r", "\n"))
        if self._begin < len(self._lines):
            if inside:
                inside = self._lines[self._begin] + inside + self._lines[self._end]
            elif is_unended and not after:
                before = before.removesuffix(newline)
        elif inside:
            if self._open_code is not None:
                raise self._broken(self._open_code, "this code fence is never closed")
            inside = BEGIN + newline + inside + END
            inside = newline + inside if is_unended else inside + newline
        return encode(self._bom + before + inside + after)

    def diff(self, after: "Document") -> str:
        """Show none of the user's lines: an agent may be the one that reads this."""
        lines = unified_diff(
            self._veiled(), after._veiled(), self._name, self._name, n=0, lineterm=""
        )
        return "".join(f"{line}\n" for line in lines)

    def _veiled(self) -> list[str]:
        shown = {**self._own, self._begin: BEGIN, self._end: END}
        return [shown.get(number, "(your line)") for number in range(len(self._lines))]

    def _inside(self, lines: Sequence[str]) -> str:
        """Each kept line stays after the last line above it that survives."""
        kept, place = [""] * (len(lines) + 1), 0
        for number in range(self._begin + 1, self._end):
            if number not in self._own:
                kept[place] += self._lines[number]
            elif self._own[number] in lines[place:]:
                place = lines.index(self._own[number], place) + 1
        own = zip(lines, kept[1:], strict=True)
        return kept[0] + "".join(line + self._newline + after for line, after in own)

    def _find_block(self) -> None:
        code = self._code_lines()
        begin = end = keep = None
        for number, whole in enumerate(self._lines):
            line = "" if number in code else whole.rstrip()
            if _LIKE_A_MARKER.match(line):
                if keep is not None:
                    raise self._broken(keep, f"this KEEP fence is still open at line {number + 1}")
                if line.strip() == BEGIN and begin is None:
                    begin = number
                elif line.strip() == END and begin is not None and end is None:
                    end = number
                else:
                    wanted = BEGIN if begin is None else END if end is None else "no more markers"
                    raise self._broken(number, f"expected {wanted}")
            elif keep is not None:
                keep = None if _KEEP_END.match(line) else keep
            elif _KEEP.match(line):
                keep = None if _KEEP_END.match(line) else number
            elif _KEEP_END.fullmatch(line):
                raise self._broken(number, "this closes a KEEP fence, but none is open")
            elif begin is not None and end is None:
                self._own[number] = whole.rstrip("\r\n")
        if keep is not None:
            raise self._broken(keep, "this KEEP fence is never closed with <!-- /KEEP -->")
        if begin is not None:
            if end is None:
                raise self._broken(begin, f"this block is never closed with {END}")
            self._begin, self._end = begin, end

    def _code_lines(self) -> set[int]:
        """A marker in a code fence is an example. One more line shows a fence that stays open."""
        from markdown_it import MarkdownIt

        text = "".join(line.rstrip("\r\n") + "\n" for line in [*self._lines, BEGIN])
        tokens = MarkdownIt("commonmark", {"html": False}).disable("inline").parse(text)
        fences = [range(*token.map) for token in tokens if token.type == "fence" and token.map]
        if fences and len(self._lines) in fences[-1]:
            self._open_code = fences[-1].start
        return {number for fence in fences for number in fence}

    def _broken(self, number: int, problem: str) -> BrokenMarkers:
        return BrokenMarkers(
            f"{self._name}, line {number + 1}: {problem}; recall writes nothing until you mend it"
        )


def inert(text: str) -> str:
    """Return one line that is no marker, opens no comment or fence, and has no `@import`."""
    text = " ".join(printable(text).split())
    text = text.replace("<!--", "&lt;!--").replace("-->", "--&gt;")
    pieces = _CODE.split(text)
    if _MARKUP.search("".join(pieces[::2])):
        pieces = [text]
    pieces[::2] = [_IMPORT.sub(r"\\@", piece) for piece in pieces[::2]]
    # In a list, Claude Code also follows an `@` that stands after a space inside a code span.
    return _OPENS_A_FENCE.sub(r"\\", "".join(pieces).replace(" @", r" \@"))


def seen_line(line: str) -> str:
    """For a line that is in a file or a version already. What was hidden could split a marker."""
    return line if visible(line) == line else inert(line)


def item_line(text: str, item: str) -> str:
    return f"- {inert(text)} (recall {item})"


def read_line(line: str) -> tuple[str, str]:
    """Return the text and the id of an item's line; for any other, no id."""
    return (found[1], found[2]) if (found := _TAGGED.fullmatch(line)) else (line, "")


def paths_header(globs: Sequence[str]) -> str:
    """Return the front matter that makes a rule load only with these files."""
    listed = "".join(f"  - {json.dumps(glob, ensure_ascii=False)}\n" for glob in globs)
    return f"---\npaths:\n{listed}---\n" if globs else ""


def header_of(text: str) -> str:
    return found[0] if (found := _PATHS_HEADER.match(text)) else ""


def glob_for(path: str) -> str:
    """Match one file. The client splits at commas and expands braces, with no way to escape."""
    glob = re.sub(r"[][{},*\\!#]", "?", path)
    return glob if "/" in glob else f"/{glob}"
