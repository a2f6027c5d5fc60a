"""The lines that recall writes. Their text stays text, for Markdown and for the agent's client."""

import json
import re
from collections.abc import Sequence

from recalld.index.invisible import visible
from recalld.index.text import printable

_TAGGED = re.compile(r"- (.*) \(recall (\S+)\)\s*")
_IMPORT = re.compile(r"(?<![A-Za-z0-9\\])\\*@|(?<=[A-Za-z0-9])\\+@")
# A span that every parser takes for code, where a backslash would show.
_CODE = re.compile(r"((?<!\S)`[^`]+`(?!`))")
_MARKUP = re.compile(r"[`\\<\[]")
_OPENS_A_FENCE = re.compile(r"^(?=```|~~~)")
_PATHS_HEADER = re.compile(r"---\r?\npaths:\r?\n(?:  - .*\n)+---\r?\n")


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
