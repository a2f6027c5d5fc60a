"""From an error to the turn that made it go away. A wrong answer is worse than none.

This follows an error, even a pasted one, through other failures until its command passes.
`history.attempts` judges only the next try, as what it finds is given to agents as advice.
"""

import json
from typing import NamedTuple

import apsw

from recalld.history.essences import check_steps, essence
from recalld.history.runs import Run, check_error, files_between, turns_from, working_runs
from recalld.history.scope import Scope
from recalld.history.turns import Turn, cite
from recalld.history.view import History, kind_mask
from recalld.index.passages import (
    KEY_SHIFT,
    KIND_BIT,
    KIND_SHIFT,
    MAX_ENTRY_CHARS,
    TURN_SHIFT,
    kind_of,
    turn_range,
)
from recalld.index.postings import Postings
from recalld.index.signatures import signature, signatures, specific_words
from recalld.language.cue_words import cues_in
from recalld.language.lexicon import faults
from recalld.language.phrases import fold
from recalld.language.terms import word_terms
from recalld.language.wording import split_sentences
from recalld.transcripts.model import Kind

CAUSE_CHARS = 500
CHANGE_CHARS = 400
BRIEF_CHARS = 800
SAME_ERROR_SHARE = 0.6
PASSAGES_READ = 60
SESSIONS_FOLLOWED = 6
WORDS_LOOKED_UP = 6

TURNS_FOLLOWED = 5
MOST_FIXING_COMMANDS = 3
_NEVER = 2**62  # as a time


class Step(NamedTuple):
    """A passage, placed in time."""

    time: int
    turn: int
    kind: Kind
    entry: int  # the key that facts about its entry have
    part: int
    text: str


class Repair(NamedTuple):
    """The steps that a fix took."""

    changes: list[Step]  # the edits that it took, or else one command
    files: list[str]
    replies: list[Step]  # what the agent said from the error on, to the end of the fixing turn
    verified: bool


class Fix(NamedTuple):
    cited: Turn
    error: str  # the line that was recognised
    cause: str  # in the agent's words; empty if it gave none
    change: str  # an edit's path and new text, or a command
    files: list[str]
    verified: bool  # the failing command was seen to pass afterwards


def find_fix(history: History, error: str, scope: Scope) -> Fix | None:
    """Return the newest fix for this error. `error` may be a command's whole output."""
    lines = signatures(history.clean(error, MAX_ENTRY_CHARS))
    if not lines:
        return None
    main = max(lines, key=len)
    for cited, last in _last_appearances(history, list(lines), scope)[:SESSIONS_FOLLOWED]:
        repair = AfterError(history, cited, last).repair()
        turn = repair.changes[-1].turn if repair else 0
        if repair and (fixing := cite(history.db, [turn], scope).get(turn)):
            words = specific_words(" ".join(lines))
            if repair.verified or last.kind is Kind.PROMPT or _is_about(repair, words):
                cause, change = _cause(repair, words), _change(repair, words)
                return Fix(fixing, lines[main], cause, change, repair.files, repair.verified)
    return None


def _last_appearances(history: History, signed: list[str], scope: Scope) -> list[tuple[Turn, Step]]:
    """Return where each session last met the error, newest first: raised, or pasted by the user."""
    db = history.db
    words = sorted(specific_words(max(signed, key=len)), key=len)[-WORDS_LOOKED_UP:]
    terms = [term for word in words for term in word_terms(word)[:1]]
    ids = Postings(db, [Kind.ERROR, Kind.PROMPT]).of(*terms).tolist() if terms else []
    if not ids:
        return []
    citations = cite(db, {id >> TURN_SHIFT for id in ids}, scope)
    rows = db.execute(
        f"""SELECT passages.id, passages.key, time, part, text FROM json_each(?) AS wanted
            CROSS JOIN passages ON passages.id = wanted.value
            WHERE iif(passages.id >> {KIND_SHIFT} & 15 = {Kind.PROMPT:d},
                NOT EXISTS (SELECT 1 FROM recalls WHERE turn = passages.id >> {TURN_SHIFT}),
                EXISTS (SELECT 1 FROM commands WHERE turn = passages.id >> {TURN_SHIFT}
                        AND commands.key = passages.key >> {KEY_SHIFT} << {KEY_SHIFT}))
            ORDER BY time DESC, passages.key LIMIT ?""",
        (json.dumps([id for id in ids if id >> TURN_SHIFT in citations]), PASSAGES_READ),
    )
    last: dict[int, tuple[Turn, Step]] = {}
    for step in [_as_step(*row) for row in rows]:
        cited = citations[step.turn]
        is_new = cited.session not in last and _is_same_error(signed, step.text)
        if is_new and (step.kind is Kind.PROMPT or _was_raised(db, step)):
            last[cited.session] = cited, step
    return list(last.values())


