"""Reduces an error to the words that stay the same each time it happens."""

import re

from recalld.index.error_lines import error_lines, states_error

MOST_SIGNATURES = 4
SHORT_OUTPUT_LINES = 2
_LINE_CHARS = 600

_LOCATION = re.compile(r"\.\w{1,6}(?::\d+|\(\d+,\d+\))")
# A runner's last word on a package or a task says that it failed, and not why.
_VERDICT = re.compile(
    r"(?:FAIL|ok)\s+[^\s:]*/[^\s:]*(?:\s+(?:[\d.]+m?s|[(\[].*))?|.*ERROR task failed"
)
_TROUBLE = re.compile(
    r"(?i)(?<![\w/-])(?:errors?|fail(?:ed|ure)|cannot|can't|could not|unable|not found|no such"
    r"|invalid|unknown|undefined|unexpected|missing|denied|refused|rejected|needed|conflict)\b"
    r"|エラー|失敗|ません"
)
_FOLDERS = re.compile(r"""(?<![^\s'"`(=\[])[^\s'"`(=\[]*[/\\](?=[\w.@-])""")
_STATUS = re.compile(r"(?i)\b(http|status|code|error)\W{1,3}([45]\d\d)\b")
_TOKEN = re.compile(r"\S+")
_UUID = re.compile(r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b")
_WORD = re.compile(r"\w+")
# Numbers with or without a unit, hashes, addresses and made-up names of temporary files.
_VARYING = re.compile(r"\d\w*|(?=.*\d)[0-9a-f]{4,}|tmp\w+|[a-z_]+\d{4,}\w*")
_GENERIC = frozenset(
    """a an and are as at be by can cannot could did do does error errors err exception exit exited
    fail failed failure failures fatal for from found has in is it line no not of on or passed
    the to was warning with code status command process file files directory such test tests
    traceback most recent call last expected got received actual true false none null nil assert
    assertionerror npm make build run script timed out timeout permission denied unknown invalid
    usage bash sh zsh eval ok elifecycle task stderr stdout""".split()  # noqa: SIM905
)


def signatures(output: str) -> dict[str, str]:
    """Return the signatures of the lines that tell an error from others, with those lines."""
    lines = [line.strip() for line in error_lines(output, failed=True).split("\n")]
    lines = [line for line in lines if not _VERDICT.fullmatch(line)]
    stating = [line for line in lines if states_error(line)]
    troubled = [line for line in lines if _TROUBLE.search(line) or _LOCATION.search(line)]
    # A bare headline leaves the telling to other lines, but most of a long output is progress.
    for chosen in (stating, troubled, lines if len(lines) <= SHORT_OUTPUT_LINES else []):
        found = {signature(line): line for line in chosen}
        if telling := [item for item in found.items() if _is_telling(*item)]:
            return dict(telling[:MOST_SIGNATURES])
    return {}


def signature(text: str) -> str:
    """Leave out folders, places in code, numbers, hashes and durations."""
    lines = (_STATUS.sub(r"\1 status_\2_", line[:_LINE_CHARS]) for line in text.split("\n"))
    steady = _TOKEN.sub(_without_place, _UUID.sub("", "\n".join(lines)).replace('", line ', ":"))
    return " ".join(w.lower() for w in _WORD.findall(steady) if not _VARYING.fullmatch(w))


def specific_words(signed: str) -> list[str]:
    return [
        word
        for word in dict.fromkeys(signed.split())
        if word not in _GENERIC and len(word) > 1 and not word.startswith("status_")
    ]


def _without_place(token: re.Match[str]) -> str:
    text = token[0]
    if place := _LOCATION.search(text):
        return text[place.end() :]
    return _FOLDERS.sub(" ", text) if "/" in text or "\\" in text else text


def _is_telling(signed: str, line: str) -> bool:
    specific = specific_words(signed)
    is_sentence = len(specific) == 1 and not specific[0].isascii() and len(specific[0]) > 7
    names_something = any("_" in word or len(word) > 11 for word in specific)
    return len(specific) > 1 or is_sentence or (names_something and len(line.split()) > 1)
