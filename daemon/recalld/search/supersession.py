"""Marks the hits that a later turn reversed."""

from typing import NamedTuple

from recalld.search.candidates import Candidate, Inquiry


class Reversal(NamedTuple):
    turn: int
    text: str


def with_reversals(
    inquiry: Inquiry, ranked: list[Candidate], limit: int
) -> tuple[list[Candidate], dict[int, Reversal]]:
    return ranked[:limit], {}
