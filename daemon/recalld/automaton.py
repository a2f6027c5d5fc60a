"""Finds many byte strings in one pass. Neither library has wheels for every Python and machine."""

from collections.abc import Callable
from importlib.util import find_spec

Finder = Callable[[bytes], list[tuple[int, int, int]]]


def finder(patterns: list[bytes]) -> Finder:
    """Return a function that lists each match, overlaps too, as (pattern's number, start, end)."""
    if find_spec("ahocorasick_rs"):
        from ahocorasick_rs import BytesAhoCorasick, Implementation

        table = BytesAhoCorasick(patterns, implementation=Implementation.DFA)
        return lambda text: table.find_matches_as_indexes(text, overlapping=True)

    from daachorse import DoubleArrayAhoCorasick

    find = DoubleArrayAhoCorasick(patterns).find_overlapping
    return lambda text: [(number, start, end) for start, end, number in find(text)]
