"""Which of the user's files recall may write, how it replaces one, and which Claude Code loads.

It reads every AGENTS.md above and below its working folder, but none of them once that folder or
one above it has a file of its own kind.
"""

import os
import re
import stat
from contextlib import suppress
from pathlib import Path

from recallctl.protocol.files import write_whole
from recallctl.protocol.paths import claude_root
from recalld.archive.durable import sync_folder
from recalld.codemap.tree import listed_paths
from recalld.errors import BadRequest, Conflict

INSTRUCTION_FILES = ("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", "GEMINI.md")
_MAY_BE_NEW = re.compile(r"/\.claude/(?:rules/.*|[^/]*)$|/[^/]*$")
MAX_BYTES = 1 << 20
CHANGED = "changed since the diff was shown, so it was not written; run the command again"

OWN_FILES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
AGENTS_FILES = ("AGENTS.md", ".claude/AGENTS.md")
RULE_FILE = ".claude/rules/recall.md"  # loads beside either kind, and turns off neither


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


def default_file(root: Path) -> Path:
    """Return a file that every session in a project loads, and that turns no other off."""
    if own := _present([root], OWN_FILES[:2]):
        return own[0]
    if _present([root, *root.parents], OWN_FILES) or not _agents_files(root):
        return root / "CLAUDE.md"
    return root / ("AGENTS.md" if os.path.exists(root / "AGENTS.md") else RULE_FILE)


def turned_off_by(path: Path) -> list[Path]:
    """Return the AGENTS.md files that would be loaded, were it not for this file."""
    folder = _folder(path)
    if path not in [folder / name for name in OWN_FILES] or _is_users(path):
        return []
    others = [other for other in _present([folder, *folder.parents], OWN_FILES) if other != path]
    if not others:
        return _agents_files(folder)
    # The file that imports it now may be one that recall deletes later.
    beside = _present([folder], AGENTS_FILES)
    return [file for file in beside if any(_imports(other, file) for other in others)]


def can_import(path: Path, agents_file: Path) -> bool:
    """One from above needs the user's consent, and one from below would load in every session."""
    return _folder(path) == _folder(agents_file)


def import_line(path: Path, agents_file: Path) -> str:
    return f"@{os.path.relpath(agents_file, path.parent)}\n"


def _imports(path: Path, agents_file: Path) -> bool:
    return (read(path) or b"").startswith(import_line(path, agents_file).encode())


def _agents_files(folder: Path) -> list[Path]:
    below = [folder / path for path in listed_paths(folder) if Path(path).name == "AGENTS.md"]
    found = [*_present([folder, *folder.parents], AGENTS_FILES), *filter(os.path.exists, below)]
    return list(dict.fromkeys(found))


def _present(folders: list[Path], names: tuple[str, ...]) -> list[Path]:
    paths = (folder / name for folder in folders for name in names)
    return [path for path in paths if os.path.exists(path) and not _is_users(path)]


def _is_users(path: Path) -> bool:
    """The user's own CLAUDE.md is loaded in every project, and turns nothing off."""
    return os.path.realpath(path.parent) == os.path.realpath(claude_root())


def _folder(path: Path) -> Path:
    return path.parent.parent if path.parent.name == ".claude" else path.parent
