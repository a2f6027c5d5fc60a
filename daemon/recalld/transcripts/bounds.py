"""Bounds on what a reader remembers, as its state is saved after every append."""

import re
from typing import TypeVar

MAX_REMEMBERED = 100
NAME_CHARS = 4096

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")

T = TypeVar("T")


def remember(recent: dict[str, T], key: str, value: T) -> None:
    recent.pop(key, None)
    recent[key] = value
    if len(recent) > MAX_REMEMBERED:
        del recent[next(iter(recent))]


def is_sound(folder: str) -> bool:
    """Tell whether a working folder may be kept unmasked: projects are looked up by it."""
    return len(folder) <= NAME_CHARS and not _CONTROL.search(folder)
