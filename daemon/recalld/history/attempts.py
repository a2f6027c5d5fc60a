"""Reads what was tried after a command failed, and whether the error then went away.

It goes only by what ran and what was edited. A wrong cure is worse than none.
"""

import re
from collections.abc import Iterable, Iterator
from enum import StrEnum
from itertools import pairwise
from typing import NamedTuple

import apsw

from recalld.history.places import Step, placed
from recalld.history.runs import Run, files_between, is_harmless, runs_of, turns_from
from recalld.history.scripts import Change, Script, program, rewordings, script, shape
from recalld.index.check_commands import check_family
from recalld.index.signatures import is_about_code
from recalld.paths import below

_TURNS_FOLLOWED = 3
_RUNS_FOLLOWED = 40
_RUNS_TO_REWORD = 5  # a similar command that comes later is other work
_MOST_STEPS = 2  # with more between a failure and a success, there is no telling which helped
_STEP_CHARS = 200  # a longer step is a program that was written for the occasion
_CHANGED_WORDS = 8

# These silence a check, or overrule it. That is never advice to pass on.
_EVADES = re.compile(
    r"(?i)(?<!\S)(?:--no-verify|--no-gpg-sign|--force\S*|--insecure|--skip\S*|--ignore\S*|--admin"
    r"|--hard|--allow-\S+|--break-\S+|sudo|stash"
    r"|\S*(?:skip|husky|gpgsign|hookspath|ssl_?verify|tls_reject)\S*=\S*"
    r")(?!\S)|\bgit (?:add|push|clean)\b.* -\w?f|\bcurl\b.* -k\b|\bchmod .*777|\| *(?:ba)?sh\b"
)
_MENDS = re.compile(r"(?i)(?<![a-z])(?:fix|write|fmt|format)(?![a-z])")
_MISSING = re.compile(r"(?i)no such file|not found|no matches|did not match|unknown revision")
_WRITES = re.compile(r"\bsed -i|\bperl -\w*i|(?<!\d)>|\bpython3? -(?:c |$)|\bnode -e ")


class How(StrEnum):
    """The kinds of cure. The first can be applied again as they are."""

    REWORDED = "reworded"  # the command was changed
    PREPARED = "prepared"  # another command ran first
    MOVED = "moved"  # it ran in another folder
    RETRIED = "retried"  # nothing was changed
    EDITED = "edited"


class Attempt(NamedTuple):
    """What was done about a failure, up to the next run of that command."""

    failure: Run
    kind: str  # of the error that it is about
    rerun: Run
    how: How
    # A step before and after its rewording; the steps that ran first; the folder; or the files.
    steps: tuple[str, ...]
    changes: tuple[Change, ...]
    folder: str | None  # in which the command then ran
    preparation: tuple[Step, ...] = ()  # the steps that ran first, with their folders

    @property
    def error(self) -> str:
        return self.failure.errors[self.kind]

    @property
    def worked(self) -> bool:
        is_clean = not (self.rerun.failed or script(self.rerun.command).hides_failure)
        return is_clean or self.kind not in self.rerun.errors

    @property
    def method(self) -> str:
        """The same for attempts that did the same."""
        if self.how is How.REWORDED:
            if all(change.is_quoting for change in self.changes):
                return "quoting"
            added = [word for change in self.changes for word in change.new]
            return " ".join(added or ["without", *self.changes[0].old[:1]])
        if self.how is How.PREPARED:
            return " ".join(map(program, self.steps))
        return f"{self.how} {self.steps[0]}" if self.how is How.MOVED else self.how


def main_error(db: apsw.Connection, errors: dict[str, str]) -> str:
    """Return the kind of error that best tells why a command failed."""
    return next((kind for kind, line in errors.items() if not is_harmless(db, kind, line)), "")


def has_passed(db: apsw.Connection, run: Run) -> bool:
    return not (run.failed or (script(run.command).hides_failure and main_error(db, run.errors)))


def attempt_after(db: apsw.Connection, failure: Run) -> Attempt | None:
    """Return None if the command did not run again, or if that shows nothing."""
    failed, kind = script(failure.command), main_error(db, failure.errors)
    if not (failed.steps and kind):
        return None
    turns = turns_from(db, failure.turn, _TURNS_FOLLOWED)
    later = runs_of(db, turns, failure.time, _RUNS_FOLLOWED)
    ran = [steps for _, steps in placed(db, [failure, *later])]
    for place, rerun in enumerate(later):
        if not failed.resembles(script(rerun.command)):
            continue
        files = files_between(db, turns, failure.time, rerun.time)
        retry = _Retry(failure, kind, later[:place], files, rerun, ran[: place + 2])
        if attempt := retry.attempt():
            if _only_evades(attempt):
                return None
            if _is_conclusive(db, attempt, later[place + 1 :]):
                return attempt
        if ran[0] == ran[place + 1]:
            break
    return None


