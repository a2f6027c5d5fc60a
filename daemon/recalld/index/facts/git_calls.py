"""The calls that set out to make a commit, open a pull request or change branch.

Whether they did is in `git_outputs`. The two are apart because a result knows only the start of
its command, and a commit often comes at the end of a long one.
"""

import posixpath
import re
from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

from recalld.index.fact import Fact
from recalld.index.shell import Command, commands
from recalld.transcripts.model import Entry, Kind

SUBJECT_CHARS = 200
OWN_SHELL = "!"  # stands for the call when the user ran the command

_MAX_SCRIPT_CHARS = 100_000
_REPLAYS = ("cherry-pick", "revert", "rebase")
_HINTS = ("commit", "pr create", "mr create", "checkout", "switch", *_REPLAYS)
_GIT_OPTIONS_WITH_VALUES = ("-C", "-c", "--git-dir", "--work-tree")
_MESSAGE = re.compile(r"-[aqsnve]*m(.*)|--message(?:=(.*))?", re.S)
_TITLE = re.compile(r"-t(.*)|--title(?:=(.*))?", re.S)
_HEAD = re.compile(r"-H(.*)|--head(?:=(.*))?", re.S)
_NEW_BRANCH = re.compile(r"-q?[bBcC]|--create")
_NOT_A_BRANCH = re.compile(r"[0-9a-f]{7,40}$|origin/|HEAD|.*[$~^*]|.*(?:\.[A-Za-z]*|/)$")
_ALL_FILES = re.compile(r"-[qsnv]*a\w*|--all")


class Aim(StrEnum):
    COMMIT = "commit"
    AMEND = "amend"
    REPLAY = "replay"  # a cherry-pick, revert or rebase, which makes any number of commits
    PULL_REQUEST = "pull_request"
    BRANCH = "branch"  # the subject is its name


class Step(NamedTuple):
    aim: Aim
    subject: str = ""
    directory: str = ""  # where the script went first
    staged: str = ""  # what the script gave to `git add`, a path a line


def find(entry: Entry) -> Iterator[tuple[int, str, str, str, str, str]]:
    call, text = entry.call, entry.text
    if call and entry.kind is Kind.COMMAND:
        steps = _steps(text)
    elif entry.kind is Kind.PROMPT and text.startswith("! "):
        steps = _steps(text[2:])
    elif call and entry.kind is Kind.CALL and opens_pull_request(call.tool):
        steps = [Step(Aim.PULL_REQUEST)]
    else:
        return
    for number, (aim, subject, directory, staged) in enumerate(steps):
        yield number, call.id if call else OWN_SHELL, aim.value, subject, directory, staged


def opens_pull_request(tool: str) -> bool:
    return tool.endswith(("create_pull_request", "create_merge_request"))


def _steps(script: str) -> list[Step]:
    if not any(map(script.__contains__, _HINTS)):
        return []
    steps: list[Step] = []
    directory = ""
    staged: list[str] = []
    for command in commands(script[-_MAX_SCRIPT_CHARS:]):
        program, *arguments = command.words
        program = posixpath.basename(program).removesuffix(".exe")
        if program in ("cd", "pushd") and arguments:
            directory = posixpath.join(directory, arguments[0])
        elif program in ("gh", "glab") and arguments[:2] in (["pr", "create"], ["mr", "create"]):
            if head := _value(_HEAD, arguments).rpartition(":")[2]:
                steps.append(Step(Aim.BRANCH, head, directory))
            steps.append(Step(Aim.PULL_REQUEST, _first_line(_value(_TITLE, arguments)), directory))
        elif program == "git":
            place = directory
            while arguments and arguments[0].startswith("-"):
                if arguments[0] == "-C" and arguments[1:]:
                    place = posixpath.join(place, arguments[1])
                del arguments[: 2 if arguments[0] in _GIT_OPTIONS_WITH_VALUES else 1]
            verb, *arguments = arguments or [""]
            if verb in ("add", "rm", "mv"):
                staged += [path for path in arguments if path[:1] != "-"] or ["."]
            elif verb in ("checkout", "switch") and (branch := _branch(arguments)):
                steps.append(Step(Aim.BRANCH, branch, place))
            elif verb in _REPLAYS:
                steps.append(Step(Aim.REPLAY, directory=place))
            elif verb == "commit" and not {"--dry-run", "--help", "-h"} & set(arguments):
                steps.append(_commit(Command(arguments, command.input), place, staged))
                staged = []
    return steps


def _commit(command: Command, directory: str, staged: list[str]) -> Step:
    aim = Aim.AMEND if "--amend" in command.words else Aim.COMMIT
    subject = _first_line(_value(_MESSAGE, command.words) or command.input)
    paths = ["."] if any(map(_ALL_FILES.fullmatch, command.words)) else staged
    # The shell would have filled in a variable, and only the output can say with what.
    return Step(aim, "" if subject.startswith("$") else subject, directory, "\n".join(paths))


def _branch(arguments: list[str]) -> str:
    """`git checkout NAME` also restores files, so a name that looks like one is passed over."""
    names = [word for word in arguments if word[:1] != "-" and ">" not in word]
    if any(map(_NEW_BRANCH.fullmatch, arguments)):
        return names[0] if names and "$" not in names[0] else ""
    is_plain = len(names) == 1 and not {"--", "--ours", "--theirs", "--detach"} & set(arguments)
    return names[0] if is_plain and not _NOT_A_BRANCH.match(names[0]) else ""


def _value(option: re.Pattern[str], words: list[str]) -> str:
    for word, following in zip(words, [*words[1:], ""], strict=False):
        if match := option.fullmatch(word):
            return match[1] or match[2] or following
    return ""


def _first_line(text: str) -> str:
    return text.strip().partition("\n")[0].strip()[:SUBJECT_CHARS]


FACT = Fact(
    "git_calls",
    ("number", "call", "aim", "subject", "directory", "staged"),
    find,
    ("aim",),
    kinds=[Kind.COMMAND, Kind.PROMPT, Kind.CALL],
)
