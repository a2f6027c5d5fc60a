"""Runs agentsview and ripgrep on the same corpus and questions."""

import re
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from measuring import run, timed

_PORT = 8391  # the benchmark has a network namespace to itself


def ripgrep(root: Path, question: str) -> float:
    """Time a search for the files that hold either of the question's two longest words."""
    words = sorted(re.findall(r"\w+", question), key=len)[-2:]
    patterns = [part for word in words for part in ("-e", word)]
    return timed(run, ["rg", "-l", "-i", "-F", *patterns, str(root / "projects")], (0, 1))


class Agentsview:
    def __init__(self, program: Path, root: Path, home: Path) -> None:
        self._command = [
            "env",
            f"HOME={home}",
            f"CLAUDE_PROJECTS_DIR={root / 'projects'}",
            f"AGENTSVIEW_DATA_DIR={home / 'agentsview'}",
            "AGENTSVIEW_TELEMETRY_ENABLED=0",
            "AGENTSVIEW_DISABLE_UPDATE_CHECK=1",
            str(program),
        ]

    def index(self) -> float:
        return timed(run, ["env", "AGENTSVIEW_NO_DAEMON=1", *self._command, "sync"])

    def query(self, question: str) -> float:
        flags = "--fts --json --limit 10 --include-children --include-one-shot --include-automated"
        # It exits 1 on a question that it cannot parse; that is timed like any other answer.
        command = [*self._command, "session", "search", *flags.split(), "--", question]
        return timed(run, command, (0, 1))

    @contextmanager
    def serving(self) -> Iterator[None]:
        flags = f"--host 127.0.0.1 --port {_PORT} --no-browser --no-update-check"
        quiet = subprocess.DEVNULL
        with subprocess.Popen(
            [*self._command, "serve", *flags.split()], stdout=quiet, stderr=quiet
        ) as server:
            try:
                while server.poll() is None and not _is_listening():
                    time.sleep(0.2)
                if server.poll() is not None:
                    raise SystemExit("agentsview serve did not start")
                time.sleep(5)  # it checks its files once more after it starts to listen
                yield
            finally:
                server.terminate()


def _is_listening() -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", _PORT)) == 0
