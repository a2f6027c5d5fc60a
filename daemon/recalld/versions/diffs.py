"""Says what changed between two versions. Texts are masked whole, before they are compared."""

import re
from collections.abc import Callable
from difflib import unified_diff

from recalld.versions.replay import Version

_CONTEXT = 3
_MOST_COMPARED = 4000  # the time grows with the square of the lines
_HEADER = re.compile(r"(?<= [-+])\d+")


def diff_of(version: Version, before: Version | None, clean: Callable[[str], str]) -> str:
    """Without both versions whole, it is what the edit itself replaced."""
    if version.content.is_whole and (before.content.is_whole if before else version.change):
        return _unified(clean(before.content.text) if before else "", clean(version.content.text))
    replacements = version.change.replacements if version.change else ()
    hunks = (_unified(clean(r.old), clean(r.new)) for r in replacements)
    return re.sub(r"(?m)^@@ .* @@$", "@@", "".join(hunks))


def _unified(old: str, new: str) -> str:
    was, now = (text.removesuffix("\n").split("\n") if text else [] for text in (old, new))
    skipped = max(0, _shared(was, now) - _CONTEXT)
    was, now = was[skipped:], now[skipped:]
    tail = max(0, _shared(was[::-1], now[::-1]) - _CONTEXT)
    was, now = was[: len(was) - tail], now[: len(now) - tail]
    if len(was) + len(now) > _MOST_COMPARED:
        lines = [f"@@ -1,{len(was)} +1,{len(now)} @@"]
        lines += [*(f"-{line}" for line in was), *(f"+{line}" for line in now)]
    else:
        lines = list(unified_diff(was, now, n=_CONTEXT, lineterm=""))[2:]

    def moved(line: str) -> str:
        return _HEADER.sub(lambda n: str(int(n[0]) + skipped), line) if line[0] == "@" else line

    return "".join(f"{moved(line)}\n" for line in lines)


def _shared(one: list[str], other: list[str]) -> int:
    differing = (n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differing, min(len(one), len(other)))
