"""Where Claude Code keeps what `setup` changes."""

import os
from pathlib import Path

from recallctl.paths import claude_root
from recallctl.setup.json_text import Object

PLUGIN = "recall@recall"


def settings_file() -> Path:
    return Path(claude_root(), "settings.json")


def servers_file() -> Path:
    folder = claude_root() if os.environ.get("CLAUDE_CONFIG_DIR") else Path.home()
    return Path(folder, ".claude.json")


def has_plugin(settings: Object) -> bool:
    plugins = settings.get("enabledPlugins")
    return isinstance(plugins, dict) and bool(plugins.get(PLUGIN))
