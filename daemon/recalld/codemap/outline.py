"""What a file says of itself. It depends on the file's bytes alone, so it is kept by their hash."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import takewhile
from typing import TYPE_CHECKING

from msgspec import Struct

if TYPE_CHECKING:
    from ast_grep_py import SgNode

_COMMENT_MARKS = re.compile(
    r"^\s*(?:/\*[*!]?|//[/!]?|#+|\*(?!/))? ?(?:@(?:file\w*|description) )?|\*/\s*$", re.M
)
_NOT_A_DESCRIPTION = re.compile(
    r"(?i)copyright|licen[sc]ed? (?:under|to)|@license|spdx-|all rights reserved|code generated"
    r"|^\W*(?:#!|@|eslint|prettier|tslint|istanbul|globals? |go:|\+build|<reference|ruff:|mypy:"
    r"|pylint:|flake8:|type:|coding[:=]|todo|fixme|https?:|requirements\W*$)|^#!"
)


class Import(Struct, array_like=True, frozen=True):
    source: str
    names: tuple[str, ...] = ()  # what is taken from it


class Outline(Struct, array_like=True):
    doc: str
    names: list[str]  # what it defines at the top
    imports: list[Import]
    lead: tuple[str, str] = ("", "")  # the name and the doc of its main definition
    worded: str | None = None  # a model's summary, once one has been asked


Outlines = Mapping[str, Outline]  # by path
Resolver = Callable[[str, Import], Iterable[str]]  # from an importing file to the imported ones


def nodes(root: SgNode, *kinds: str) -> list[SgNode]:
    return root.find_all(any=[{"kind": kind} for kind in kinds])


def field(node: SgNode, name: str) -> str:
    found = node.field(name)
    return found.text() if found else ""


def parts(node: SgNode) -> list[SgNode]:
    """Return a node's children, without punctuation and comments."""
    return [child for child in node.children() if child.is_named() and not _is_comment(child)]


def opening_comment(root: SgNode) -> str:
    """Return the first comment above all code that is no licence or note to a tool."""
    comments = (comment for comment in _comment_runs(root) if not comment.startswith("#!"))
    texts = (_COMMENT_MARKS.sub("", comment).strip() for comment in comments)
    return next((text for text in texts if text and not _NOT_A_DESCRIPTION.search(text)), "")


def comment_above(node: SgNode) -> str:
    lines: list[str] = []
    while (above := node.prev()) and above.range().end.line >= node.range().start.line - 1:
        if _is_comment(node := above):
            lines.insert(0, node.text().rstrip("\n"))
        elif node.kind() != "attribute_item":
            break
    text = _COMMENT_MARKS.sub("", "\n".join(lines)).strip()
    return "" if _NOT_A_DESCRIPTION.search(text) else text


def lead(
    definitions: Iterable[tuple[str, SgNode]], doc: Callable[[SgNode], str] = comment_above
) -> tuple[str, str]:
    """Take the longest documented definition for the main one."""
    by_length: dict[tuple[int, int], tuple[str, SgNode]] = {}  # one node may define many names
    for name, node in definitions:
        start, end = node.range().start.index, node.range().end.index
        by_length.setdefault((start - end, start), (name, node))
    longest_first = (by_length[key] for key in sorted(by_length))
    return next(((name, text) for name, node in longest_first if (text := doc(node))), ("", ""))


def _comment_runs(root: SgNode) -> Iterator[str]:
    run: list[str] = []
    next_line = 0
    for comment in takewhile(_is_comment, root.children()):
        text, line = comment.text().rstrip("\n"), comment.range().start.line
        if line > next_line or text.startswith("/*") or (run and run[-1].startswith(("#!", "/*"))):
            yield "\n".join(run)
            run = []
        run.append(text)
        next_line = line + text.count("\n") + 1
    yield "\n".join(run)


def _is_comment(node: SgNode) -> bool:
    return node.kind().endswith("comment") or node.kind() == "hash_bang_line"
