"""A session's turns in order, with what each changed and committed."""

from functools import cached_property

import apsw

from recalld.history.actions import Edit, edits_of
from recalld.history.locations import Locator
from recalld.history.outcomes import MadeCommit, commits_of
from recalld.history.turns import Turn, turns_of


class Timeline:
    """A session's turns in order, with what they changed and committed."""

    def __init__(self, db: apsw.Connection, session: int, locator: Locator) -> None:
        self._db, self._locator = db, locator
        self.turns = {turn.id: turn for turn in turns_of(db, session)}

    @cached_property
    def prompts(self) -> list[Turn]:
        return [each for each in self.turns.values() if each.origin == "user"]

    @cached_property
    def edits(self) -> list[Edit]:
        return edits_of(self._db, self.turns, self._locator)

    @cached_property
    def commits(self) -> list[MadeCommit]:
        return commits_of(self._db, self.turns)

    def prompts_before(self, turn: int) -> list[Turn]:
        """Return the user's turns that began before this one, newest first."""
        started = self.turns[turn].started
        return [each for each in reversed(self.prompts) if each.started < started]
