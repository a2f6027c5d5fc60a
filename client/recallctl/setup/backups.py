"""The copies that `setup` keeps of the files that it changes."""

import os
import shutil
import time
from glob import escape
from itertools import count
from pathlib import Path

from recallctl.protocol.paths import Home
from recallctl.setup import edits

_MARK = ".recall-backup-"


def save(path: Path, content: str) -> Path:
    """Save beside `path`, not beside a link's target, which is often in a repository."""
    backup = _unused(path.with_name(f"{path.name}{_MARK}{time.strftime('%Y%m%d-%H%M%S')}"))
    edits.write(backup, content)
    return backup


def folder(home: Home) -> Path:
    return Path(home.data, "setup-backups")


def gather(home: Home, path: Path) -> list[Path]:
    """Move the backups of `path` to the data folder, and return where they now are."""
    moved = []
    for backup in sorted(path.parent.glob(f"{escape(path.name)}{_MARK}*")):
        home.create()
        folder(home).mkdir(0o700, exist_ok=True)
        # Several agents have a `settings.json`.
        moved.append(_unused(folder(home) / f"{path.parent.name.lstrip('.')}-{backup.name}"))
        shutil.move(backup, moved[-1])
    return moved


def _unused(path: Path) -> Path:
    names = (Path(f"{path}-{number}") if number else path for number in count())
    return next(name for name in names if not os.path.lexists(name))
