"""That recall's files are the user's alone, and that the user can read and write them."""

import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from shlex import quote

from recallctl.doctor.facts import Facts, Verdict, ok, problem
from recallctl.protocol.text import plural

_FOREIGN = "owned by another user", f"sudo chown -R {os.getuid()}"
_OPEN = "open to other users", "chmod -R go-rwx"
_LOCKED = "not writable", "chmod -R u+rwX"


def check(facts: Facts) -> Iterator[Verdict]:
    verdicts = [*_of_own_files(facts), *_of_sources(facts)]
    yield from verdicts or [ok(f"{facts.home.data} is private")]


def _of_own_files(facts: Facts) -> Iterator[Verdict]:
    home = facts.home
    for top in [home.data] if home.chosen else [home.data, home.run]:
        faulty: dict[tuple[str, str], list[str]] = {}
        for path, status in _walk(top):
            # These hold no history, and the user and the model hub's client choose their modes.
            is_public = path == home.config or path.startswith(os.path.join(top, "models", ""))
            if not is_public and (fault := _fault(status)):
                faulty.setdefault(fault, []).append(path)
        for (what, command), (first, *rest) in faulty.items():
            others = f", as well as {plural(len(rest), 'other file')}" if rest else ""
            yield problem(f"{first} is {what}{others}", f"`{command} {quote(top)}`")


def _of_sources(facts: Facts) -> Iterator[Verdict]:
    for root in facts.claude_roots:
        folder = os.path.join(root, "projects")
        if os.path.exists(folder) and not os.access(folder, os.R_OK | os.X_OK):
            yield problem(f"{folder} cannot be read", f"`chmod u+rx {quote(folder)}`")


def _fault(status: os.stat_result) -> tuple[str, str] | None:
    if status.st_uid != os.getuid():
        return _FOREIGN
    if status.st_mode & 0o077:
        return _OPEN
    return None if status.st_mode & stat.S_IWUSR else _LOCKED


def _walk(top: str) -> Iterator[tuple[str, os.stat_result]]:
    with suppress(FileNotFoundError):
        yield top, os.stat(top)
    for folder, folders, files in os.walk(top):
        for path in (os.path.join(folder, name) for name in folders + files):
            with suppress(OSError):  # the daemon renames files as it works
                if not stat.S_ISLNK((status := os.lstat(path)).st_mode):
                    yield path, status
