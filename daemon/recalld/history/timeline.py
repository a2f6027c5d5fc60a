"""A session's turns in order, with what each changed and committed."""

import json
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import apsw

from recalld.history.edits import Edit, edits_of
from recalld.history.locations import Locator
from recalld.history.outcomes import MadeCommit, OpenedPullRequest, commits_of, pull_requests_of


class Moment(NamedTuple):
    turn: int
    recall_id: str
    origin: str
    name: str
    branch: str
    started: int
    ended: int


class Timeline:
    def __init__(
        self, db: apsw.Connection, session: int, locator: Locator, only: Iterable[int] | None = None
    ) -> None:
        self._db, self._locator = db, locator
        rows = db.execute(
            """SELECT DISTINCT turns.id, sessions.uuid || ':' || turns.uuid, origin, name, branch,
                      turns.started, turns.ended
               FROM copies CROSS JOIN turns ON turns.id = turn
               CROSS JOIN sessions ON sessions.id = session
               WHERE session = ?1 AND (?2 IS NULL OR turn IN (SELECT value FROM json_each(?2)))
               ORDER BY turns.started, start""",
            (session, None if only is None else json.dumps(list(only))),
        )
        self.turns = {row[0]: Moment(*row) for row in rows}

    @cached_property
    def prompts(self) -> list[Moment]:
        return [moment for moment in self.turns.values() if moment.origin == "user"]

    @cached_property
    def edits(self) -> list[Edit]:
        return edits_of(self._db, self.turns, self._locator)

    @cached_property
    def commits(self) -> list[MadeCommit]:
        return commits_of(self._db, self.turns)

    @cached_property
    def pull_requests(self) -> list[OpenedPullRequest]:
        return pull_requests_of(self._db, self.turns)

    def prompts_before(self, turn: int) -> list[Moment]:
        """Return the user's turns that began before this one, newest first."""
        started = self.turns[turn].started
        return [moment for moment in reversed(self.prompts) if moment.started < started]
