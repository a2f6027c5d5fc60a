"""A turn's stored messages, each with its kind."""

from collections.abc import Collection
from typing import NamedTuple

from recalld.history.view import History
from recalld.transcripts.model import Kind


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
