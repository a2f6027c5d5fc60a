"""Follows a session on from an error, to the change that made it go away."""

import json
from typing import Any, NamedTuple

from recalld.history.citations import Citation
from recalld.history.view import History, kind_mask
from recalld.index.facts.runs import essence, fingerprint
from recalld.index.passages import KEY_SHIFT, KIND_BIT, TURN_SHIFT, kind_of, turn_range
from recalld.language.phrases import Phrases, fold, listed
from recalld.transcripts.model import Kind

TURNS_FOLLOWED = 5
MOST_CURING_COMMANDS = 3

_CLAIMS = Phrases(
    listed(
        """fixed, fixes, the fix, resolved, solved, root cause, the cause, works now, now works,
        now pass*, 修正しました, 解決しました, 解消しました, 直しました, 直りました, 原因"""
    )
)
_DENIALS = Phrases(
    listed(
        """still fail*, still broken, still get*, still see*, still happen*, still the same,
        same error, same problem, not fixed, didn't work, did not work, didn't help, did not help,
        didn't fix, did not fix, doesn't work, no luck,
        まだ, 直っていません, 直らない, 同じエラー"""
    )
)


class Step(NamedTuple):
    """A passage, placed in time."""

    time: int
    turn: int
    kind: Kind
    entry: int  # the key that facts about its entry have
    part: int
    text: str


class Run(NamedTuple):
    time: int
    entry: int
    command: int
    program: int
    failed: int


class Cure(NamedTuple):
    changes: list[Step]  # the edits that it took, or else one command
    files: list[str]
    replies: list[Step]  # what the agent said from the error on, to the end of the curing turn
    verified: bool


class AfterError:
    """What a session did after an error's last appearance in it."""

    def __init__(self, history: History, cited: Citation, error: Step) -> None:
        self._db, self._error = history.db, error
        rows = self._db.execute(
            """SELECT DISTINCT turns.id, started FROM copies JOIN turns ON turns.id = turn
               WHERE session = ? AND subagent = ? AND origin != 'summary' AND started >= ?
               ORDER BY started, uuid LIMIT ?""",
            (cited.session, cited.subagent, cited.started, TURNS_FOLLOWED),
        )
        self._turns = [turn for turn, _ in rows]
        self._edited = list(self._of_turns("time, path", "edits"))
        self._runs = sorted(
            map(Run._make, self._of_turns("time, key, command, program, failed", "runs"))
        )
        self._steps = [step for turn in self._turns for step in self._read(turn)]

    def cure(self) -> Cure | None:
        failure = next((run for run in self._runs if run.entry == self._error.entry), None)
        if not failure:
            return self._claimed(self._turns)
        noisy = {step.entry for step in self._steps if step.kind is Kind.ERROR}
        reruns = [r for r in self._runs if r.time > failure.time and r.program == failure.program]
        passed = [run for run in reruns if not run.failed and run.entry not in noisy]
        commands = self._commands()
        was = set(essence(commands[failure.command].text)) if failure.command in commands else set()
        for run in passed:
            again = commands.get(run.command)
            now = set(essence(again.text)) if again else set()
            # Fewer arguments check more, as when one test fails and then the whole suite passes.
            if run.command == failure.command or (now and now <= was):
                return self._verified(run, commands)
            if again and failure.failed and was < now and not self._edits(run.time):
                return Cure([again], [], self._replies(again.turn), verified=True)
        is_open = any(run.failed and run.command == failure.command for run in reruns)
        return None if is_open else self._claimed(self._turns[:1])

    def _verified(self, passing: Run, commands: dict[int, Step]) -> Cure | None:
        """With no change between failing and passing, the check is flaky and nothing cured it."""
        if edits := self._edits(passing.time):
            return self._by_edits(edits, verified=True)
        between = [
            commands[run.command]
            for run in self._runs
            if self._error.time < run.time < passing.time and not run.failed
            if run.command in commands and run.program != passing.program
        ]
        if len(between) > MOST_CURING_COMMANDS:
            return None  # there is no telling which of them helped
        return Cure(between[-1:], [], self._replies(between[-1].turn), True) if between else None

    def _claimed(self, turns: list[int]) -> Cure | None:
        """Without a rerun, take the agent's word, unless it or the next prompt says otherwise."""
        for turn, following in zip(turns, [*self._turns[1:], None], strict=False):
            edits = [step for step in self._edits(None) if step.turn == turn]
            said = [step.text for step in self._replies(turn) if step.turn == turn]
            answer = [s.text for s in self._steps if s.turn == following and s.kind is Kind.PROMPT]
            if _DENIALS.found_in(fold(" ".join(said[-1:] + answer[:1]))):
                continue
            if edits:
                claims = _CLAIMS.found_in(fold(" ".join(said)))
                return self._by_edits(edits, verified=False) if claims else None
        return None

    def _by_edits(self, edits: list[Step], verified: bool) -> Cure:
        edits = [step for step in edits if step.turn == edits[-1].turn]
        files = list(dict.fromkeys(step.text.partition("\n")[0] for step in edits))
        return Cure(edits, files, self._replies(edits[-1].turn), verified)

    def _edits(self, until: int | None) -> list[Step]:
        worked = {path for time, path in self._edited if time > self._error.time}
        return [
            step
            for step in self._steps
            if step.kind is Kind.EDIT and step.part == 0 and step.text.partition("\n")[0] in worked
            if self._error.time < step.time and (until is None or step.time < until)
        ]

    def _replies(self, last_turn: int) -> list[Step]:
        turns = self._turns[: self._turns.index(last_turn) + 1]
        return [
            step
            for step in self._steps
            if step.kind is Kind.REPLY and step.time > self._error.time and step.turn in turns
        ]

    def _commands(self) -> dict[int, Step]:
        steps = (step for step in self._steps if step.kind is Kind.COMMAND and step.part == 0)
        return {fingerprint(essence(step.text)): step for step in steps}

    def _of_turns(self, columns: str, table: str) -> list[tuple[Any, ...]]:
        sql = f"SELECT {columns} FROM {table} WHERE turn IN (SELECT value FROM json_each(?))"
        return list(self._db.execute(sql, (json.dumps(self._turns),)))

    def _read(self, turn: int) -> list[Step]:
        kinds = kind_mask([Kind.PROMPT, Kind.REPLY, Kind.COMMAND, Kind.EDIT, Kind.ERROR])
        rows = self._db.execute(
            f"""SELECT id, key, time, part, text FROM passages
               WHERE id BETWEEN ? AND ? AND {KIND_BIT} & ?""",
            (*turn_range(turn), kinds),
        )
        return [as_step(*row) for row in rows]


def as_step(id: int, key: int, time: int, part: int, text: str) -> Step:
    return Step(time, id >> TURN_SHIFT, kind_of(id), key >> KEY_SHIFT << KEY_SHIFT, part, text)
