"""Each command that ran, by fingerprint, so that a failing one can be seen to pass later."""

import re
from collections.abc import Iterator
from zlib import crc32

from recalld.index.fact import Fact
from recalld.transcripts.model import Action, Entry, Kind

_READ_CHARS = 300
_PREAMBLE = re.compile(r"(?:cd \S+ *(?:&&|;|\n)\s*|\w+=\S* +|timeout \d+ +)*")
# These cure nothing, and an error in their output is being quoted, not raised.
_ONLY_LOOKS = re.compile(
    r"(?:cat|echo|find|grep|head|ls|pwd|rg|sed -n|sleep|tail|wc|which"
    r"|git (?:blame|diff|grep|log|show|status)|gh \w+ (?:list|view))(?: [^>]*)?"
)
_LAUNCHERS = re.compile(
    r"(?:(?:(?:uv|poetry|pipenv|npm|pnpm|yarn|bun|mise) (?:run|exec)|bundle exec"
    r"|python3? (?:-m|manage\.py)) )+"
)


def find(entry: Entry) -> Iterator[tuple[int, int, bool]]:
    words = essence(entry.call.subject) if entry.call else []
    if words and not _ONLY_LOOKS.fullmatch(" ".join(words)):
        yield fingerprint(words), fingerprint(_program(words)), entry.failed


def essence(command: str) -> list[str]:
    """Leave out what changes between two runs of one check: its setting, and its filters."""
    preamble = _PREAMBLE.match(command, 0, _READ_CHARS)
    start = preamble.end() if preamble else 0
    kept = command[start : start + _READ_CHARS].partition("\n# ")[0]
    return kept.partition(" 2>")[0].partition(" | ")[0].split()


def _program(words: list[str]) -> list[str]:
    """Two words, as in `go test`; or a launcher and what it starts, as in `uv run pytest`."""
    launchers = _LAUNCHERS.match(" ".join(words))
    return words[: len(launchers[0].split()) + 1 if launchers else 2]


def fingerprint(words: list[str]) -> int:
    return crc32(" ".join(words).encode())


FACT = Fact(
    "runs", ("command", "program", "failed"), find, kinds=[Kind.RESULT], actions=[Action.RUN]
)
