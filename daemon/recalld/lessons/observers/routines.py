"""How recurring work is done here: unusual commands that session after session runs together."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from recallctl.protocol.text import clipped
from recalld.history.attempts import evades, has_passed
from recalld.history.messages import request, texts
from recalld.history.places import Step, placed
from recalld.history.runs import Run, runs_of
from recalld.history.scope import Scope
from recalld.history.scripts import is_everyday, program, script, shape
from recalld.history.turns import Turn
from recalld.history.view import History
from recalld.index.check_commands import check_family
from recalld.language.authorship import sure_words
from recalld.language.lexicon import asking
from recalld.language.statements import TYPED_CHARS
from recalld.language.wording import sentences, shared_terms, shortened, subject_terms
from recalld.lessons.finders.finding import LESSON_CHARS
from recalld.lessons.objections import Objections
from recalld.lessons.observers.observation import Observation, as_code, sources_from
from recalld.search.excerpts import TermMarker
from recalld.transcripts.model import Kind

_SESSIONS_WITH_A_CUE = 2
_SESSIONS_WITHOUT = 4
_TOGETHER = 0.5  # the share of a command's turns that a routine must have, for it to be a step
_FORETELLS = 0.4  # the share of the requests with a word that the routine must have followed
_LIFT = 2  # and how much more often than it follows any request
_CUES = 3
_STEPS_NAMED = 3
_STEP_CHARS = 95
_PURPOSE_CHARS = 45
_REQUEST_CHARS = 90
_TEXT_CHARS = 20
_QUOTED = re.compile(r"""(?s)'[^']*+'?|"(?:[^"\\]|\\.)*+"?""")
_NUMBER = re.compile(r"(?<![\w.:-])\d{2,}(?![\w.])")  # of that day's pull request, or run


class _Use(NamedTuple):
    turn: Turn
    run: Run
    step: str
    folder: str


_Uses = dict[int, _Use]  # the last in each turn, by the turn


def observe(history: History, scope: Scope, turns: list[Turn]) -> Iterator[Observation]:
    opened = {turn.id: turn for turn in turns if turn.origin == "user"}
    prompts = {id: _typed(request(history.db, id)) for id in opened}
    asked = Counter(term for prompt in prompts.values() for term in subject_terms(prompt))
    objections, recurring = Objections(history, scope), _recurring(history, opened)
    wanted = {key: uses for key, uses in recurring.items() if _is_wanted(objections, uses)}
    for routine in _routines(wanted):
        uses = {turn: use for steps in routine.values() for turn, use in steps.items()}
        cues = _cues(history, uses, prompts, asked)
        if _sessions(uses) >= (_SESSIONS_WITH_A_CUE if cues else _SESSIONS_WITHOUT):
            yield _observation(history, routine, cues, prompts)


def _typed(prompt: str) -> str:
    return re.sub(r"https?://\S+", "", sure_words(prompt)) if len(prompt) <= TYPED_CHARS else ""


def _recurring(history: History, turns: dict[int, Turn]) -> dict[str, _Uses]:
    """Return the uses of each shape of command that several sessions ran, the commonest first."""
    uses: dict[str, _Uses] = defaultdict(dict)
    for run, steps in placed(history.db, runs_of(history.db, turns)):
        for step, folder in steps:
            if folder is not None and _is_unusual(step) and has_passed(history.db, run):
                uses[shape(step)][run.turn] = _Use(turns[run.turn], run, step, folder)
    ranked = sorted(uses.items(), key=lambda item: -_sessions(item[1]))
    return {key: found for key, found in ranked if _sessions(found) >= _SESSIONS_WITH_A_CUE}


def _is_wanted(objections: Objections, uses: _Uses) -> bool:
    newest = max(uses.values(), key=lambda use: use.run.time)
    return not (objections.forbids(newest.step) or objections.refused(newest.run, [newest.step]))


def _is_unusual(step: str) -> bool:
    """Checks have a lesson of their own, also behind a wrapper."""
    is_a_check = any(check_family(step.split(maxsplit=skipped)[-1]) for skipped in range(3))
    return bool(shape(step)) and not (is_a_check or is_everyday(step) or evades(step))


def _routines(recurring: dict[str, _Uses]) -> list[dict[str, _Uses]]:
    """Join each command to the first routine that has its program, or that it mostly runs with."""
    routines: list[dict[str, _Uses]] = []
    for key, uses in recurring.items():
        for routine in routines:
            first = next(iter(routine.values()))
            is_alike = any(program(key) == program(other) for other in routine)
            least = len(uses) if key.split()[0] == next(iter(routine)).split()[0] else len(first)
            turns = {turn for steps in routine.values() for turn in steps}
            if is_alike or len(uses.keys() & turns) >= _TOGETHER * least:
                routine[key] = uses
                break
        else:
            routines.append({key: uses})
    return routines


