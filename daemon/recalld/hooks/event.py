"""What a hook is told, and what every answer to one works with."""

from dataclasses import dataclass

from recalld.history.projects import Project
from recalld.history.scope import Filters, Scope, resolve_scope
from recalld.history.view import History
from recalld.state.database import State


@dataclass(frozen=True, kw_only=True)
class Event:
    name: str
    session: str
    folder: str
    subagent: str = ""
    source: str = ""  # why a session starts
    text: str = ""  # the prompt, or the error
    deadline: float | None = None  # when the caller stops listening, in seconds since the epoch


@dataclass(frozen=True)
class Hook:
    event: Event
    history: History
    state: State
    project: Project
    shown: set[str]  # the items that are in the agent's context already

    def out_of_context(self) -> Scope:
        """Return the project's turns, but for the session's own since it was last compacted."""
        filters = Filters(sessions="project", project_dir=self.event.folder)
        return resolve_scope(self.history.db, filters).without_context_of(self.event.session)