def _was_raised(db: apsw.Connection, error: Step) -> bool:
    return any(run.key == error.entry for run in working_runs(db, [error.turn], error.time - 1))


def _is_same_error(signed: list[str], text: str) -> bool:
    seen = f" {signature(text)} "
    shared = sum(len(line) for line in signed if f" {line} " in seen)
    return shared >= SAME_ERROR_SHARE * sum(map(len, signed))


def _is_about(repair: Repair, words: list[str]) -> bool:
    """A long turn meets many errors, and "fixed" may speak of any of them."""
    return any(2 * _shared(step.text, words) >= len(words) for step in repair.replies)


def _shared(text: str, words: list[str]) -> int:
    lowered = text.lower()
    return sum(word in lowered for word in words)


def _change(repair: Repair, words: list[str]) -> str:
    step = max(reversed(repair.changes), key=lambda step: _shared(step.text, words))
    return step.text[:CHANGE_CHARS].strip()


def _cause(repair: Repair, words: list[str]) -> str:
    """Quote from the sentence that best explains, among what was said around the change."""
    changed = repair.changes[-1].time
    before = [step for step in repair.replies if step.time <= changed]
    after = repair.replies[len(before) :]
    # The summary of a long turn tells of other fixes too, so it must name this error.
    is_brief = sum(len(step.text) for step in after) <= BRIEF_CHARS
    near = [step for step in before[-3:] if step.turn == repair.changes[-1].turn]
    near += [step for step in after if is_brief or _shared(step.text, words)]
    quotes = [
        (min(_shared(sentence, words), 2) + cues_in(sentence, "agent")["issue"], step, sentence)
        for step in near
        for sentence in split_sentences(step.text)
    ]
    if not quotes:
        return ""
    _, step, sentence = max(quotes, key=lambda quote: (quote[0], len(quote[2])))
    start = step.text.index(sentence) if len(step.text) > CAUSE_CHARS else 0
    return step.text[start : start + CAUSE_CHARS].strip()


