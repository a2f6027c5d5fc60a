"""Tells which commands are checks (tests, linters, builds), and from their output how they went."""

import re
from typing import NamedTuple

COMMAND_CHARS = 160
ERROR_CHARS = 300
_SCANNED_CHARS = 3000  # at each end

_HINTS = re.compile("test|lint|build|check|vet|tsc|mypy|ruff|clippy|compile|spec|make|tox|ci|ver")
_HEREDOC = re.compile(r"<<-? ?['\"]?(\w+).*?(?:\n\1\b|\Z)", re.S)
_STEP = re.compile(r"""((?:'[^']*'|"[^"]*"|>&|\\\n|[^;&|\n])+)(&&|\|\||[;&|\n]|$)""")
_WRAPPERS = re.compile(
    r"[\s(]*(?:(?:\w+=(?:\"[^\"]*\"|\S*)|env|time|nice|rtk|timeout \d+\w?|npx|bunx|python3? -m"
    r"|(?:uv|poetry) run|(?:bundle|pnpm) exec|mise (?:exec|x) --) +)*(?:[\w.~/-]*/)?"
)
_CHECK = re.compile(
    r"(?:go|cargo|mix|dotnet|swift|deno|mvnw?|gradlew?|bazel|zig|flutter|rails|rake|make|just|task"
    r"|(?:npm|pnpm|yarn|bun|mise|nx|turbo|composer)(?: +--?[\w-]+(?:[ =][^-\s]\S*)?)*(?: +run)?)"
    r" +(?P<task>tests?|lint|vet|clippy|credo|build|compile|type-?check|check|verify|ci(?<!npm ci))"
    r"(?:[:-][\w:-]+)?(?!\S)"
    r"|(?P<tool>pytest|unittest|tox|jest|vitest|rspec|phpunit|ctest|playwright test|tsc|mypy"
    r"|pyright|eslint|ruff check|flake8|pylint|rubocop|shellcheck|staticcheck|golangci-lint run"
    r"|markdownlint[\w-]*)(?!\S)"
)
_REDIRECTION = re.compile(r" +\d?>+&? ?\S+")
_QUIET = re.compile(r"(?:cd|echo|export|source|\.|set|printf|pwd|true|gofmt|#)(?:\s|$)|\W*$|.*fmt")
_FAILED = re.compile(
    r"^\s*(?:--- FAIL|FAIL(?:ED)?\b|panic: |\(fail\) |[✗✕×] |E {3}|\*\* \(|error(?:\[\w+\])?: "
    r"|npm ERR!|\[[\w:-]+\] ERROR).*"
    r"|^(?:\[[\w:-]+\] )?(?:vet: )?\S+\.\w+(?::\d+:\d+:|\(\d+,\d+\): error|:\d+: error:) .*"
    r"|^.{0,80}\b[1-9]\d* (?:fail(?:ed|ures?|ing)?\b|errors?\b(?! wrapped)|issues?:).*",
    re.M,
)
_PASSED = re.compile(
    r"^(?:\[[\w:-]+\] )?\s*(?:ok\b|PASS)|\b(?:\d+ pass|0 (?:issues|fail|error)|[Nn]o issues)"
    r"|[Cc]hecks passed|built in|Finished in",
    re.M,
)
_NEVER_RAN = ("Command running in background", "Command was manually backgrounded", "Permission ")
_TESTERS = ("test", "tox", "jest", "spec", "phpunit")
_SYNONYMS = {"compile": "build", "golangci-lint run": "lint", "eslint": "lint", "tsc": "typecheck"}


class Check(NamedTuple):
    command: str
    family: str  # test, build, lint, or the name of a tool that no other stands in for
    error: str  # empty if it passed


def checks_in(command: str, output: str, failed: bool) -> list[Check]:
    """Return the checks whose outcome is known. A failure is laid to all of a line's checks."""
    if not _HINTS.search(command) or output.startswith(_NEVER_RAN):
        return []
    steps = _STEP.findall(_HEREDOC.sub("", command) if "<<" in command else command)
    checks: list[Check] = []
    is_alone = sets_exit_code = True
    is_filtered = is_piped = False
    for step, separator in steps:
        step = step[_end(_WRAPPERS, step) :]
        if is_piped:
            is_filtered |= not step.startswith(("tail", "head", "tee"))
        elif match := _CHECK.match(step):
            shown = " ".join(_REDIRECTION.sub("", step).split())[:COMMAND_CHARS]
            checks.append(Check(shown, _family(match["task"] or match["tool"]), ""))
        elif not _QUIET.match(step):
            is_alone = False
        is_piped = separator == "|"
        sets_exit_code &= not checks or separator in ("&&", "")
    if not checks:
        return []
    if sets_exit_code and not failed:
        return checks

    # A pipe hides the exit code, and so does a later command: the output has to tell.
    if len(output) > 2 * _SCANNED_CHARS:
        output = f"{output[:_SCANNED_CHARS]}\n{output[-_SCANNED_CHARS:]}"
    error = _error(output)
    if not error and failed and sets_exit_code and is_alone:
        error = " ".join(output.split())[-ERROR_CHARS:] or "(no output)"
    if error:
        return [Check(" && ".join(c.command for c in checks), checks[-1].family, error)]
    is_silent = output.strip() in ("", "(Bash completed with no output)") and not is_filtered
    return checks if not failed and (is_silent or _PASSED.search(output)) else []


def _error(output: str) -> str:
    if not (match := _FAILED.search(output)):
        return ""
    lines = output[match.start() :].strip().split("\n", 3)[:3]  # the detail follows the headline
    return " ".join(" ".join(lines).split())[:ERROR_CHARS]


def _family(name: str) -> str:
    if any(word in name for word in _TESTERS):
        return "test"
    return _SYNONYMS.get(name, name)


def _end(pattern: re.Pattern[str], text: str) -> int:
    match = pattern.match(text)
    return match.end() if match else 0
