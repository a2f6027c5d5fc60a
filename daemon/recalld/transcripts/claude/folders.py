"""How Claude Code names a project's folder. Names collide, so they are only ever a hint."""

import re
import string
import struct

_NAME_CHARS = 200  # a longer name is cut, and ends in a hash


def project_folder(working_folder: str) -> str:
    """The client names it after the real path, with its links resolved."""
    name = _dashed("[^A-Za-z0-9]", working_folder)
    return name if len(name) <= _NAME_CHARS else f"{name[:_NAME_CHARS]}-{_hash(working_folder)}"


def project_folder_pattern(pattern: str) -> str:
    """Turn a glob over working folders into one over the names of their project folders."""
    pattern = re.sub(r"\[[^]]{1,255}\]", "?", re.sub(r"\*+", "*", pattern))
    name = _dashed("[^A-Za-z0-9*?]", pattern)
    return name if len(name) <= _NAME_CHARS else name[:_NAME_CHARS].rstrip("*") + "*"


def project_folder_of(path: str) -> str | None:
    """Return the project folder that a root-relative path lies in."""
    parts = path.split("/")
    return parts[1] if parts[0] == "projects" and len(parts) > 2 else None


def likely_path(session: str, name: str, working_folder: str) -> str:
    """Return where a session's file belongs, undoing `layout.place`."""
    if name.startswith("tasks/"):
        return f"tasks/{session}/{name.removeprefix('tasks/')}"
    is_beside = "/" not in name and ".jsonl" in name
    inside = name if is_beside else f"{session}/{name}"
    return f"projects/{project_folder(working_folder) or 'recovered'}/{inside}"


def _dashed(unfit: str, text: str) -> str:
    """The client counts in UTF-16, where an emoji is two characters."""
    return re.sub(unfit, lambda match: "--" if ord(match[0]) > 0xFFFF else "-", text)


def _hash(path: str) -> str:
    """Java's string hash, without its sign, in base 36."""
    value, digits = 0, ""
    for (unit,) in struct.iter_unpack("<H", path.encode("utf-16-le", "surrogatepass")):
        value = (31 * value + unit) % 2**32
    value = min(value, 2**32 - value)
    while value:
        value, digit = divmod(value, 36)
        digits = (string.digits + string.ascii_lowercase)[digit] + digits
    return digits or "0"
