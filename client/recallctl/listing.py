"""Names the first of many."""

from collections.abc import Sequence


def some(items: Sequence[str], most: int, separator: str = ", ") -> str:
    more = len(items) - most
    return separator.join(items[:most]) + (f" and {more} more" if more > 0 else "")