class AfterError:
    """What a session did after an error's last appearance in it."""

    def __init__(self, history: History, cited: Turn, error: Step) -> None:
        self._db, self._error = history.db, error
        self._turns = turns_from(self._db, cited.id, TURNS_FOLLOWED, cited.session)
        self._runs = working_runs(self._db, self._turns)
        kinds = [Kind.PROMPT, Kind.REPLY, Kind.COMMAND, Kind.EDIT, Kind.ERROR]
        self._steps = [step for turn in self._turns for step in _steps_in(self._db, turn, kinds)]

    def repair(self) -> Repair | None:
        failure = next((run for run in self._runs if run.key == self._error.entry), None)
        if not failure:
            return self._claimed(self._turns)
        noisy = {step.entry for step in self._steps if step.kind is Kind.ERROR}
        was, is_open = essence(failure.command), False
        unproven = check_steps(failure.command) if check_error(self._db, failure) else []
        for run in (run for run in self._runs if run.time > failure.time):
            now = essence(run.command)
            if run.failed or run.key in noisy:
                is_open |= run.failed and now == was
                continue
            # After `make test && make lint` has failed, each is often run on its own.
            proven = [c for c in unproven if any(own.covers(c) for own in check_steps(run.command))]
            unproven = [check for check in unproven if check not in proven]
            if now.covers(was) or (proven and not unproven):
                return self._verified(run)
            if failure.failed and now.adds_to(was) and not self._edits(run.time):
                return self._by_command(run)
        return None if is_open else self._claimed(self._turns[:1])

    def _verified(self, passing: Run) -> Repair | None:
        """With no change between failing and passing, the check is flaky and nothing fixed it."""
        if edits := self._edits(passing.time):
            return self._by_edits(edits, verified=True)
        between = [
            run
            for run in self._runs
            if self._error.time < run.time < passing.time and not run.failed
            if essence(run.command).program != essence(passing.command).program
            if not set(check_steps(run.command)) & set(check_steps(passing.command))
        ]
        if not between or len(between) > MOST_FIXING_COMMANDS:
            return None  # with more, there is no telling which of them helped
        return self._by_command(between[-1])

    def _claimed(self, turns: list[int]) -> Repair | None:
        """Without a rerun, take the agent's word, unless it or the next prompt says otherwise."""
        for turn, following in zip(turns, [*self._turns[1:], None], strict=False):
            edits = [step for step in self._edits() if step.turn == turn]
            said = [step.text for step in self._replies(turn) if step.turn == turn]
            answer = [s.text for s in self._steps if s.turn == following and s.kind is Kind.PROMPT]
            if faults.DENIES_A_FIX.found_in(fold(" ".join(said[-1:] + answer[:1]))):
                continue
            if edits:
                claims = faults.CLAIMS_A_FIX.found_in(fold(" ".join(said)))
                return self._by_edits(edits, verified=False) if claims else None
        return None

    def _by_edits(self, edits: list[Step], verified: bool) -> Repair:
        edits = [step for step in edits if step.turn == edits[-1].turn]
        files = list(dict.fromkeys(step.text.partition("\n")[0] for step in edits))
        return Repair(edits, files, self._replies(edits[-1].turn), verified)

    def _by_command(self, run: Run) -> Repair:
        step = Step(run.time, run.turn, Kind.COMMAND, run.key, 0, run.command)
        return Repair([step], [], self._replies(run.turn), verified=True)

    def _edits(self, until: int = _NEVER) -> list[Step]:
        worked = files_between(self._db, self._turns, self._error.time, _NEVER)
        return [
            step
            for step in self._steps
            if step.kind is Kind.EDIT and step.part == 0 and step.text.partition("\n")[0] in worked
            if self._error.time < step.time < until
        ]

    def _replies(self, last_turn: int) -> list[Step]:
        turns = self._turns[: self._turns.index(last_turn) + 1]
        return [
            step
            for step in self._steps
            if step.kind is Kind.REPLY and step.time > self._error.time and step.turn in turns
        ]


def errors_in(history: History, turn: int) -> tuple[list[Step], list[Step]]:
    """Return the errors of a turn's failed runs, and its prompt, which may hold a pasted one."""
    db = history.db
    failed = {run.key for run in working_runs(db, [turn]) if run.failed}
    steps = _steps_in(db, turn, [Kind.PROMPT, Kind.ERROR])
    raised = [step for step in steps if step.entry in failed]
    return raised, [step for step in steps[:1] if step.kind is Kind.PROMPT]


def _steps_in(db: apsw.Connection, turn: int, kinds: list[Kind]) -> list[Step]:
    rows = db.execute(
        f"""SELECT id, key, time, part, text FROM passages
            WHERE id BETWEEN ? AND ? AND {KIND_BIT} & ?""",
        (*turn_range(turn), kind_mask(kinds)),
    )
    return [_as_step(*row) for row in rows]


def _as_step(id: int, key: int, time: int, part: int, text: str) -> Step:
    return Step(time, id >> TURN_SHIFT, kind_of(id), key >> KEY_SHIFT << KEY_SHIFT, part, text)