def evades(command: str) -> bool:
    return bool(_EVADES.search(command.replace("`", " ")))


def is_named(word: str, error: str) -> bool:
    """Tell whether an error speaks of a word of a command, or of a folder in it."""
    bare = re.escape(word.lstrip("-").partition("=")[0].rstrip(":"))
    if not re.search(r"\w", bare):
        return False
    if word.startswith("-"):
        return bool(re.search(rf"(?<![\w-])(?:-+ ?|['\"]){bare}(?![\w-])", error))
    if word.rstrip(":").isalnum():  # it may be an ordinary word of the message
        return bool(re.search(rf"['\"`]{bare}['\"`/]|: {bare}(?:$|:)", error))
    parts = word.split("/")
    folders = [f"{one}/{other}/" for one, other in pairwise(parts) if one and other]
    folders = folders[-2:] if word.startswith(("/", "~")) else folders
    return bool(re.search(rf"(?<![\w-]){bare}(?![\w-])", error)) or any(
        re.search(rf"{re.escape(folder[:-1])}(?![\w-])", error) for folder in folders
    )


class _Retry(NamedTuple):
    """A failure, a later command like it, and all that came between."""

    failure: Run
    kind: str
    between: list[Run]
    files: list[str]
    rerun: Run
    ran: list[list[Step]]  # the steps of each, from the failure to the rerun

    def attempt(self) -> Attempt | None:
        """That a command passes in another folder says nothing of what else was done."""
        was, now = self._folders
        if was == now and (was is not None or self._is_started_alike()):
            return self._repeated() or self._reworded()
        attempt = self._reworded()
        return attempt if attempt and attempt.changes[0].is_quoting else self._moved()

    def _moved(self) -> Attempt | None:
        """The error must be about the place, or this is only going on to another package."""
        old, new = script(self.failure.command), script(self.rerun.command)
        was, now = self._folders
        if was is None or now is None or self.files or any(self._steps_before(old, new)):
            return None
        is_beside = below(f"/{was}", f"/{now}") is None and below(f"/{now}", f"/{was}") is None
        said = "\n".join(self.failure.errors.values())
        words = [*old.text.split()[1:], self.failure.folder]
        is_lost = _MISSING.search(said) or any(is_named(word, said) for word in words)
        is_the_same = {*map(shape, old.steps)} <= {*map(shape, new.steps)} and all(
            any(_covers(step, failed) for step in new.steps) for failed in old.steps
        )
        if is_beside or self._is_code() or not (is_lost and is_the_same):
            return None
        folders = [script(run.command).folder for run in [*self.between, self.rerun]]
        folder = next(filter(None, reversed(folders)), "")
        return self._attempt(How.MOVED, [folder]) if folder else None

    def _repeated(self) -> Attempt | None:
        """The failing steps ran again as they were."""
        old, new = script(self.failure.command), script(self.rerun.command)
        is_whole = all(any(_covers(step, was) for step in new.steps) for was in old.steps)
        if not (is_whole or (self.files and any(_covers(s, old.steps[-1]) for s in new.steps))):
            return None
        steps = list(self._steps_before(old, new))
        written = [s for s in steps if _WRITES.search(s.text) or len(s.text) > _STEP_CHARS]
        steps = [step for step in steps if step not in written]
        said = "\n".join(self.failure.errors.values())
        named = [
            step
            for step in steps
            if any(is_named(word, said) for word in step.text.split()[1:] if word not in old.words)
        ]
        if (
            is_whole
            and named
            and len(named) <= _MOST_STEPS
            and not (self.files and self._is_code())
        ):
            return self._prepared(named)
        if self.files or written:
            return self._attempt(How.EDITED, self.files)
        if steps:
            is_plain = len(steps) <= _MOST_STEPS and len(self.between) <= _RUNS_TO_REWORD
            return self._prepared(steps) if is_plain else None
        if self.failure.command != self.rerun.command:
            # Not every transcript says where the shell was.
            return self._moved() if new.folder != old.folder else None
        is_at_once = self.rerun.turn == self.failure.turn and len(self.between) <= _RUNS_TO_REWORD
        return self._attempt(How.RETRIED) if is_at_once else None

    def _reworded(self) -> Attempt | None:
        """A change counts only where the error gives a reason for it."""
        old, new = script(self.failure.command), script(self.rerun.command)
        if self.files or len(self.between) >= _RUNS_TO_REWORD or (old.acts and not new.acts):
            return None
        is_a_search = not old.acts and _MISSING.search(self._error)  # for a file that is not there
        for rewording in rewordings(old, new):
            changes = self._telling_changes(rewording.changes)
            if changes and (changes[0].is_quoting or not is_a_search):
                return self._attempt(How.REWORDED, rewording[:2], changes)
        return None

    def _telling_changes(self, changes: list[Change]) -> list[Change]:
        small = [c for c in changes if len(c.old) + len(c.new) <= _CHANGED_WORDS]
        is_only = len(changes) == 1
        if self._is_code():  # or a narrower test would pass for the cure of a wider one
            return [change for change in small if is_only and _asks_for_mending(change)]
        quoting = [change for change in small if change.is_quoting]
        for change in small:
            words = change.old or [word for word in change.new if word.startswith("-")]
            is_about = any(is_named(word, self._error) for word in words)
            if change in quoting and (is_about or is_named(change.before, self._error)):
                return quoting
            if is_about and _is_the_same_thing(change, self._error):
                return [change]
        is_at_once = is_only and not any(script(run.command).acts for run in self.between)
        return [change for change in small if is_at_once and _is_a_setting(change, self._error)]

    def _steps_before(self, old: Script, new: Script) -> Iterator[Step]:
        """Yield what ran since the failure and may have changed something."""
        first = next((n for n, step in enumerate(new.steps) if _covers(step, old.steps[0])), 0)
        ran = [
            step
            for run, steps in zip(self.between, self.ran[1:], strict=False)
            for step in steps
            if not run.failed and step.text in script(run.command).acts
        ]
        for step in dict.fromkeys([*ran, *(s for s in self.ran[-1][:first] if s.text in new.acts)]):
            is_idle = program(step.text) in old.programs or (
                bool(check_family(step.text)) and not _MENDS.search(step.text)
            )
            if not is_idle and not re.match(r"(?:\w+ )?git (?:add|commit)\b", step.text):
                yield step

    @property
    def _folders(self) -> tuple[str | None, str | None]:
        """Where the last step that the two commands share ran, then and now."""
        old, new = self.ran[0], self.ran[-1]
        for was in reversed(old):
            if now := [step.folder for step in new if program(step.text) == program(was.text)]:
                return was.folder, was.folder if was.folder in now else now[0]
        return old[-1].folder, new[-1].folder

    def _is_started_alike(self) -> bool:
        """Two folders outside the project can be compared only by the way to them."""
        old, new = (script(run.command).moves[-2] for run in (self.failure, self.rerun))
        return old == new and (bool(old) or self.failure.folder == self.rerun.folder)

    def _prepared(self, steps: list[Step]) -> Attempt | None:
        if any(step.folder is None for step in steps):
            return None
        attempt = self._attempt(How.PREPARED, (step.text for step in steps))
        return attempt._replace(preparation=(*steps,))

    @property
    def _error(self) -> str:
        return self.failure.errors[self.kind]

    def _is_code(self) -> bool:
        return is_about_code(self._error)

    def _attempt(
        self, how: How, steps: Iterable[str] = (), changes: Iterable[Change] = ()
    ) -> Attempt:
        folder = self._folders[1]
        return Attempt(self.failure, self.kind, self.rerun, how, (*steps,), (*changes,), folder)


