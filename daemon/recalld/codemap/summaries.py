"""A module's summary: how its own doc or its main definition's starts, or else what it defines."""

import re

from recalld.codemap.outline import Outline
from recalld.language.wording import shortened, split_sentences

MAX_CHARS = 160
NOTHING_TO_SAY = "Defines no public names."
_NAMES_SHOWN = 6
_JSDOC_LINK = re.compile(r"\{@\w+ +([^\s{}|]++)[^{}]*+\}")
_DIAGRAM = re.compile(r"[\u2500-\u257f]")  # the characters that draw boxes and trees
_DECORATION = re.compile(
    r"^[^\S\n]*+(?:#+ .*|[-=~*/_]{3,}|@\w.*|\[?!\[.*|<.*>|\.\. .*)[^\S\n]*+$", re.M
)


def first_sentence(doc: str) -> str:
    paragraphs = re.split(r"\n\s*\n", _DECORATION.sub("", _JSDOC_LINK.sub(r"\1", doc)).strip())
    prose = next((paragraph for paragraph in paragraphs if not _DIAGRAM.search(paragraph)), "")
    found = split_sentences(" ".join(prose.split()))
    return shortened(found[0], MAX_CHARS) if found else ""


def summary(outline: Outline, imports: list[str]) -> str:
    if sentence := first_sentence(outline.doc) or outline.worded:
        return sentence
    name, doc = outline.lead
    if sentence := first_sentence(doc):
        return shortened(sentence if name in sentence[:40] else f"{name}: {sentence}", MAX_CHARS)
    verb, names = ("Defines", outline.names) if outline.names else ("Uses", imports)
    more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
    listed = f"{verb} {', '.join(names[:_NAMES_SHOWN])}{more}."
    return shortened(listed, MAX_CHARS) if names else NOTHING_TO_SAY
