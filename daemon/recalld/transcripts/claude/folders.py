"""How Claude Code names a project's folder. Names collide, so they are only ever a hint."""

import re


def project_folder(working_folder: str) -> str:
    return re.sub("[^A-Za-z0-9]", "-", working_folder)


def project_folder_pattern(pattern: str) -> str:
    """Turn a glob over working folders into one over the names of their project folders."""
    pattern = re.sub(r"\[[^]]+\]", "?", re.sub(r"\*+", "*", pattern))
    return re.sub("[^A-Za-z0-9*?]", "-", pattern)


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
