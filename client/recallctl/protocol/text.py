"""How the daemon and its clients both write ids, names and amounts."""

import os
import time
from collections.abc import Sequence
from datetime import datetime

_DIRECTION_CHANGES = [*range(0x202A, 0x202F), *range(0x2066, 0x206A)]
_CONTROLS = dict.fromkeys([*range(9), *range(11, 32), *range(127, 160), *_DIRECTION_CHANGES])
SHORT_ID_CHARS = 8


def safe(text: str) -> str:
    """Drop control characters. The daemon already has; this is the last guard."""
    return text.translate(_CONTROLS)


def sequel_label(kind: str) -> str:
    labels = {"fix": "Fixed", "decision": "Settled", "objection": "The user objected"}
    return labels.get(kind, "The user then said")


def short_id(id: str) -> str:
    """Shorten the uuids in an id. Other names are kept: they may share their start."""
    uuids = ((part, part.partition("@")[0]) for part in id.split(":"))  # @ names a teammate
    parts = (p[:SHORT_ID_CHARS] if len(u) == 36 and u.count("-") == 4 else p for p, u in uuids)
    return ":".join(parts)


def is_lesson_id(id: str) -> bool:
    """A lesson's or a note's whole id. No uuid starts like it."""
    return len(id) == 11 and id[0] in "ln" and not id[1:].strip("0123456789abcdef")


def project_name(path: str) -> str:
    return path.replace("\\", "/").rstrip("/").rpartition("/")[2] or path or "(no project)"


def clipped(text: str, most: int, reach: int = 0) -> str:
    """Cut to `most` characters and show the cut: at a space, if one is within `reach` of it."""
    if len(text) <= most:
        return text
    start = text[: most - 1].rstrip()
    space = start.rfind(" ", max(0, most - reach))
    return f"{start[:space] if space > 0 else start}…"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def size(count: float) -> str:
    for unit in ("B", "kB", "MB"):
        if count < 1000:
            return f"{count:.0f} {unit}" if count >= 10 or unit == "B" else f"{count:.1f} {unit}"
        count /= 1000
    return f"{count:.1f} GB"


def amount(count: float) -> str:
    """Write a number in three digits, as in 840, 12.3k or 1.05B."""
    for unit in ("", "k", "M"):
        if count < 999.5:
            return f"{count:.3g}{unit}"
        count /= 1000
    return f"{count:,.0f}B" if count >= 100 else f"{count:.3g}B"


def dollars(cost: float | None, is_partial: bool = False) -> str:
    return "unpriced" if cost is None else f"${cost:,.2f}{'+' if is_partial else ''}"


def some(items: Sequence[str], most: int, separator: str = ", ") -> str:
    more = len(items) - most
    return separator.join(items[:most]) + (f" and {more} more" if more > 0 else "")


def ranges(numbers: Sequence[int]) -> str:
    """Write rising numbers as in `3-5, 9`."""
    held = set(numbers)
    ends = zip(
        (n for n in numbers if n - 1 not in held),
        (n for n in numbers if n + 1 not in held),
        strict=True,
    )
    return ", ".join(str(first) if first == last else f"{first}-{last}" for first, last in ends)


def local_time(timestamp: str) -> str:
    """Turn the daemon's ISO time into the reader's, to the minute."""
    seconds = datetime.fromisoformat(timestamp).timestamp()
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(seconds))


def local_zone() -> str:
    """Name the caller's time zone for the daemon, which may have been started in another."""
    name = os.environ.get("TZ", "").removeprefix(":")
    if "TZ" not in os.environ:
        name = os.path.realpath("/etc/localtime").partition("zoneinfo/")[2]
    if name and not os.path.isabs(name) and os.path.isfile(f"/usr/share/zoneinfo/{name}"):
        return name
    return time.strftime("%z")
