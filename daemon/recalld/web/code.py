"""Highlights code, and turns an edit into a diff."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import cache
from textwrap import dedent
from typing import Any, NamedTuple

from markupsafe import Markup, escape
from pygments import format as format_tokens
from pygments.formatters.html import HtmlFormatter
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name

from recalld.web.budget import Budget

# Lexers are regular expressions that cannot be interrupted, and each one stays in memory.
# So only well-worn ones are used, and only on text of a modest size.
MAX_HIGHLIGHTED_CHARS = 20_000
MAX_LINE_CHARS = 500
MAX_COMPARED_LINES = 1000
_LEXERS = """bash/sh/zsh/shell c/h cpp/c++/cc/hpp csharp/cs css diff/patch docker/dockerfile
    elixir/ex/exs go/golang html ini java javascript/js/mjs/cjs json/jsonl/jsonc jsx kotlin/kt lua
    make/makefile php powershell/ps1/pwsh python/py/pyi ruby/rb rust/rs scala scss sql swift
    terraform/tf/hcl toml tsx typescript/ts xml yaml/yml"""
_LANGUAGES = {name: names.split("/")[0] for names in _LEXERS.split() for name in names.split("/")}
_FORMATTER = HtmlFormatter(nowrap=True)


class DiffLine(NamedTuple):
    change: str  # added, removed or same
    html: Markup


def language_of(path: str) -> str:
    return path.replace("\\", "/").rpartition("/")[2].rpartition(".")[2]


def highlighted(code: str, language: str) -> Markup:
    name = _LANGUAGES.get(language.lower())
    is_modest = len(code) <= MAX_HIGHLIGHTED_CHARS
    if not (name and is_modest) or max(map(len, code.split("\n"))) > MAX_LINE_CHARS:
        return escape(code)
    try:
        return Markup(format_tokens(_tokens(_lexer(name), code), _FORMATTER))
    except TimeoutError:
        return escape(code)


def changes(old: str, new: str) -> list[tuple[str, range]]:
    """Return runs of lines: removed ones number lines of `old`, and the others lines of `new`."""
    before, after = _lines(old), _lines(new)
    if len(before) + len(after) > MAX_COMPARED_LINES:
        return [("removed", range(len(before))), ("added", range(len(after)))]
    runs = []
    for tag, *ends in SequenceMatcher(None, before, after).get_opcodes():
        was, now = range(*ends[:2]), range(*ends[2:])
        runs += [("same", now)] if tag == "equal" else [("removed", was), ("added", now)]
    return runs


def diff(old: str, new: str, language: str) -> list[DiffLine]:
    """Leave out the indentation that all lines share."""
    lines, seam = dedent("\n".join(_lines(old) + _lines(new))).split("\n"), len(_lines(old))
    flush = ("\n".join(side) + "\n" for side in (lines[:seam], lines[seam:]))
    # Pygments closes every tag at the end of a line.
    before, after = (highlighted(text, language).split("\n") for text in flush)
    return [
        DiffLine(change, (before if change == "removed" else after)[number])
        for change, numbers in changes(old, new)
        for number in numbers
    ]


def _tokens(lexer: Lexer, code: str) -> Iterator[tuple[Any, str]]:
    budget = Budget()
    for token in lexer.get_tokens(code):
        budget.check()
        yield token


def _lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


@cache
def _lexer(name: str) -> Lexer:
    return get_lexer_by_name(name, stripnl=False, startinline=True)
