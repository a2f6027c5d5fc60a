"""What stays the same between two runs of one check, so that a failing one is seen to pass."""

import re
from functools import lru_cache
from typing import NamedTuple

from recalld.history.scripts import script
from recalld.index.check_commands import check_family

_READ_CHARS = 300
_PREAMBLE = re.compile(r"(?:cd \S+ *(?:&&|;|\n)\s*|\w+=\S* +|timeout \d+ +)*")
_ONLY_LOOKS = re.compile(
    r"(?:cat|echo|find|grep|head|ls|pwd|rg|sed -n|sleep|tail|wc|which"
    r"|git (?:blame|diff|grep|log|show|status)|gh \w+ (?:list|view))(?: [^>]*)?"
)
_LAUNCHERS = re.compile(
    r"(?:(?:(?:uv|poetry|pipenv|npm|pnpm|yarn|bun|mise) (?:run|exec)|bundle exec"
    r"|python3? (?:-m|manage\.py)) )+"
)


class Essence(NamedTuple):
    words: frozenset[str]
    program: str  # two words, as in `go test`; or a launcher and what it starts: `uv run pytest`
    steps: int
    only_looks: bool  # so it cures nothing, and an error in its output is being quoted

    def covers(self, other: "Essence") -> bool:
        """Fewer arguments check more, as a whole suite does. Fewer steps check less."""
        is_as_wide = self.words <= other.words and self.steps >= other.steps
        return self.program == other.program and is_as_wide

    def adds_to(self, other: "Essence") -> bool:
        """It is the other with more arguments."""
        is_alike = self.program == other.program and self.steps == other.steps
        return is_alike and other.words < self.words


@lru_cache(maxsize=1024)
def essence(command: str) -> Essence:
    """Leave out a command's setting and its filters."""
    preamble = _PREAMBLE.match(command, 0, _READ_CHARS)
    start = preamble.end() if preamble else 0
    kept = command[start : start + _READ_CHARS].partition("\n# ")[0]
    words = kept.partition(" 2>")[0].partition(" | ")[0].split()
    text = " ".join(words)
    launchers = _LAUNCHERS.match(text)
    program = " ".join(words[: len(launchers[0].split()) + 1 if launchers else 2])
    only_looks = not words or bool(_ONLY_LOOKS.fullmatch(text))
    return Essence(frozenset(words), program, 1 + words.count("&&"), only_looks)


def check_steps(command: str) -> list[Essence]:
    """Return the steps that test, lint or build. Tests that pass show that the code builds."""
    families = {step: check_family(step).partition(":")[0] for step in script(command).steps}
    left_out = ("", "build") if "test" in families.values() else ("",)
    return [essence(step) for step, family in families.items() if family not in left_out]
