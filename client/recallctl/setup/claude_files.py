"""Where Claude Code keeps what `setup` changes."""

import os
from pathlib import Path

from recallctl.protocol.paths import claude_root
from recallctl.setup.json_text import Object

PLUGIN = "recall@recall"


def settings_file(root: str | None = None) -> Path:
    return Path(root or claude_root(), "settings.json")


def servers_file(root: str | None = None) -> Path:
    """It lies in the root if CLAUDE_CONFIG_DIR names that, and else beside `~/.claude`."""
    folder = Path(root or claude_root())
    is_named = os.environ.get("CLAUDE_CONFIG_DIR") and folder == Path(claude_root())
    is_usual = folder == Path.home() / ".claude" and not is_named
    return (Path.home() if is_usual else folder) / ".claude.json"


def has_plugin(settings: Object) -> bool:
    plugins = settings.get("enabledPlugins")
    return isinstance(plugins, dict) and bool(plugins.get(PLUGIN))
