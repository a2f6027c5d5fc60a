"""Tells whether later runs checked all that an earlier one did. In doubt, a failure stands."""

import re
from itertools import zip_longest
from typing import NamedTuple

from recalld.history.actions import Check
from recalld.index.check_commands import UNNAMED, check_family
from recalld.paths import below, comparable

_TEST_NAME = re.compile(
    r"(?: (?:-run|-k|-t|--grep)[ =]['\"^]*|::|(?<=\w)\||^cargo test )(\w++)(?!::)"
)
_PATH = re.compile(r" ([\w.-]*/[\w./-]*|\w[\w.-]*\.[a-z]{1,4})(?= |::|$)")
# Each of these picks a package or some of the tests.
_SELECTION = re.compile(
    r"(?<= )(?:-m|-p(?! no:)|-w|-C|-F|--(?:prefix|filter|workspace|package|project|cwd|dir|ignore"
    r"|deselect|test))[ =](?:'[^']*'|\"[^\"]*\"|[^-\s]\S*)|(?<= )(?:--lib|--doc|-short)(?!\S)"
)
_RUNS_NOTHING = re.compile(
    r" (?:--(?:co|collect-only|fixtures|markers|list|listTests|no-run|dry-run|help|version)"
    r"|-list|-h)(?![\w-])"
)
_FAILED_TEST = re.compile(r"FAIL|^E |\(fail\)|[✗✕]|\d fail|panic: ")
_WHOLE_SUITES = ("all", "ci", "fix")
_ANY_LANGUAGE = ("make", "just", "task", "mise", "bazel")
# By the ending of a language's files. Any other program stands only for itself.
_PROGRAMS = {
    "py": "pytest unittest tox mypy pyright ruff flake8 pylint",
    "js": "npm pnpm yarn bun deno nx turbo jest vitest tsc eslint",
    "go": "go staticcheck golangci-lint",
    "rs": "cargo",
    "rb": "rails rake rspec rubocop",
    "php": "composer phpunit",
    "java": "mvn mvnw gradle gradlew",
}
_LANGUAGES = {program: ending for ending, names in _PROGRAMS.items() for program in names.split()}
_SOURCE = re.compile(r"\w\.(?:(py|go|rs|rb|php|java)|[jt]sx?)\b")
_DESCENDING = ("py", "rs")  # their tools also check the packages in the folders below


class Step(NamedTuple):
    """One command of a line of checks."""

    command: str
    family: str
    folder: str
    language: str  # empty if it may be any
    names: list[str]  # the tests that it is limited to
    paths: list[str]  # likewise
    passed: bool


def steps_of(run: Check) -> list[Step]:
    steps = []
    for command, folder in zip_longest(
        run.command.split(" && "), run.folders.split("\n"), fillvalue=""
    ):
        program = command.partition(" ")[0]
        language = _LANGUAGES.get(program, program)
        if program in _ANY_LANGUAGE:
            source = _SOURCE.search(run.error)
            language = (source[1] or "js") if source else ""
        found = _PATH.findall(_SELECTION.sub("", command))
        paths = list(filter(None, ("/".join(p.strip("./").split("/")[-2:]) for p in found)))
        family, names = check_family(command) or run.family, _TEST_NAME.findall(command)
        steps.append(Step(command, family, folder, language, names, paths, not run.error))
    return steps


def is_settled(run: Check, later: list[Step]) -> bool:
    """Tell whether the later steps, taken together, say all that a run did."""
    steps = steps_of(run)
    if _FAILED_TEST.search(run.error):  # so the line's linters and builds are not to blame
        steps = [step for step in steps if step.family.startswith("test")] or steps
    return all(_is_repeated(step, run.failures.splitlines(), later) for step in steps)


def _is_repeated(earlier: Step, failures: list[str], later: list[Step]) -> bool:
    alike = [step for step in later if _is_alike(step, earlier)]
    if any(step.command == earlier.command or not (step.names or step.paths) for step in alike):
        return True
    # Narrow runs must reach all that the earlier one was limited to, or else all that failed.
    targets = [f"{p} {n}" for p in earlier.paths or [""] for n in earlier.names or [""]]
    return any(
        wanted and all(any(_reaches(step, target) for step in alike) for target in wanted)
        for wanted in (targets, failures)
    )


def _is_alike(later: Step, earlier: Step) -> bool:
    """Tell whether a step ran the same kind of check in the same place, if only on some tests."""
    if not _is_in_reach(earlier, later):
        return False
    if later.command == earlier.command:
        return True
    if _RUNS_NOTHING.search(later.command) or _selection(later) - _selection(earlier):
        return False
    if later.language and earlier.language and later.language != earlier.language:
        return False
    if later.family == "all" and not earlier.passed:
        return True
    family, _, suite = later.family.partition(":")
    earlier_family, _, earlier_suite = earlier.family.partition(":")
    is_built = family == "test" and earlier_family == "build" and later.passed
    if family != earlier_family and not is_built:
        return False
    if later.names or later.paths or suite in _WHOLE_SUITES:
        return True
    if earlier_suite in ("", *_WHOLE_SUITES):
        return not suite or suite in earlier.command
    return earlier_suite in later.command


def _selection(step: Step) -> set[str]:
    return {found.replace("=", " ") for found in _SELECTION.findall(step.command)}


def _is_in_reach(earlier: Step, later: Step) -> bool:
    if not (earlier.folder and later.folder):
        return True
    if later.language in _DESCENDING and below(earlier.folder, later.folder):
        return True
    # What `~` stood for is not recorded.
    one, other = sorted((comparable(earlier.folder), comparable(later.folder)))
    return one == other or (other.startswith("~/") and one.endswith(other[1:]))


def _reaches(step: Step, target: str) -> bool:
    """`target` names a test, its file or package, or both."""
    if target == UNNAMED:
        return False
    words = re.sub(r"[^\w.-]+", " ", f" {target} ")
    has_path = any(f" {path.replace('/', ' ')} " in words for path in step.paths)
    if not step.names:
        return has_path
    # Only an id such as `a.py::test_x` is exact. The other names are patterns.
    has_name = any((f" {n} " if f"::{n}" in step.command else n) in words for n in step.names)
    return has_name and (has_path or not step.paths or not re.search("[./]", target))
