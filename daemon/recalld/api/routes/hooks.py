"""The agents' hooks, in Claude Code's terms."""

from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Response
from pydantic import BaseModel, BeforeValidator, Field

from recallctl.types.hooks import HookContext, HookOutput
from recalld.api.replies import replies, reply
from recalld.api.services import Daemon, Services
from recalld.history.deadline import deadline
from recalld.history.view import History
from recalld.hooks.answer import EVENTS, SNAPSHOT_EVENTS, answer
from recalld.hooks.hook import Event
from recalld.index.text import without_controls

# The agent waits for what is injected, so that gives up early on what is not yet indexed.
CATCH_UP_SECONDS = 0.25
SNAPSHOT_CATCH_UP_SECONDS = 2.0
WARNING_CHARS = 1000

router = APIRouter(prefix="/v1")


def _without_controls(value: Any) -> Any:
    return without_controls(value) if isinstance(value, str) else value


Text = Annotated[str, BeforeValidator(_without_controls)]


class HookInput(BaseModel):
    """Clients add fields with every release, so unknown ones are ignored."""

    hook_event_name: Text
    session_id: Text = Field("", max_length=200)
    cwd: Text = Field("", max_length=4096)
    agent_id: Text | None = Field(None, max_length=200)
    source: Text | None = None
    prompt: Text | None = None
    error: Text | None = None
    tool_input: Any = Field(None, description="Of a failed call; only its `command` is read.")
    is_interrupt: bool | None = None
    recall_deadline: float | None = Field(
        None, description="When the caller stops listening, in seconds since the epoch."
    )
    recall_agent: Text = Field("claude", max_length=40, description="Whose hook it is.")

    def event(self) -> Event:
        command = self.tool_input.get("command") if isinstance(self.tool_input, dict) else None
        return Event(
            name=self.hook_event_name,
            session=self.session_id,
            folder=self.cwd,
            subagent=self.agent_id or "",
            source=self.source or "" if self.hook_event_name == "SessionStart" else "",
            text=self.prompt or self.error or "",
            command=without_controls(command) if isinstance(command, str) else "",
            deadline=self.recall_deadline,
            agent=self.recall_agent,
        )


@router.post("/hooks", responses=replies(HookOutput))
def hook(daemon: Daemon, given: HookInput) -> Response:
    """Take a Claude Code hook's input, and return its output: `{}` if there is nothing to say."""
    event = given.event()
    if event.name not in EVENTS or not event.folder or given.is_interrupt:
        return reply(HookOutput())
    daemon.memory.notice_request()
    is_snapshot = event.name in SNAPSHOT_EVENTS
    seconds = SNAPSHOT_CATCH_UP_SECONDS if is_snapshot else CATCH_UP_SECONDS
    daemon.ingest.catch_up(seconds, event.folder)
    with daemon.index.read() as db, deadline(db, daemon.config.query_seconds):
        text = answer(
            event,
            History(db, daemon.archive, daemon.clean),
            daemon.memory.state,
            daemon.memory.injections,
            daemon.config.hooks,
            partial(daemon.memory.may_store, event.folder),
        )
    if event.name == "SessionEnd":
        daemon.memory.notice_end(event.session)
    context = HookContext(event.name, text) if text else None
    return reply(HookOutput(context, _warning(daemon) if event.name == "SessionStart" else None))


def _warning(daemon: Services) -> str | None:
    """Capture never stops in silence, so the user is told at the start of each session."""
    if mistake := daemon.config_mistake():
        return f"recall: {mistake}"
    if obstacles := daemon.ingest.obstacles():
        said = daemon.clean(obstacles[0], WARNING_CHARS)
        return f"recall is not capturing everything: {said}. See `recallctl doctor`."
    return None
