"""Cuts prose into sentences, each a verbatim piece of it."""

import re

_END = re.compile(r"(?<=[.!?]) +(?=[^a-z])|(?<=[。！？])|\n+")


def sentences(text: str) -> list[str]:
    return [sentence for piece in _END.split(text) if (sentence := piece.strip())]
