"""Tells which commands are checks (tests, linters, builds), and from their output how they went."""

import re
from itertools import islice
from typing import NamedTuple

from recalld.index.shell import commands, steps
from recalld.paths import absolute

COMMAND_CHARS = 160
ERROR_CHARS = 300
UNNAMED = "?"  # stands for failures that the output does not name
_SCANNED_CHARS = 3000  # at each end
_MOST_FAILURES = 50

_HINTS = re.compile("test|lint|build|check|vet|tsc|mypy|ruff|clippy|compile|spec|make|tox|ci|ver")
_WRAPPERS = re.compile(
    r"[\s(]*(?:(?:\w+=(?:\"[^\"]*\"|\S*+)|env|time|nice|rtk|timeout \d+\w?|npx|bunx|python3? -m"
    r"|(?:uv|poetry) run|(?:bundle|pnpm) exec|mise (?:exec|x) --) ++){0,9}(?:[\w.~/-]*/)?"
)
_CHECK = re.compile(
    r"(?:go|cargo|mix|dotnet|swift|deno|mvnw?|gradlew?|bazel|zig|flutter|rails|rake|make|just|task"
    r"|(?:npm|pnpm|yarn|bun|mise|nx|turbo|composer)(?: +-[\w-]++(?:[ =][^-\s]\S*+)?){0,4}"
    r"(?: +run)?)"
    r" +(?P<task>tests?|lint|vet|clippy|credo|build|compile|type-?check|check|verify|ci(?<!npm ci))"
    r"(?:[:-](?P<suite>[\w:-]+))?(?!\S)"
    r"|(?P<tool>pytest|unittest|tox|jest|vitest|rspec|phpunit|ctest|playwright test|tsc|mypy"
    r"|pyright|eslint|ruff check|flake8|pylint|rubocop|shellcheck|staticcheck|golangci-lint run"
    r"|markdownlint[\w-]*)(?!\S)"
)
_REDIRECTION = re.compile(r"(?<! ) ++\d?>+&? ?\S+")
_QUIET = re.compile(r"(?:cd|echo|export|source|\.|set|printf|pwd|true|gofmt)(?:\s|$)|\W*$|.*fmt")
_FAILED = re.compile(
    r"^(?:\[[\w:-]+\] )?[ \t]*(?:--- FAIL|FAIL(?:ED)?\b|panic: |\(fail\) |[✗✕] |E {3}|\*\* \("
    r"|error\[\w+\]: |(?:vet: )?\S+\.\w+(?::\d+:\d+:(?! warning| note)|\(\d+,\d+\): error"
    r"|:\d+: error:) )",
    re.M,
)
_COUNTED = re.compile(
    r"^(?:\[[\w:-]+\] ?|Tests?(?: Suites| Files)?:?|Found|\d+ [a-z]+,|[ \t=✖│]++){0,6}"
    r"[1-9]\d* (?:fail(?:ed|ures?|ing)?\b|errors?\b|issues?:)|^\[[\w:-]+\] ERROR|^npm ERR!",
    re.M,
)
# Passing tests log errors too, so these only describe a failure that is already known.
_LOGGED = re.compile(r"^.{0,100}?\b(?:error|Error|ERROR)\b", re.M)
_NOT_FOUND = re.compile(
    r"command not found|unrecognized subcommand|no task \S+ found|[Mm]issing script"
    r"|No rule to make|is not recognized as|E902|file or directory not found"
)
_PASSED = re.compile(
    r"^(?:\[[\w:-]+\] )?[ \t]*(?:ok\b|PASS)|\b(?:\d+ pass|0 (?:issues|fail|error)|[Nn]o issues)"
    r"|[Cc]hecks passed|built in|Finished in",
    re.M,
)
_FAILED_TEST = re.compile(
    r"^(?:(?:FAILED|ERROR) (?=\S{1,200}\.py\b)|--- FAIL: |test (?=\S{1,200} \.{3} FAILED)"
    r"|(?P<group> ?FAIL[ \t]{1,9}))(?P<name>\S{1,200})",
    re.M,
)
_FAULTY_FILE = re.compile(
    r"^(?:vet: | {0,9}--> )?(\S{1,200}\.\w{1,9})(?::\d+:\d+|\(\d+,\d+\): error|:\d+: error)", re.M
)
_RULER = re.compile(r"[━─=_-]{6,}")
NEVER_RAN = (
    "Command running in background",
    "Command was manually backgrounded",
    "Permission ",
    "Sibling tool call errored",
    "Cancelled: parallel tool call",
)
_TESTERS = ("test", "tox", "jest", "spec", "phpunit")
_SYNONYMS = {"compile": "build", "golangci-lint run": "lint", "eslint": "lint", "tsc": "typecheck"}