def _covers(step: str, was: str) -> bool:
    """Fewer arguments check more, and a commit's message is no part of what failed."""
    if program(step) != program(was):
        return False
    is_wider = bool(check_family(was)) and set(step.split()) <= set(was.split())
    return step == was or is_wider or " commit " in f"{program(was)} "


def _asks_for_mending(change: Change) -> bool:
    """As when `lint` becomes `lint:fix`, or gains `--write`."""
    old, new = "".join(change.old), " ".join(change.new)
    return new.startswith(old) and bool(_MENDS.search(new.removeprefix(old)))


def _is_the_same_thing(change: Change, error: str) -> bool:
    """Going on to another file is no cure, though finding the same one elsewhere is."""
    paths = [[word for word in words if "/" in word or "\\" in word] for words in change[:2]]
    if not paths[0] or change.old[0].startswith("-"):
        return True
    old, new = ({re.split(r"[/\\]", path.rstrip("/"))[-1] for path in side} for side in paths)
    return bool(old & new) or not (change.new or _MISSING.search(error))


def _is_a_setting(change: Change, error: str) -> bool:
    """Only a flag, a variable or a wrapper was added or taken away."""
    words = change.old or change.new
    is_placed = not change.place or words[0].startswith("-") or is_named(change.before, error)
    return is_placed and not (change.old and change.new)


def _only_evades(attempt: Attempt) -> bool:
    prepared = attempt.steps if attempt.how is How.PREPARED else ()
    now = " && ".join([*prepared, script(attempt.rerun.command).text])
    return len(_EVADES.findall(now)) > len(_EVADES.findall(script(attempt.failure.command).text))


def _is_conclusive(db: apsw.Connection, attempt: Attempt, later: list[Run]) -> bool:
    """Another error may hide the first, unless the same command goes on to pass."""
    if not attempt.worked or has_passed(db, attempt.rerun):
        return True
    if attempt.how in (How.EDITED, How.RETRIED):
        return False
    steps = script(attempt.rerun.command).steps
    return any(script(run.command).steps == steps and has_passed(db, run) for run in later)
