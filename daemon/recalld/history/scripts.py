"""Compares two command lines, to tell whether one tries the other again, and with what change."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property, lru_cache
from itertools import islice
from typing import NamedTuple

from recallctl.protocol.text import clipped
from recalld.index.check_commands import check_family
from recalld.index.shell import Command, commands, steps
from recalld.transcripts.calls import SUBJECT_CHARS

_WORD = re.compile(r"""[\w@%+~$.:/=\\\[\]*!?#^-]+|["']""")
_REDIRECTION = re.compile(r"(?<! ) ++(?:\d>|>&|&>)+ ?\S+")
_FILTERS = re.compile(r"(?:head|tail|grep|rg|tee|wc|sort|uniq|cut|less|Select-\w+|Out-\w+)\b")
_IDLE = re.compile(r"(?:echo|printf|true|pwd|sleep|set)\b[^>]*|\W*")
_MOVES = re.compile(r"(?:(?:\{|then|do) )?(?:cd|pushd|popd|Set-Location)(?: +(?P<folder>.+))?")
_QUOTED = re.compile(r""""[^"]*+"|'[^']*+'""")
# These change nothing, so they cure nothing.
_LOOKS = (
    r"(?:cat|curl|diff|file|find|grep|head|jq|ls|lsof|nl|ps|rg|sed -n|stat|tail|tree|wc"
    r"|which|Get-\w+"
    r"|git (?:-C \S+ )?(?:blame|branch|diff|grep|log|ls-\S+|remote|rev-\S+|show|status)"
    r"|gh (?:api|\w+ (?:checks|diff|list|status|view)))(?: [^>]*)?|.* (?:--help|--version)"
)
_ONLY_LOOKS = re.compile(rf"(?:\w+ )?{_LOOKS}", re.S)
_ONLY_PRINTS = re.compile(
    r"(?:awk|column|cut|less|sed|sort|tr|uniq|Select-\w+|Out-(?:Host|Null|String))(?: [^>]*)?"
    rf"|tee(?: -a| /dev/\w++)*+|{_LOOKS}",
    re.S,
)
# How a program that otherwise only prints is told to write, or to run another.
_TOLD_TO_WRITE = re.compile(
    r"find\b.* -(?:exec|ok|delete|fprint|fls)"
    r"|(?:curl|sort|tree)\b.* -(?:[a-zA-Z]*[oO]|-remote-name)"
    r"|(?:curl|sort|git)\b.* --output|sed\b.*(?: -[a-zA-Z]*[iI]| --in-place|[\s/;\d$]g?w )"
    r"|awk\b.*(?:system|inplace|\|)|uniq(?: -\S+)* [^-\s]\S* \S",
    re.S,
)
_XARGS = re.compile(r"^xargs(?: -[InPL] \S+| -\S+)* ")
_DISCARDED = re.compile(r"(?:^| )\d?>(?:&\d|>? ?(?:/dev/\w+|\$null))")
_EVERYDAY = re.compile(
    r"(?:git (?!tag |push \S+ \S*\d\.\d)|gh \w+ (?:create|view|list|diff|edit|checks)|mkdir|rm|mv"
    r"|cp|touch|chmod|sed|awk|echo|cat|nl|ls|find|grep|rg|head|tail|wc|ps|lsof|p?kill|which|test|jq"
    r"|export|source|code|for|done|fi|while|break|python3?|node|gofmt|\S+ (?:version|env))\b"
    r"|.* --(?:help|version)|[^\w.]|$"
)
_FILES_AWAY = re.compile(r"git (?:add|commit|fetch|push)\b|gh pr (?:create|comment|edit)\b")
_OUTPUT_TO_FILE = re.compile(r"\s>>? ?(?!/dev/|&)[\w./~$\"']")
_PLAIN_WORD = re.compile(r"[A-Za-z][\w:-]*")
_PROSE = re.compile(r""""[^" ]*+ [^"]*+"|--jq .*""")
_NUMBER = re.compile(r"\b[^\W\d]*+\d[\w.]*")
_SHAPE_WORDS = 7
_ALIKE = 0.5
_PROGRAM_WORDS = 3
_STEPS_COMPARED = 6
_SHOWN_CHARS = 100
_CONTEXT_WORDS = 4


class Change(NamedTuple):
    """Words that one command has in place of another's."""

    old: tuple[str, ...]
    new: tuple[str, ...]
    place: int
    before: str  # the word that follows in both
    was: str  # the old words as they were written
    now: str
    in_context: str  # the new step, or of a long one its start and what is around the change

    @property
    def is_quoting(self) -> bool:
        old, new = (re.sub(r"""["'\\]""", "", "".join(words)) for words in (self.old, self.new))
        return old == new


@dataclass(frozen=True)
class Script:
    """A command line, without what only shapes its output."""

    steps: tuple[str, ...]
    folder: str  # that it first moves to
    hides_failure: bool  # its exit code is that of a filter, or of a later step
    moves: tuple[tuple[str, ...], ...]  # the folders that lead to each step, and then to the end

    @property
    def text(self) -> str:
        return " && ".join(self.steps)

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(_WORD.findall(self.text))

    @cached_property
    def programs(self) -> tuple[str, ...]:
        return tuple(map(program, self.steps))

    @cached_property
    def tools(self) -> frozenset[str]:
        """The programs, without a wrapper such as `sudo` or a subcommand."""
        return frozenset(command.words[0] for command in commands(self.text))

    @cached_property
    def acts(self) -> tuple[str, ...]:
        """The steps that may change something."""
        return tuple(step for step in self.steps if not _ONLY_LOOKS.fullmatch(step))

    def resembles(self, other: "Script") -> bool:
        fewer = min(len(self.words), len(other.words))
        return len(self.words & other.words) >= _ALIKE * max(1, fewer)


class Rewording(NamedTuple):
    """A step, and the step of a later command that is most like it."""

    old: str
    new: str
    changes: list[Change]


def rewordings(old: Script, new: Script) -> Iterator[Rewording]:
    """Yield the steps that came again with changes, and not those that were kept or left out."""
    fresh = [step for step in new.steps if step not in old.steps][:_STEPS_COMPARED]
    for step in [step for step in old.steps if step not in new.steps][:_STEPS_COMPARED]:
        was = _WORD.findall(step)
        pairs = [(SequenceMatcher(None, was, _WORD.findall(now), False), now) for now in fresh]
        if not pairs:
            return
        matcher, now = max(pairs, key=lambda pair: pair[0].ratio())
        if matcher.ratio() >= _ALIKE:
            edits = (spans for tag, *spans in matcher.get_opcodes() if tag != "equal")
            yield Rewording(step, now, [_change(step, now, *spans) for spans in edits])


def _change(old: str, new: str, start: int, end: int, first: int, last: int) -> Change:
    was, now = list(_WORD.finditer(old)), list(_WORD.finditer(new))
    around = _written(now[max(0, first - _CONTEXT_WORDS) : last + _CONTEXT_WORDS])
    is_at_start = first <= _CONTEXT_WORDS
    in_part = clipped(new, _SHOWN_CHARS) if is_at_start else f"{program(new)} … {around} …"
    return Change(
        tuple(word[0] for word in was[start:end]),
        tuple(word[0] for word in now[first:last]),
        start,
        "".join(word[0] for word in was[end:][:1]),
        _written(was[start:end]),
        _written(now[first:last]),
        new if len(new) <= _SHOWN_CHARS else in_part,
    )


def _written(words: list[re.Match[str]]) -> str:
    """A bracket is no word, so one that closes right after them is taken along."""
    if not words:
        return ""
    step, start, end = words[0].string, words[0].start(), words[-1].end()
    is_open = step.count("(", start, end) > step.count(")", start, end)
    return step[start : end + (is_open and step.startswith(")", end))]


@lru_cache(maxsize=1024)
def script(command: str) -> Script:
    kept: list[str] = []
    folder, is_piped, separators = "", False, []
    moves: list[tuple[str, ...]] = []
    shells: list[tuple[str, ...]] = [()]  # a move ends with its subshell
    for written, separator in steps(command):
        bare = _QUOTED.sub("", written)
        opened = bare.count("(") - bare.count(")")
        shells += shells[-1:] * opened
        step = " ".join(_REDIRECTION.sub("", written.replace("\\\n", " ")).split())
        step = step.lstrip("( ") if step.count("(") > step.count(")") else step
        step = step.rstrip(") ") if step.count(")") > step.count("(") else step
        if move := _MOVES.fullmatch(_DISCARDED.sub("", step).strip()):
            to = (move["folder"] or ("-" if "popd" in step else "~")).strip("\"'")
            folder = folder or ("" if kept else to)
            shells[-1] = shells[-1][:-1] if to == "-" and shells[-1] else (*shells[-1], to)
        elif is_piped and kept:
            kept[-1] += "" if _FILTERS.match(step) else f" | {step}"
        elif not _IDLE.fullmatch(step):
            kept.append(step)
            moves.append(shells[-1])
        del shells[max(1, len(shells) + min(opened, 0)) :]
        is_piped = separator == "|"
        separators += [separator] if kept else []
    hides_failure = any(each != "&&" for each in separators[:-1])
    return Script(tuple(kept), folder, hides_failure, (*moves, shells[0]))


def may_write(command: str) -> bool:
    """Tell whether a command may change source files. Linters often do."""
    is_cut = len(command) >= SUBJECT_CHARS  # so the rest of it is not known
    if is_cut or _OUTPUT_TO_FILE.search(command):
        return True
    return not all(_writes_nothing(" ".join(stage.words)) for stage in commands(command))


def _writes_nothing(stage: str) -> bool:
    stage = _XARGS.sub("", _DISCARDED.sub("", stage))
    if _FILES_AWAY.match(stage):
        return True
    if ">" in stage or _TOLD_TO_WRITE.match(stage):
        return False
    is_check = check_family(stage).startswith(("test", "build", "vet", "typecheck"))
    is_idle = _IDLE.fullmatch(stage) or _MOVES.fullmatch(stage)
    return bool(is_check or is_idle or _ONLY_PRINTS.fullmatch(stage))


def is_everyday(step: str) -> bool:
    """Every agent knows such a step, and every kind of work has it."""
    words = next(commands(step), Command([], "")).words
    return bool(_EVERYDAY.match(re.sub(r"^git -C \S+", "git", " ".join(words))))


def shape(step: str) -> str:
    """Return how a step starts, without the numbers and the prose that change each time."""
    words = (word for word in _WORD.findall(_PROSE.sub("", step)) if word not in "\"'")
    return " ".join(_NUMBER.sub("0", word) for word in islice(words, _SHAPE_WORDS))


def program(step: str) -> str:
    """Return the words that say what a step does, such as `git push` or `npm run build`."""
    words = [word for word in step.split() if "=" not in word] or [step]
    named = words[:1]
    for word in words[1:_PROGRAM_WORDS]:
        if not _PLAIN_WORD.fullmatch(word):
            break
        named.append(word)
    return " ".join(named)
