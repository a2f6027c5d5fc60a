"""Runs `setup` where it can reach no real service manager: PATH holds only stand-ins."""

import json
import shutil
import sys
from pathlib import Path

from support.daemon import Recall


class Machine(Recall):
    """Its folders have awkward names, and Claude Code's root is the usual `~/.claude`."""

    def __init__(self, folder):
        self.home, self.bin = folder / """Ann's "home" $x 100%""", folder / "bin"
        self.project = self.home / "shop"
        self.project.mkdir(parents=True)
        self.bin.mkdir()
        if git := shutil.which("git"):
            (self.bin / "git").symlink_to(git)
        super().__init__(
            {
                "HOME": str(self.home),
                "CLAUDE_CONFIG_DIR": str(self.home / ".claude"),
                "RECALL_HOME": str(self.home / "recall"),
                "RECALL_MANAGED_SETTINGS_DIR": str(folder / "managed"),
                "PATH": str(self.bin),
            }
        )
        del self.environment["CLAUDE_CONFIG_DIR"]
        self.root.mkdir()
        self.settings, self.servers = self.root / "settings.json", self.home / ".claude.json"

    def setup(self, *arguments, **options):
        return self.json("setup", "--yes", *arguments, **options)

    def files(self):
        """Return the files that are the user's, and recall's configuration."""
        return {
            path: path.read_bytes()
            for path in self.home.rglob("*")
            if path.is_file() and (path.name == "config.toml" or self.folder not in path.parents)
        }

    def findings(self, code=0):
        """Return doctor's level and message for each piece."""
        pieces = ("service", "hooks", "skill", "subagent", "mcp")
        found = self.json("doctor", code=code)["findings"]
        found.sort(key=lambda finding: finding["level"] != "ok")  # a piece's worst counts
        return {f["check"]: (f["level"], f["message"]) for f in found if f["check"] in pieces}

    def stand_in(self, name):
        source = Path(__file__).with_name("manager_stand_in.py").read_text()
        (self.bin / name).write_text(f"#!{sys.executable}\n{source}")
        (self.bin / name).chmod(0o700)

    def asked_of_manager(self):
        """Return the commands that changed something, since the last call."""
        log = self.bin / "asked"
        asked = log.read_text().splitlines() if log.exists() else []
        log.unlink(missing_ok=True)
        return asked


def load(path):
    return json.loads(path.read_text())
