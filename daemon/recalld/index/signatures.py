"""Reduces an error to the words that stay the same each time it happens."""

import re
from itertools import islice, pairwise

from recalld.index.error_lines import error_lines, states_error

MOST_SIGNATURES = 4
MOST_KINDS = 8
_WORDS_THAT_TELL = 3
_SCANNED_CHARS = 20_000  # at each end
SHORT_OUTPUT_LINES = 2
_LINE_CHARS = 600

_LOCATION = re.compile(r"\.\w{1,6}(?::\d+|\(\d+,\d+\))")
# A runner's last word on a package or a task says that it failed, and not why.
_VERDICT = re.compile(
    r"(?:FAIL|ok)\s+[^\s:]*/[^\s:]*(?:\s+(?:[\d.]+m?s|[(\[].*))?|.*ERROR task failed"
)
_SAYS_NOTHING = re.compile(
    rf"{_VERDICT.pattern}|(?:Error: )?Exit code -?\d+|[$>] .*"
    r"|\[Request interrupted.*|Traceback \(most.*|File \".*|at .*|\d* *\d* *[│|].*"
)
_JUDGES = re.compile(
    r"^\W*(?:FAIL(?!ED: )|[×✖✘✗✕]|fail\))|Assertion"
    r"|^(?:\w+\.)*(?!Module|Import|File)\w+Error: |\bexpect\("
)
_TROUBLE = re.compile(
    r"(?i)(?<![\w/-])(?:errors?|fail(?:ed|ure)|cannot|can't|could not|unable|not found|no such"
    r"|illegal|unrecognized|ignored|not allowed|no matches|invalid"
    r"|unknown|undefined|unexpected|missing|denied|refused|rejected|needed|conflict)\b"
    r"|エラー|失敗|ません"
)
_FOLDERS = re.compile(r"""(?<![^\s'"`(=\[])[^\s'"`(=\[]*[/\\](?=[\w.@-])""")
_STATUS = re.compile(r"(?i)\b(http|status|code|error)\W{1,3}([45]\d\d)\b")
_TOKEN = re.compile(r"\S+")
_UUID = re.compile(r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b")
_WORD = re.compile(r"\w+")
_QUOTED = re.compile(r"""(?<!\w)(?:'[^']{0,300}'|"[^"]{0,300}"|`[^`]{0,300}`|‘[^’]{0,300}’)""")
_FILE = re.compile(r"[/\\]|\w\.[A-Za-z]\w{0,4}\b")
_LABELS = re.compile(r"^(?:[A-Za-z]+: ){1,2}|\(\w+\)$")
_MESSAGE = re.compile(r'"(?:message|error|msg)": ?"((?:[^"\\]|\\.){8,300})"')
_ONLY_WARNS = re.compile(
    r".{0,90}?\b(?:(?i:warning|hint|usage):|WARN|INFO\b|DEBUG\b)|\W*(?i:pass|ok)\b"
)
_MARKED = re.compile(r"[×✖✘❌⚠]|\W*\(fail\)|(?:\S+ ){0,3}error\b")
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


def telling_lines(output: str, failed: bool) -> dict[str, str]:
    """Return the kinds of error in a command's output, each with a line, the most telling first.

    A pipe hides the exit code, so a command that did not fail may have some too.
    """
    output = output[:_SCANNED_CHARS] + "\n" + output[_SCANNED_CHARS:][-_SCANNED_CHARS:]
    text = output if failed else error_lines(output, failed)
    lines = [line.strip() for line in _MESSAGE.findall(text) + text.split("\n")]
    lines = [line[:_LINE_CHARS] for line in dict.fromkeys(lines) if line]
    following = dict(pairwise(lines))
    lines = [line for line in lines if not _SAYS_NOTHING.fullmatch(line)]
    ranked, is_short = [], len(lines) <= SHORT_OUTPUT_LINES
    for place, line in enumerate(lines):
        is_stated = states_error(line) or _MARKED.match(line) or _LOCATION.search(line[:200])
        is_likely = failed and (_TROUBLE.search(line) or is_short)
        if (is_stated or is_likely) and not _ONLY_WARNS.match(line):
            kind = error_kind(line)
            words = min(len(specific_words(kind)), _WORDS_THAT_TELL)
            if len(kind.split()) > 1 or _is_telling(signature(line), line):
                # What an error announces with a colon is on its next line.
                detail = following.get(line, "") if line.endswith(":") else ""
                if not _SAYS_NOTHING.fullmatch(detail):
                    line = f"{line} {detail}"[:_LINE_CHARS].strip()
                ranked.append((-words - _WORDS_THAT_TELL * bool(is_stated) / 2, place, kind, line))
    found: dict[str, str] = {}
    for *_, kind, line in sorted(ranked):
        found.setdefault(kind, line)
    return dict(islice(found.items(), MOST_KINDS))


def error_kind(line: str) -> str:
    """Like `signature`, but also without the files and the quoted names that the line is about."""
    words = " ".join(word for word in _QUOTED.sub(" ", line).split() if not _FILE.search(word))
    # Each program that passes an error on labels it in its own way.
    bare = signature(_LABELS.sub("", words))
    return bare if len(bare.split()) > _WORDS_THAT_TELL + 1 else signature(words)


def is_about_code(line: str) -> bool:
    """Tell whether it is a verdict on the project's code, rather than on the command."""
    return bool(_LOCATION.search(line) or _JUDGES.search(line))


def file_named(line: str) -> str:
    """Return the name of the file that an error is located in, if any."""
    located = _LOCATION.search(line)
    return re.split(r"[\s/\\]", line[: located.start()])[-1] if located else ""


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
