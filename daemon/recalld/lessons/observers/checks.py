"""The commands that really test, lint and build a project, and where they run from."""

from collections import defaultdict
from collections.abc import Iterator

from recalld.history.attempts import has_passed
from recalld.history.places import placed
from recalld.history.runs import runs_of
from recalld.history.scope import Scope
from recalld.history.turns import Turn
from recalld.history.view import History
from recalld.index.check_commands import check_family
from recalld.lessons.objections import Objections
from recalld.lessons.observers.observation import Observation, as_code, sources_from

_LEAST_SESSIONS = 2
_COMMANDS_NAMED = 5
_COMMAND_CHARS = 70
_RECENT_SESSIONS = 15  # a command that none of these ran has been given up


def observe(history: History, scope: Scope, turns: list[Turn]) -> Iterator[Observation]:
    recent = list(dict.fromkeys(turn.session_id for turn in turns))[:_RECENT_SESSIONS]
    by_id = {turn.id: turn for turn in turns if turn.session_id in recent}
    passed: dict[tuple[str, str], dict[str, Turn]] = defaultdict(dict)
    for run, steps in placed(history.db, runs_of(history.db, by_id)):
        turn = by_id[run.turn]
        for step, folder in steps:
            is_a_check = len(step) <= _COMMAND_CHARS and check_family(step)
            if is_a_check and folder is not None and has_passed(history.db, run):
                passed[step, folder][turn.session_id] = turn
    objections = Objections(history, scope)
    usual: dict[str, tuple[str, str]] = {}
    for step, folder in sorted(passed, key=lambda key: (-len(passed[key]), len(key[0]))):
        if len(passed[step, folder]) >= _LEAST_SESSIONS and not objections.forbids(step):
            usual.setdefault(check_family(step), (step, folder))
    if named := list(usual.values())[:_COMMANDS_NAMED]:
        said = (as_code(step, turns[0].project) + _place(folder) for step, folder in named)
        firsts = [(next(reversed(passed[key].values())), key[0]) for key in named]
        rest = [(turn, key[0]) for key in named for turn in reversed(passed[key].values())]
        text = f"The checks that are run here, and pass: {', '.join(said)}."
        yield Observation("checks", "command", text, "", sources_from([*firsts, *rest]))


def _place(folder: str) -> str:
    return f" (in {folder})" if folder else ""
