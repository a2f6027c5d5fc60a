"""Picks the lines that state an error out of a tool's result."""

import re

MAX_CHARS = 1400
_LINE_CHARS = 300
_SCANNED_CHARS = 40_000  # at each end: builds fail early, and test runners sum up late

_HINTS = ("rror", "RROR", "ERR!", "FAIL", "panic", "atal", "xception", "✗", "✕", "denied")
_STATES_ERROR = re.compile(
    r"^\W{0,8}(?:\[[^\]]{1,40}\] ?)?(?:(?i:error|fatal)(?:\[\w+\]| TS\d+)?:|FAIL|ERROR\b|panic:"
    r"|[\w.]*(?:Error|Exception)\b(?::| \[|\)|$)|npm ERR!)"
    r"|^\s*[✗✕] |: (?:fatal )?error\b(?: \w+)?[:\[]| - error TS|panicked at|: Permission denied"
)
_EXIT_CODE = re.compile(r"(?:Error: )?Exit code -?\d+\s*")


def error_lines(result: str, failed: bool) -> str:
    """Return the error lines of a result; of a failure that has none, its first and last."""
    if len(result) > 2 * _SCANNED_CHARS:
        result = f"{result[:_SCANNED_CHARS]}\n{result[-_SCANNED_CHARS:]}"
    if not failed and not any(hint in result for hint in _HINTS):
        return ""
    if failed and (code := _EXIT_CODE.match(result)):
        result = result[code.end() :]
    if failed and len(result) <= MAX_CHARS:
        return result.strip()

    lines = [line[:_LINE_CHARS] for line in result.split("\n") if line and not line.isspace()]
    chosen: list[str] = []
    for number, line in enumerate(lines):
        if _STATES_ERROR.search(line):
            chosen += lines[number : number + 3]  # the detail usually follows the headline
    if failed:
        chosen += [*lines[:6], *lines[-6:]]
    return "\n".join(dict.fromkeys(chosen))[:MAX_CHARS]


def states_error(line: str) -> bool:
    return bool(_STATES_ERROR.search(line))
