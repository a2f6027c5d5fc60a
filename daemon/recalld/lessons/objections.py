"""Tells which commands the user has turned down. That one worked is no reason to run it again."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from recalld.history.messages import objecting_passages
from recalld.history.runs import Run, files_between, working_runs
from recalld.history.scope import Scope
from recalld.history.scripts import program, script
from recalld.history.view import History
from recalld.language.authorship import sure_words
from recalld.language.statements import Statement, statements, superseding, telling_terms
from recalld.language.tool_names import tools_in
from recalld.search.superseding import user_verdict
from recalld.times import DAY_MS

_RUNS_TO_FINISH = 1  # such as the tests, after the work itself


@dataclass(frozen=True)
class Objections:
    history: History
    scope: Scope  # a whole project

    def forbids(self, step: str) -> bool:
        """A rule holds until the user takes it back, even if an agent has broken it since."""
        # Reading sentences is slow, so only the prompts that have a word of the step are read.
        words = set(re.findall(r"[a-z0-9]{2,}", step.lower())) - {"run"}
        near = (text for text, has in self._prompts if words & has)
        said = [each for text in near for each in statements(sure_words(text), "user")]
        return any(
            rule.is_firm
            and _rejects(rule, step)
            and not any(_allows(later, rule, step) for later in said[place + 1 :])
            for place, rule in enumerate(said)
        )

    def refused(self, run: Run, steps: Sequence[str]) -> bool:
        """A correction is about the steps if it names them, or if the turn ended with them."""
        db, verdict = self.history.db, user_verdict(self.history, run.turn)
        if not verdict:
            return False
        if any(_rejects(s, step) for s in statements(verdict.words, "user") for step in steps):
            return True
        return (
            verdict.is_refusal
            and len(working_runs(db, [run.turn], run.time)) <= _RUNS_TO_FINISH
            and not files_between(db, [run.turn], run.time, run.time + DAY_MS)
        )

    @cached_property
    def _prompts(self) -> list[tuple[str, set[str]]]:
        texts = objecting_passages(self.history.db, self.scope)
        return [(text, set(re.findall(r"[a-z0-9]+", text.lower()))) for text in texts]


def _rejects(said: Statement, step: str) -> bool:
    """All of a thing must be in the step: "never push with force" leaves other pushes alone."""
    if said.is_open or not said.rejects:
        return False
    own = telling_terms(step)
    verbs = re.findall(rf"\b(\w+) {re.escape(program(step).lower())}", said.claim)
    terms = own | telling_terms(" ".join(["run", *verbs]))
    # One word, as in "drop the test", is about a command only if it is the tool's name.
    tools = telling_terms(" ".join([*script(step).tools, *tools_in(step)]))
    return any(
        thing <= terms and thing & own and (len(thing) > 1 or thing <= tools)
        for thing in said.each_rejected
    )


def _allows(later: Statement, rule: Statement, step: str) -> bool:
    return not _rejects(later, step) and bool(superseding([later], [rule], is_choice=False))
