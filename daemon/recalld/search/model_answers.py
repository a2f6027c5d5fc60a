"""Reads what a model answered, and finds its quotations in what was really said."""

import json
import re
from typing import Any

from recalld.index.text import printable
from recalld.language.terms import is_unspaced

SHORTEST_QUOTE_TOKENS = 4  # less is found in any text, and bears out nothing
_OBJECTS_TRIED = 20
_IGNORED = frozenset("*`")
_INSIDE_A_WORD = re.compile(r"(?<=[^\W_])['’]?[^\W_]")
_QUOTE_MARKS = str.maketrans("‘’“”", "''\"\"")


def as_written(quote: str, text: str) -> str:
    """Return the stretch of `text` that a quotation copies, but for spacing and emphasis."""
    wanted, _ = _bare(quote)
    bare, places = _bare(text)
    at = bare.find(wanted) if wanted else -1
    if at < 0:
        return ""
    start, end = places[at], places[at + len(wanted) - 1] + 1
    return "" if _cuts_a_word(text, start) or _cuts_a_word(text, end) else text[start:end]


def _cuts_a_word(text: str, at: int) -> bool:
    """Half a word can say the opposite, as "safe" does in "unsafe", and "can" in "can't"."""
    inside = _INSIDE_A_WORD.match(text, at)
    return bool(inside) and not (is_unspaced(text[at - 1]) or is_unspaced(text[at]))


def _bare(text: str) -> tuple[str, list[int]]:
    """Return the characters that count, and the place of each."""
    places = [at for at, each in enumerate(text) if not (each.isspace() or each in _IGNORED)]
    return "".join(text[at] for at in places).translate(_QUOTE_MARKS), places


def figures(text: str) -> set[str]:
    """Return the runs of digits, whatever unit or separator stands beside them."""
    return {run.lstrip("0") for run in re.findall(r"\d+", text)}


def list_in(reply: str, name: str) -> list[Any] | None:
    """Models wrap JSON in fences and remarks."""
    starts = [found.start() for found in re.finditer("{", reply)]
    for start in starts[:_OBJECTS_TRIED]:
        try:
            value = json.JSONDecoder(strict=False).raw_decode(reply, start)[0].get(name)
        except (ValueError, RecursionError):
            continue
        if isinstance(value, list):
            return value
    return None


def one_line(text: str) -> str:
    """JSON can spell what is not text: control characters, and half a surrogate pair."""
    return " ".join(printable(text.encode(errors="replace").decode()).split())
