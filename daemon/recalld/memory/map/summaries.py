"""A module's summary: how its own documentation starts, or else what it defines."""

import re

from recalld.memory.map.outline import Outline
from recalld.memory.wording import shortened
from recalld.search.sentences import sentences

MAX_CHARS = 160
_NAMES_SHOWN = 6
_DECORATION = re.compile(r"^\s*(?:#+ .*|[-=~*/_]{3,}|@\w+.*|\[?!\[.*|<.*>|\.\. .*)\s*$", re.M)


def first_sentence(doc: str) -> str:
    paragraphs = re.split(r"\n\s*\n", _DECORATION.sub("", doc).strip())
    found = sentences(" ".join(paragraphs[0].split()))
    return shortened(found[0], MAX_CHARS) if found else ""


def summary(outline: Outline) -> str:
    if sentence := first_sentence(outline.doc) or outline.worded:
        return sentence
    if not outline.names:
        return "Defines no public names."
    more = len(outline.names) - _NAMES_SHOWN
    listed = ", ".join(outline.names[:_NAMES_SHOWN]) + (f" and {more} more" if more > 0 else "")
    return shortened(f"Defines {listed}.", MAX_CHARS)
