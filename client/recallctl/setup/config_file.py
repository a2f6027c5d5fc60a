"""What `setup` records in `config.toml`, keeping the user's comments and layout."""

import os
from collections.abc import Iterable
from pathlib import Path

import tomlkit

from recallctl.protocol.agents import AGENTS
from recallctl.protocol.paths import Home, agent_root, named_root
from recallctl.setup.edits import Content, Edit

PIECE = "config"


def recording(home: Home, semantic: bool) -> Edit:
    def change(text: Content) -> Content:
        config = tomlkit.parse((text or "").removeprefix("\ufeff"))
        unchanged = config.unwrap()
        if semantic:
            config["semantic"] = True
        for agent in AGENTS:
            root, recorded = agent_root(agent), unchanged.get("roots", {}).get(agent, [])
            # With none recorded, the usual root is followed anyway.
            is_needed = agent == "claude" or named_root(agent) or (recorded and os.path.isdir(root))
            if not is_needed or is_among(root, recorded):
                continue
            if "roots" not in config:
                config["roots"] = {}
            roots = config["roots"]
            if agent not in roots:
                roots[agent] = []
            roots[agent].append(root)
        return text if config.unwrap() == unchanged else config.as_string()

    return Edit(PIECE, Path(home.config), change)


def is_among(root: str, roots: Iterable[str]) -> bool:
    return os.path.realpath(root) in {os.path.realpath(os.path.expanduser(path)) for path in roots}
