"""Compares what was tried after failures, across sessions, to tell what cures an error."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property

import apsw

from recallctl.protocol.text import clipped, plural
from recalld.history.attempts import Attempt, How, attempt_after, evades, is_named
from recalld.history.runs import Run, failures_in, is_harmless, said_between
from recalld.history.scope import Scope
from recalld.history.scripts import Change, script
from recalld.history.turns import Turn, cite
from recalld.history.view import History
from recalld.index.signatures import (
    file_named,
    is_about_code,
    signature,
    specific_words,
    telling_lines,
)
from recalld.language.authorship import authored
from recalld.language.lexicon import asking
from recalld.language.wording import sentences, shared_terms, shortened, subject_terms
from recalld.lessons.objections import Objections
from recalld.lessons.observers.observation import as_code
from recalld.paths import below
from recalld.transcripts.model import Kind

EDIT = "It passed after an edit"
REMARK = " The agent said: "
_FAILURES_COMPARED = 25  # while an agent waits
_ERROR_CHARS = 110
_COMMAND_CHARS = 100
_REMARK_CHARS = 200
_FILES_NAMED = 2
_WORDS_OF_A_PROGRAM = 3
_WORDS_OF_A_RULE = 4
_SESSIONS_OF_A_RULE = 2
_TERMS_THAT_EXPLAIN = 2
_REMARKS_READ = 5
_SOON_MS = 60_000
# The comments and attributes with which code switches a linter or a type checker off.
_SUPPRESSION = re.compile(
    r"(?i)\bno(?:lint|qa|sec)\b|\b(?:\w{1,9}lint|biome|prettier|pyright|rubocop|shellcheck|ts|type)"
    r"[-: ] ?(?:disable|ignore|nocheck|expect-error)\b|#\[allow\(|@Suppress"
)


@dataclass(frozen=True)
class Cure:
    """One way of dealing with one kind of error, and each time that it was tried."""

    attempts: list[Attempt]  # newest first
    turns: dict[int, Turn]
    is_unwanted: bool = False  # by the user

    @property
    def key(self) -> str:
        return cure_key(self.attempts[0])

    @cached_property
    def successes(self) -> list[Attempt]:
        return [attempt for attempt in self.attempts if attempt.worked]

    @property
    def holds(self) -> bool:
        """It is given up as soon as it fails, until it works again."""
        works = self.attempts[0].worked and 2 * len(self.successes) >= len(self.attempts)
        return works and not self.is_unwanted

    @property
    def sessions(self) -> int:
        return len({self.turn_of(attempt).session_id for attempt in self.successes})

    @cached_property
    def is_general(self) -> bool:
        """It has cured this kind of error for more than one file or name."""
        return len({signature(attempt.error) for attempt in self.successes}) > 1

    @property
    def record(self) -> str:
        return f"worked {len(self.successes)} of {plural(len(self.attempts), 'time')}"

    def turn_of(self, attempt: Attempt) -> Turn:
        return self.turns[attempt.failure.turn]

    def best_shown(self, history: History, attempts: list[Attempt]) -> Attempt:
        """An edit says nothing by itself, so it is shown where the agent explained it best."""
        if attempts[0].how is not How.EDITED:
            return attempts[0]
        return max(attempts[:_REMARKS_READ], key=lambda attempt: _remark(history, attempt)[0])


def cure_key(attempt: Attempt) -> str:
    return f"cure {attempt.kind}: {attempt.method}"


def cures_of(
    db: apsw.Connection, failures: list[Run], scope: Scope, objections: Objections
) -> list[Cure]:
    """Return the best first: a command before an edit, and then what worked most often."""
    turns = cite(db, {failure.turn for failure in failures}, scope)
    groups: dict[tuple[str, str], list[Attempt]] = defaultdict(list)
    for attempt in filter(None, (attempt_after(db, failure) for failure in failures)):
        group = groups[attempt.kind, attempt.method]
        # Failures in a row that one success ended are one occasion.
        if not (group and group[-1].rerun == attempt.rerun):
            group.append(attempt)
    found = [Cure(attempts, turns) for attempts in groups.values()]
    found = [_judged(cure, objections) if cure.holds else cure for cure in found]
    return sorted(found, key=lambda c: (c.attempts[0].how is How.EDITED, -len(c.successes)))


def _judged(cure: Cure, objections: Objections) -> Cure:
    """Any success may be the one that is shown, so none may have a forbidden step."""
    newest = cure.attempts[0]
    advised = {step for attempt in cure.successes for step in _advised(attempt)}
    is_forbidden = any(map(objections.forbids, advised))
    return replace(
        cure, is_unwanted=is_forbidden or objections.refused(newest.rerun, _advised(newest))
    )


def _advised(attempt: Attempt) -> tuple[str, ...]:
    """Return the commands that an agent would run on hearing of it."""
    match attempt.how:
        case How.PREPARED:
            return attempt.steps
        case How.REWORDED:
            return attempt.steps[1:]
        case How.MOVED | How.RETRIED:
            return script(attempt.rerun.command).steps
    return ()


def cures_for(
    history: History, scope: Scope, objections: Objections, output: str, command: str
) -> list[tuple[Cure, Attempt]]:
    """Return the cures that fit a new failure, each with the occasion that is most like it."""
    db = history.db
    errors = telling_lines(output, failed=True)
    errors = {kind: line for kind, line in errors.items() if not is_harmless(db, kind, line)}
    failure = _Failure(errors, output, command)
    found = []
    failures = failures_in(db, scope, _FAILURES_COMPARED, errors)
    for cure in cures_of(db, failures, scope, objections):
        fitting = [each for each in cure.successes if failure.is_like(each, cure.is_general)]
        if cure.holds and fitting:
            attempt = cure.best_shown(history, fitting)
            if _explains(history, attempt) and not _suppresses(history, attempt):
                found.append((cure, attempt))
    return found


def is_lasting(history: History, cure: Cure, failures: list[tuple[Run, Turn]]) -> bool:
    """Tell whether the cure would have fitted one of these failures, in another session."""
    attempt = cure.best_shown(history, cure.successes)
    others = (run for run, turn in failures if turn.session != cure.turn_of(attempt).session)
    if attempt.how in (How.EDITED, How.RETRIED) and cure.sessions < _SESSIONS_OF_A_RULE:
        return False
    if attempt.how is How.EDITED and _remark(history, attempt)[0] < _TERMS_THAT_EXPLAIN:
        return False
    return not _suppresses(history, attempt) and any(
        _Failure(run.errors, "\n".join(run.errors.values()), run.command).is_like(
            attempt, cure.is_general
        )
        for run in others
    )


def told(history: History, cure: Cure, attempt: Attempt) -> str:
    """Return the failure, its cure and what the agent made of it."""
    root, steps = cure.turn_of(attempt).project, attempt.steps
    command = steps[0] if attempt.how is How.REWORDED else script(attempt.failure.command).text
    if len(command) > _COMMAND_CHARS or " commit " in command:
        is_short = attempt.how is How.REWORDED and attempt.changes[0].place < _WORDS_OF_A_PROGRAM
        programs = " && ".join(dict.fromkeys(script(command).programs))
        command = clipped(command, _COMMAND_CHARS // 2) if is_short else programs
    error = shortened(attempt.error.replace(f"{root}/", ""), _ERROR_CHARS).rstrip(".:")
    match attempt.how:
        case How.REWORDED:
            how = _reworded(attempt.changes[0], root)
        case How.PREPARED:
            code = as_code(" && ".join(step.from_root for step in attempt.preparation), root)
            start = "It" if attempt.folder == "" else "With paths from the repository root, it"
            how = f"{start} passed after {code}."
        case How.MOVED if not attempt.folder:
            how = "It works from the repository root."
        case How.MOVED:
            how = f"It works after {as_code(f'cd {attempt.folder}', root)}."
        case How.RETRIED:
            how = "It passed on a retry, with nothing changed."
        case How.EDITED:
            how = _edited(history, attempt, root)
    remark = _remark(history, attempt)[1]
    said = REMARK + remark if remark else ""
    return f"{as_code(command, root)} failed with {as_code(error, root)}. {how}{said}"


def _explains(history: History, attempt: Attempt) -> bool:
    """That some edit once mended such an error in the code tells nothing."""
    is_bare = attempt.how is How.EDITED and is_about_code(attempt.error)
    return not is_bare or _remark(history, attempt)[0] >= _TERMS_THAT_EXPLAIN


def _suppresses(history: History, attempt: Attempt) -> bool:
    """An edit that switches the check off is no cure, any more than a flag that does."""
    if attempt.how is not How.EDITED:
        return False
    return bool(
        _SUPPRESSION.search(f"{_edited(history, attempt, '')} {_remark(history, attempt)[1]}")
    )


def _remark(history: History, attempt: Attempt) -> tuple[int, str]:
    """Return what the agent made of the error, and how many terms that shares with it."""
    failure, rerun = attempt.failure, attempt.rerun
    if attempt.how is How.RETRIED:  # whatever it guessed made no difference
        return 0, ""
    about = subject_terms(" ".join([attempt.error, *(c.was for c in attempt.changes)]))
    turns, soon = {failure.turn, rerun.turn}, rerun.time + _SOON_MS
    before = said_between(history.db, turns, Kind.REPLY, failure.time, rerun.time)[:2]
    after = said_between(history.db, [rerun.turn], Kind.REPLY, rerun.time, soon)[:1]
    for reply in [*before, *after]:
        said = sentences(authored(reply))
        said = [sentence for sentence in said if not asking.PROMISES.match(sentence)] or said
        remark = shortened(" ".join(said), _REMARK_CHARS)
        # What is said afterwards may sum up other work too.
        needed = 1 if reply in before else _TERMS_THAT_EXPLAIN
        if (shared := len(shared_terms(remark, about))) >= needed and not evades(remark):
            return shared, remark
    return 0, ""


def _edited(history: History, attempt: Attempt, root: str) -> str:
    """One short edit is shown, since it is then all of the cure."""
    failure, rerun = attempt.failure, attempt.rerun
    files = [(below(path, root) or f" {path}")[1:] for path in attempt.steps]
    edits = said_between(
        history.db, {failure.turn, rerun.turn}, Kind.EDIT, failure.time, rerun.time
    )
    written = edits[0].partition("\n")[2].strip() if len(edits) == len(files) == 1 else ""
    change = f" to {as_code(written, root)}" if 0 < len(written) <= _COMMAND_CHARS else ""
    return f"{EDIT} in {', '.join(files[:_FILES_NAMED]) or 'a file'}{change}."


def _reworded(change: Change, root: str) -> str:
    was, now = as_code(change.was, root), as_code(change.now, root)
    if change.is_quoting:
        how = "when the argument is quoted or escaped"
    elif change.old and change.new:
        how = f"with {now} in place of {was}"
    else:
        how = f"with {now}" if change.new else f"without {was}"
    return f"It works {how}: {as_code(change.in_context, root)}."


def _is_same(line: str, other: str) -> bool:
    """One may have a label that the other lacks."""
    shorter, longer = sorted((f" {signature(line)} ", f" {signature(other)} "), key=len)
    return shorter in longer


@dataclass(frozen=True)
class _Failure:
    errors: dict[str, str]
    output: str
    command: str  # empty if the agent's client does not tell

    def is_like(self, attempt: Attempt, is_general: bool) -> bool:
        """One kind of error has many causes, so more must agree than the kind."""
        if attempt.how is How.PREPARED and (named := self._named_by_error(attempt)):
            return any(is_named(word, self.output) for word in named)
        if not (line := self.errors.get(attempt.kind)):
            return False
        is_same = _is_same(line, attempt.error)
        new, old = script(self.command), script(attempt.failure.command)
        is_same_program = not self.command or bool(new.tools & old.tools)
        match attempt.how:
            case How.REWORDED:
                return self._wants(attempt.changes[0], is_same, is_general, is_same_program)
            case How.MOVED:
                return is_same_program and new.folder != attempt.steps[0]
            case How.PREPARED:
                is_tried = set(script(" && ".join(attempt.steps)).programs) <= set(new.programs)
                return (is_same or is_general) and not is_tried
            case How.EDITED if is_about_code(line):
                is_a_rule = len(specific_words(attempt.kind)) >= _WORDS_OF_A_RULE
                return is_same and (is_a_rule or file_named(line) == file_named(attempt.error))
        return is_same

    def _wants(
        self, change: Change, is_same: bool, is_general: bool, is_same_program: bool
    ) -> bool:
        if change.is_quoting:
            return is_same_program or is_general
        words = script(self.command).words
        has_old = bool(change.old) and words.issuperset(change.old)
        if change.new and words.issuperset(change.new) and not has_old:
            return False  # it is applied already
        if self.command and not change.new:
            return has_old and (is_same or is_general)
        return (is_same and is_same_program) or (has_old and is_general)

    def _named_by_error(self, attempt: Attempt) -> list[str]:
        """Return what a step dealt with because the error pointed at it, such as a folder."""
        said = "\n".join(attempt.failure.errors.values())
        words = [word for step in attempt.steps for word in step.split()[1:] if "/" in word]
        return [word for word in words if is_named(word, said)]
