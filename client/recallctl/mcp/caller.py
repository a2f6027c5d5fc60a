"""The project and session on whose behalf a tool is called."""

import json
import os
from contextlib import suppress
from pathlib import Path

from recallctl import flags
from recallctl.paths import claude_root


def project_dir() -> str:
    return flags.project_dir(os.environ.get("CLAUDE_PROJECT_DIR"))


def session_id() -> str | None:
    """The server outlives `/clear`, after which its variable names the session to be resumed,
    not the one that asks. The file that Claude Code keeps for each process stays current."""
    at_start = os.environ.get("CLAUDE_CODE_SESSION_ID") or None
    with suppress(OSError, ValueError):
        process = json.loads(Path(claude_root(), f"sessions/{os.getppid()}.json").read_bytes())
        if at_start and isinstance(process, dict) and isinstance(process.get("sessionId"), str):
            return str(process["sessionId"])
    return at_start
