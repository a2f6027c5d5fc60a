"""Picks the lines that state an error out of a tool's result."""

import re
from itertools import islice

MAX_CHARS = 1400
_LINE_CHARS = 300
_SCANNED_CHARS = 40_000  # at each end: builds fail early, and test runners sum up late

# Every line that states an error holds one of these.
_HINTS = ("rror", "RROR", "ERR!", "FAIL", "panic", "atal", "ATAL", "xception", "✗", "✕", "denied")
_STATES_ERROR = re.compile(
    r"^\W{0,8}(?:\[[^\]]{1,40}\] ?)?(?:(?i:error|fatal)(?:\[\w+\]| TS\d+)?:|FAIL|ERROR\b|panic:"
    r"|[\w.]*(?:Error|Exception)\b(?::| \[|\)|$)|npm ERR!)"
    r"|^\s*[✗✕] |: (?:fatal )?error\b(?: \w+)?[:\[]| - error TS|panicked at|: Permission denied"
)
_FILLED_LINE = re.compile(r"^[^\S\n]*+\S.*", re.M)
_EXIT_CODE = re.compile(r"(?:Error: )?Exit code -?\d+\s*")


def error_lines(result: str, failed: bool) -> str:
    """Return the error lines of a result; of a failure that has none, its first and last."""
    if len(result) > 2 * _SCANNED_CHARS:
        result = f"{result[:_SCANNED_CHARS]}\n{result[-_SCANNED_CHARS:]}"
    if failed and (code := _EXIT_CODE.match(result)):
        result = result[code.end() :]
    if failed and len(result) <= MAX_CHARS:
        return result.strip()

    chosen: list[str] = []
    for start in sorted(_hinted_lines(result)):
        if states_error(result[start : start + _LINE_CHARS].partition("\n")[0]):
            # The detail usually follows the headline.
            chosen += (line[0] for line in islice(_FILLED_LINE.finditer(result, start), 3))
    if failed:
        lines = _FILLED_LINE.findall(result)
        chosen += [*lines[:6], *lines[-6:]]
    return "\n".join(dict.fromkeys([line[:_LINE_CHARS] for line in chosen]))[:MAX_CHARS]


def _hinted_lines(text: str) -> set[int]:
    """Return where the lines that may state an error start."""
    starts = set()
    for hint in filter(text.__contains__, _HINTS):
        end = 0
        while end >= 0 and (found := text.find(hint, end)) >= 0:
            starts.add(text.rfind("\n", 0, found) + 1)
            end = text.find("\n", found)
    return starts


def states_error(line: str) -> bool:
    return bool(_STATES_ERROR.search(line))
