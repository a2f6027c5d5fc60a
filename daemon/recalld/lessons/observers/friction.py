"""The errors that keep coming, and what cures them."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from recalld.history.attempts import Attempt, How, main_error
from recalld.history.runs import Run, failures_in
from recalld.history.scope import Scope
from recalld.history.scripts import script
from recalld.history.turns import Turn, cite
from recalld.history.view import History
from recalld.index.signatures import is_about_code
from recalld.language.wording import shortened
from recalld.lessons.cures import Cure, cures_of, is_lasting, told
from recalld.lessons.finders.finding import LESSON_CHARS
from recalld.lessons.objections import Objections
from recalld.lessons.observers.observation import Observation, sources_from

_FAILURES_READ = 1000
_STEP_CHARS = 60


class Trouble(NamedTuple):
    """One kind of error, each time that it came."""

    kind: str
    failures: list[tuple[Run, Turn]]  # newest first
    cure: Cure | None

    @property
    def sessions(self) -> int:
        return len({turn.session_id for _, turn in self.failures})


def troubles(history: History, scope: Scope) -> list[Trouble]:
    """Return the errors that came in more than one session, the commonest first."""
    db, by_kind = history.db, defaultdict(list)
    failures = failures_in(db, scope, _FAILURES_READ)
    turns = cite(db, {failure.turn for failure in failures}, scope)
    for failure in failures:
        by_kind[main_error(db, failure.errors)].append((failure, turns[failure.turn]))
    found, objections = [], Objections(history, scope)
    for kind, met in by_kind.items():
        if kind and (trouble := Trouble(kind, met, None)).sessions > 1:
            cures = cures_of(db, [failure for failure, _ in met], scope, objections)
            lasting = [cure for cure in cures if cure.successes and is_lasting(history, cure, met)]
            best = next((cure for cure in lasting if cure.holds), next(iter(lasting), None))
            found.append(trouble._replace(cure=best))
    return sorted(found, key=lambda trouble: (-trouble.sessions, -len(trouble.failures)))


def _action(cure: Cure) -> object:
    attempt = cure.successes[0]
    is_a_command = attempt.how in (How.REWORDED, How.PREPARED, How.MOVED)
    return tuple(step[:_STEP_CHARS] for step in attempt.steps) if is_a_command else cure.key


def observe(history: History, scope: Scope, turns: list[Turn]) -> Iterator[Observation]:
    told_of = set()
    for kind, failures, cure in troubles(history, scope):
        # One command can cure several errors, and is a lesson once.
        if cure and (action := _action(cure)) not in told_of:
            told_of.add(action)
            attempt = cure.best_shown(history, cure.successes)
            text = shortened(told(history, cure, attempt), LESSON_CHARS)
            evidence = [(cure.turn_of(attempt), attempt.error)]
            evidence += [(turn, failure.errors[kind]) for failure, turn in failures]
            sources, is_slight = sources_from(evidence), _goes_without_saying(attempt)
            yield Observation(cure.key, "fix", text, "", sources, cure.holds, is_slight)


def _goes_without_saying(attempt: Attempt) -> bool:
    """Such a cure is told when its error comes, but is not worth knowing before."""
    said = "\n".join(attempt.failure.errors.values())
    match attempt.how:
        case How.PREPARED:
            return all(step in said for step in attempt.steps)
        case How.MOVED:  # a path was given from the wrong folder
            paths = [word for word in script(attempt.failure.command).words if "/" in word]
            return any(path in said for path in paths)
    return attempt.how is How.EDITED and is_about_code(attempt.error)