class Check(NamedTuple):
    command: str
    family: str  # such as test, build, lint or all; `test:e2e` for one suite
    error: str  # empty if it passed
    folders: str  # where each command ran, a line each; an empty line if that is not known
    failures: str = ""  # the tests or files that failed, a line each


def checks_in(command: str, output: str, failed: bool, cwd: str = "") -> list[Check]:
    """Return the checks whose outcome is known. A failure is laid to all of a line's checks."""
    if not _HINTS.search(command) or output.startswith(NEVER_RAN):
        return []
    checks: list[Check] = []
    is_alone = sets_exit_code = True
    is_filtered = is_piped = False
    folder = outside = cwd
    for step, separator in steps(command):
        outside = folder if step.startswith("(") else outside
        step = _unwrapped(step)
        if step.startswith(("cd ", "pushd ")):
            folder = _moved(folder, step)
        if is_piped:
            is_filtered |= not step.startswith(("tail", "head", "tee"))
        elif match := _CHECK.match(step):
            shown = " ".join(_REDIRECTION.sub("", step).split())[:COMMAND_CHARS]
            checks.append(Check(shown, _family(match), "", folder))
        elif not _QUIET.match(step):
            is_alone = False
        if step.endswith(")") and "(" not in step:  # a subshell ends
            folder = outside
        is_piped = separator == "|"
        sets_exit_code &= not checks or separator in ("&&", "")
    if not checks:
        return []
    if sets_exit_code and not failed:
        return checks

    # A pipe hides the exit code, and so does a later command: the output has to tell.
    whole = output
    if len(output) > 2 * _SCANNED_CHARS:
        output = f"{output[:_SCANNED_CHARS]}\n{output[-_SCANNED_CHARS:]}"
    if error := _error(output, is_certain=failed and sets_exit_code and is_alone):
        line = " && ".join(check.command for check in checks)
        folders = "\n".join(check.folders for check in checks)
        failure = Check(line, checks[-1].family, error, folders, _failures(whole, output) or error)
        return [] if _NOT_FOUND.search(output) else [failure]
    is_silent = output.strip() in ("", "(Bash completed with no output)") and not is_filtered
    return checks if not failed and (is_silent or _PASSED.search(output)) else []


def check_family(step: str) -> str:
    """Return what a step checks, such as `test` or `lint`; nothing if it is no check."""
    return _family(match) if (match := _CHECK.match(_unwrapped(step))) else ""


def _unwrapped(step: str) -> str:
    return step[wrapped.end() :] if (wrapped := _WRAPPERS.match(step)) else step


def _moved(folder: str, step: str) -> str:
    """Return where a `cd` leads; nothing if only the shell knew."""
    target = next(commands(step)).words[1:2] or ["-"]
    is_unknown = target[0] == "-" or any(sign in target[0] for sign in "$`\n")
    return "" if is_unknown else absolute(target[0], "" if target[0][:1] == "~" else folder)


def _failures(output: str, ends: str) -> str:
    """An error quotes only the first failure, so a rerun of that one must not pass for all."""
    named: list[str] = []
    tests: list[str] = []
    for match in islice(_FAILED_TEST.finditer(output), _MOST_FAILURES):
        if match["group"]:  # Go names a package after its tests, and Jest names only a file
            named += [f"{match['name']} {test}" for test in tests] or [match["name"]]
            tests = []
        else:
            tests.append(match["name"])
    named += tests
    named = named or [match[1] for match in islice(_FAULTY_FILE.finditer(output), _MOST_FAILURES)]
    counted = _COUNTED.search(ends)
    count = int(re.findall(r"\d{1,9}", f"0 {counted[0]}")[-1]) if counted else 0
    is_partial = count > max(len(named), 1) or len(named) >= _MOST_FAILURES
    return "\n".join(dict.fromkeys(named + [UNNAMED] * is_partial))


def _error(output: str, is_certain: bool) -> str:
    match = _FAILED.search(output) or _COUNTED.search(output)
    if not match and is_certain:
        match = _LOGGED.search(output)
    if not match:
        return " ".join(output.split())[-ERROR_CHARS:] or "(no output)" if is_certain else ""
    lines = output[match.start() :].strip().split("\n", 3)[:3]  # the detail follows the headline
    return " ".join(_RULER.sub("", " ".join(lines)).split())[:ERROR_CHARS]


def _family(check: re.Match[str]) -> str:
    name = check["task"] or check["tool"]
    if name in ("check", "verify", "ci") and not check["suite"]:
        return "build" if check[0].startswith("cargo") else "all"
    family = "test" if any(word in name for word in _TESTERS) else _SYNONYMS.get(name, name)
    return f"{family}:{check['suite']}" if check["suite"] else family
