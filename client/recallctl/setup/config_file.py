"""What `setup` records in `config.toml`, keeping the user's comments and layout."""

import os
from collections.abc import Iterable
from pathlib import Path

import tomlkit

from recallctl.paths import Home, claude_root
from recallctl.setup.edits import Content, Edit

PIECE = "config"


def recording(home: Home, semantic: bool) -> Edit:
    def change(text: Content) -> Content:
        config = tomlkit.parse((text or "").removeprefix("\ufeff"))
        unchanged = config.unwrap()
        if semantic:
            config["semantic"] = True
        if not is_among(claude_root(), unchanged.get("roots", {}).get("claude", [])):
            if "roots" not in config:
                config["roots"] = {}
            roots = config["roots"]
            if "claude" not in roots:
                roots["claude"] = []
            roots["claude"].append(claude_root())
        return text if config.unwrap() == unchanged else config.as_string()

    return Edit(PIECE, Path(home.config), change)


def is_among(root: str, roots: Iterable[str]) -> bool:
    return os.path.realpath(root) in {os.path.realpath(os.path.expanduser(path)) for path in roots}
