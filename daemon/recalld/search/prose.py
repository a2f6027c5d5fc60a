"""Reads the words of a turn: what was requested, and its messages line by line."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from recalld.search.history import History
from recalld.transcripts.model import Kind

REQUESTS = frozenset({Kind.PROMPT, Kind.PLAN, Kind.TASK})

_PLAN_HANDOVER = "Implement the following plan:"
_HEADING = re.compile(r"^#{1,3} +(?:(?:Implementation )?Plan ?[:—–-] *)?(.+)", re.M)
_MARKUP = re.compile(r"^(?:[#>*•-]+|\d+[.)])\s+|\*\*")
_SENTENCE_END = re.compile(
    r"(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\bvs\.)(?<=[.!?])\s+(?=[^a-z])|(?<=[。！？])"
)
_WORD = re.compile(r"[a-z][a-z']*|[^\x00-\u2e7f]")
# The words of "yes, go ahead and commit that", which names no work.
_GO_AHEAD = frozenset(
    """a again ahead all also and apply b both branch c can change changes commit commits continue
    cool could create do draft first fix for go going good great implement in it it's keep let's
    lets lgtm looks make me new next nice no now ok okay on one open option our perfect please pr
    proceed push second ship so sounds sure thanks that that's the them then these this those to
    try up us we with work yea yeah yep yes you yup""".split()  # noqa: SIM905
)


class Said(NamedTuple):
    kind: Kind
    text: str


def messages(history: History, turn: int, kinds: Collection[Kind]) -> list[Said]:
    found: list[tuple[Kind, list[str]]] = []
    for passage in history.passages(turn, kinds):
        if passage.part == 0 or not found:
            found.append((passage.kind, []))
        found[-1][1].append(passage.text)
    return [Said(kind, "".join(parts)) for kind, parts in found]


def request_of(said: list[Said]) -> str:
    """Return what opened a turn; of a plan, only its title."""
    if not said or said[0].kind not in REQUESTS:
        return ""
    return plan_title(said[0].text) if said[0].kind is Kind.PLAN else said[0].text


def plan_title(plan: str) -> str:
    heading = _HEADING.search(plan[:1000])
    return heading[1] if heading else plan.removeprefix(_PLAN_HANDOVER).strip().partition("\n")[0]


def is_go_ahead(request: str) -> bool:
    """Tell whether a prompt leans on the one before it for all of its meaning."""
    words = _WORD.findall(request[:200].lower())
    return len(request) < 200 and sum(word not in _GO_AHEAD for word in words) < 2


def lines(text: str) -> Iterator[str]:
    """Yield the lines of a message that are prose, without their Markdown."""
    is_code = False
    for line in map(str.strip, text.split("\n")):
        if line.startswith("```"):
            is_code = not is_code
        elif line and not is_code and not line.startswith(("|", "#")):
            yield _MARKUP.sub("", line)


def sentences(line: str) -> list[str]:
    return [sentence for sentence in _SENTENCE_END.split(line) if sentence]


def shortened(text: str, most: int) -> str:
    """Return `text` on one line, cut between words if it is too long."""
    line = " ".join(text[: 4 * most].split())
    if len(line) <= most and len(text) <= 4 * most:
        return line
    cut = line[: most - 1]
    return (cut.rpartition(" ")[0] if " " in cut[-20:] else cut).rstrip(" ,;:") + "…"
