"""The lines in which an edit landed, which may name as a secret what it holds as a bare value.

They are masked for every edit that is indexed, so only those that can matter are given.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from recalld.transcripts.contents import Replacement


def in_hunk(lines: Iterable[str]) -> Iterator[str]:
    """Yield each change as it was and as it became, below the line before it, which may name it."""
    above = ""
    signed = (line for line in lines if not line.startswith("\\"))  # "No newline at end of file"
    for is_changed, group in groupby(signed, lambda line: line.startswith(("-", "+"))):
        run = list(group)
        if not is_changed:
            above = run[-1][1:]
            continue
        old, new = ([line[1:] for line in run if line[0] == sign] for sign in "-+")
        # Unless lines were changed in place, those after the first are whole in the edit's text.
        count = len(old) if len(old) == len(new) else 1
        yield from ("\n".join([above, *side[:count]]) for side in (old, new) if side)


def in_diff(diff: str) -> Iterator[str]:
    for hunk in f"\n{diff}".split("\n@@")[1:]:
        yield from in_hunk(hunk.split("\n")[1:])


def in_file(before: str, replacements: Sequence[Replacement]) -> Iterator[str]:
    """For an edit with no hunks. Only what it replaced within a line is found."""
    signed = []
    for line in before.split("\n"):
        after = line
        for replacement in replacements:
            after = after.replace(replacement.old, replacement.new) if replacement.old else after
        signed += [f" {line}"] if after == line else [f"-{line}", f"+{after}"]
    return in_hunk(signed)
