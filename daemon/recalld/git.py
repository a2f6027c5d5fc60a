"""Runs git. Whatever goes wrong, it is taken to have no answer."""

import os
import subprocess
from pathlib import Path

_TIMEOUT_SECONDS = 10
# The user's settings must not start helpers, or change what is printed.
_GIT = (
    *("git", "--no-optional-locks", "--literal-pathspecs"),
    *("-c", "core.fsmonitor=false", "-c", "log.showSignature=false", "-c", "log.follow=false"),
    *("-c", "core.quotePath=false", "-c", "i18n.logOutputEncoding=UTF-8"),
)


def run_git(root: Path, *arguments: str) -> str:
    # A daemon that was started from a git hook has inherited that repository's GIT_DIR.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    try:
        return subprocess.run(
            [*_GIT, *arguments],
            cwd=root,
            env={**environment, "GIT_NO_LAZY_FETCH": "1"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_TIMEOUT_SECONDS,
            check=True,
        ).stdout.decode(errors="replace")
    except (OSError, ValueError, subprocess.SubprocessError):
        return ""
