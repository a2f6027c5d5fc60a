"""The answer to a Claude Code hook."""

from recallctl.types.base import Reply


class HookContext(Reply):
    hook_event_name: str
    additional_context: str


class HookOutput(Reply, omit_defaults=True):
    """Empty when there is nothing to say. A `system_message` is for the user, not the agent."""

    hook_specific_output: HookContext | None = None
    system_message: str | None = None