def _cues(history: History, uses: _Uses, prompts: dict[int, str], asked: Counter[str]) -> list[str]:
    """Return the words of requests that foretell the routine. The agent must use them too."""
    turns: dict[str, _Uses] = defaultdict(dict)
    for turn, use in uses.items():
        terms = set(subject_terms(prompts[turn])) - asking.EVERYDAY - asking.ROUTINE
        for term in shared_terms(" ".join(texts(history, turn, [Kind.COMMAND, Kind.REPLY])), terms):
            turns[term][turn] = use
    cues, least = [], max(_FORETELLS, min(_LIFT * len(uses) / len(prompts), 1))
    for term, found in sorted(turns.items(), key=lambda item: (-len(item[1]), item[0])):
        is_usual = len(found) >= least * asked[term] and 4 * len(found) >= len(uses)
        if is_usual and not term.isdigit() and _sessions(found) >= _SESSIONS_WITH_A_CUE:
            cues += [word.lower() for _, word in TermMarker({term})(prompts[next(iter(found))])][:1]
    return cues[:_CUES]


def _example(prompts: list[str], cues: list[str]) -> str:
    """Return the shortest sentence of these requests that has the best cue."""
    said = (sentence for prompt in prompts for sentence in sentences(prompt))
    best = subject_terms(" ".join(cues[:1]))
    fitting = (sentence for sentence in said if shared_terms(sentence, best))
    return shortened(min(fitting, key=len, default=""), _REQUEST_CHARS)


def _observation(
    history: History, routine: dict[str, _Uses], cues: list[str], prompts: dict[int, str]
) -> Observation:
    newest = [max(uses.values(), key=lambda use: use.run.time) for uses in routine.values()]
    named = newest[:_STEPS_NAMED]
    every = sorted(
        (use for uses in routine.values() for use in uses.values()), key=lambda u: -u.run.time
    )
    sources = sources_from((use.turn, use.step) for use in [*named, *every])
    cited = {source.session for source in sources}
    asked = _example([prompts[u.turn.id] for u in every if u.turn.session_id in cited], cues)
    text = f"Often run after requests such as “{asked}”:" if asked else "Often run here:"
    for use, uses in zip(named, routine.values(), strict=False):
        general = Step(clipped(_in_general(use.step), _STEP_CHARS), use.folder)
        step = as_code(general.from_root, use.turn.project)
        purpose = _usual_purpose(history, [u for u in uses.values() if u.turn.session_id in cited])
        longer = f"{text} {step} ({purpose})," if purpose else f"{text} {step},"
        if step not in text and len(longer) <= LESSON_CHARS:
            text = longer
    key = f"routine {next(iter(routine))}"
    return Observation(key, "command", f"{text[:-1]}.", ", ".join(cues), sources)


def _in_general(step: str) -> str:
    """Leave out that day's numbers, and in a long command its long texts and its filters."""
    if len(step) > _STEP_CHARS:
        step = _QUOTED.sub(lambda m: '"…"' if len(m[0]) > _TEXT_CHARS else m[0], step)
        step = step.partition(" | ")[0]
    return _NUMBER.sub("N", step)


def _usual_purpose(history: History, uses: list[_Use]) -> str:
    """A description tells of one day's work, unless its words came in another session too."""
    described = [(use, _purpose(history, use)) for use in uses]
    usual = []
    for use, purpose in described:
        others = (said for other, said in described if other.turn.session_id != use.turn.session_id)
        terms = set(subject_terms(purpose)) - asking.EVERYDAY - asking.ROUTINE
        if purpose and shared_terms(" ".join([shape(use.step), *others]), terms) == terms:
            usual.append(purpose)
    return clipped(min(usual, key=len, default=""), _PURPOSE_CHARS)


def _purpose(history: History, use: _Use) -> str:
    """The agent describes a whole command line, so that says little of one step among several."""
    commands = texts(history, use.turn.id, [Kind.COMMAND])
    whole = next((text for text in commands if text.startswith(use.run.command)), "")
    described = re.search(r"\n# (.+)\Z", whole)
    is_alone = len(set(map(shape, script(use.run.command).steps))) == 1
    return described[1] if described and is_alone else ""


def _sessions(uses: _Uses) -> int:
    return len({use.turn.session_id for use in uses.values()})
