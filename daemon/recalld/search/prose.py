"""Cuts prose into sentences, titles and short lines."""

import re

_PLAN_HANDOVER = "Implement the following plan:"
_HEADING = re.compile(r"^#{1,3} +(?:(?:Implementation )?Plan ?[:—–-] *)?(.+)", re.M)
_SENTENCE_END = re.compile(
    r"(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\bvs\.)(?<=[.!?])\s+(?=[^a-z])|(?<=[。！？])"
)


def plan_title(plan: str) -> str:
    heading = _HEADING.search(plan[:1000])
    return heading[1] if heading else plan.removeprefix(_PLAN_HANDOVER).strip().partition("\n")[0]


def sentences(line: str) -> list[str]:
    return [sentence for sentence in _SENTENCE_END.split(line) if sentence]


def shortened(text: str, most: int) -> str:
    """Return `text` on one line, cut between words if it is too long."""
    line = " ".join(text[: 4 * most].split())
    if len(line) <= most and len(text) <= 4 * most:
        return line
    cut = line[: most - 1]
    return (cut.rpartition(" ")[0] if " " in cut[-20:] else cut).rstrip(" ,;:") + "…"
