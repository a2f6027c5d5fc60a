"""The agents whose transcripts recall reads."""

from importlib.util import find_spec
from pathlib import Path

TITLES = {"claude": "Claude Code", "codex": "Codex", "gemini": "Gemini CLI", "cursor": "Cursor"}


def _names() -> list[str]:
    """Each has a module of its name in the daemon, which the client lists but never imports."""
    daemon = find_spec("recalld")
    formats = (
        Path(daemon.origin).parent / "transcripts/agents" if daemon and daemon.origin else None
    )
    found = sorted(path.stem for path in formats.glob("[a-z]*.py")) if formats else []
    return ["claude", *found]


AGENTS = _names()
