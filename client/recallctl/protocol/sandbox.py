"""Tells a daemon that is down from one that an agent's sandbox keeps out of reach."""

import errno
import os
import sys

from recallctl.errors import DaemonUnavailable, NotListening, Sandboxed

# By a variable that the agent sets for its commands.
_SETTINGS = {
    "CODEX_SANDBOX_NETWORK_DISABLED": (
        "set `network_access = true` under [sandbox_workspace_write] in Codex's config.toml"
    ),
    "CLAUDECODE": (
        "add that path to `sandbox.network.allowUnixSockets` in Claude Code's settings"
        if sys.platform == "darwin"
        else "set `sandbox.network.allowAllUnixSockets` to true in Claude Code's settings"
    ),
}


def why_unreachable(error: Exception, socket: str) -> DaemonUnavailable:
    """A file's mode would give EACCES. Only a sandbox answers a socket's call with EPERM."""
    cause: BaseException | None = error
    while cause and not isinstance(cause, OSError):
        cause = cause.__cause__ or cause.__context__
    if not (isinstance(cause, OSError) and cause.errno == errno.EPERM):
        return NotListening(f"cannot reach the daemon ({error}); try `recallctl start`")
    settings = [text for name, text in _SETTINGS.items() if name in os.environ]
    return Sandboxed(
        f"a sandbox keeps this command from the daemon's socket, {socket}; use recall's MCP tools, "
        f"which run outside it, or {(settings or ['run the command outside it'])[0]}"
    )


def why_unstartable(error: OSError, folder: str) -> Exception:
    if error.errno not in (errno.EPERM, errno.EROFS):
        return error
    return Sandboxed(
        f"the daemon cannot be started or stopped from here, as {folder} is read-only; if this is "
        "an agent's sandbox, use recall's MCP tools, or run `recallctl start` outside it"
    )
