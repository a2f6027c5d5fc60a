"""The project and session on whose behalf a tool is called.

The server outlives `/clear` and a move to a worktree, after which its variables are stale. The
file that Claude Code keeps for each of its processes stays current.
"""

import json
import os
from contextlib import suppress
from pathlib import Path

from recallctl import flags
from recallctl.protocol.paths import PROJECT_VARIABLE, claude_root


def project_dir() -> str:
    # In a window without a folder, Cursor leaves the name of its variable as it is.
    given = os.environ.get(PROJECT_VARIABLE, "").replace("${workspaceFolder}", "")
    return flags.project_dir(given or _current("cwd") or os.environ.get("CLAUDE_PROJECT_DIR"))


def session_id() -> str | None:
    return _current("sessionId") or flags.session_id()


def _current(field: str) -> str | None:
    if not flags.session_id():
        return None  # another client, whose pid a stale file may bear
    with suppress(OSError, ValueError):
        process = json.loads(Path(claude_root(), f"sessions/{os.getppid()}.json").read_bytes())
        if isinstance(process, dict) and isinstance(value := process.get(field), str):
            return value
    return None
