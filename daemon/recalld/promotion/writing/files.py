"""Which of the user's files recall may write, and how it replaces one."""

import os
import re
import stat
from contextlib import suppress
from pathlib import Path

from recallctl.protocol.files import write_whole
from recalld.archive.durable import sync_folder
from recalld.errors import BadRequest, Conflict

INSTRUCTION_FILES = ("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", "GEMINI.md")
_MAY_BE_NEW = re.compile(r"/\.claude/(?:rules/.*|[^/]*)$|/[^/]*$")
MAX_BYTES = 1 << 20
CHANGED = "changed since the diff was shown, so it was not written; run the command again"


def is_rule(path: Path) -> bool:
    return path.suffix == ".md" and "/.claude/rules/" in str(path)


def instruction_file(given: str) -> Path:
    """Refuse every other file, so that no caller can write where it likes."""
    path = Path(os.path.normpath(given))
    if not (path.is_absolute() and given.isprintable()):
        raise BadRequest(f"{given!r} is not a full path")
    if not (path.name in INSTRUCTION_FILES or is_rule(path)):
        names = ", ".join(INSTRUCTION_FILES)
        raise BadRequest(f"recall writes only to {names} or .claude/rules/NAME.md, not to {path}")
    if not os.path.isdir(folder := _MAY_BE_NEW.sub("/", str(path))):
        raise BadRequest(f"{folder} is not a folder")
    return path


def real_file(path: Path) -> Path:
    """A link stays a link, and what it leads to is written."""
    real = Path(os.path.realpath(path))
    if real.suffix != ".md" or not str(real).isprintable():
        raise BadRequest(f"{path} is a link to {real}, which is not a Markdown file")
    return real


def read(path: Path) -> bytes | None:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode) or status.st_size > MAX_BYTES:
            raise Conflict(f"{path} is not a text file of at most 1 MiB")
        return path.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise Conflict(f"cannot read {path}: {error.strerror}") from error


def require_writable(path: Path) -> None:
    if path.exists():
        if not (path.stat().st_mode & 0o222 and os.access(path, os.W_OK)):
            raise Conflict(f"cannot write {path}: it is read-only")
        if path.stat().st_nlink > 1:
            raise Conflict(f"{path} has a hard link, which writing would cut; use a symbolic one")


def replace(path: Path, before: bytes | None, after: bytes | None) -> None:
    """Leave the old content or the new. None stands for no file."""
    try:
        if after is not None:
            _write(path, before, after)
        else:
            _require_unchanged(path, before)
            path.unlink()
        sync_folder(path.parent)
    except OSError as error:
        raise Conflict(f"cannot write {path}: {error.strerror}") from error
    if after is None and is_rule(path):
        _remove_empty_folders(path)


def _remove_empty_folders(rule: Path) -> None:
    with suppress(OSError):  # the first that holds anything ends it
        for folder in rule.parents:
            folder.rmdir()
            if folder.name == ".claude":
                break


def _write(path: Path, before: bytes | None, after: bytes) -> None:
    for folder in reversed(path.parents):
        if not folder.exists():
            folder.mkdir()
            folder.chmod(0o755)  # the daemon's umask is meant for its own files

    def finish(descriptor: int) -> None:
        status = path.parent.stat() if before is None else path.stat()
        with suppress(PermissionError):
            os.fchown(descriptor, -1 if before is None else status.st_uid, status.st_gid)
        os.fchmod(descriptor, 0o644 if before is None else stat.S_IMODE(status.st_mode))
        _require_unchanged(path, before)

    write_whole(path, after, finish)


def _require_unchanged(path: Path, before: bytes | None) -> None:
    if read(path) != before:
        raise Conflict(f"{path} {CHANGED}")
