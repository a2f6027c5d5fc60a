"""Checks of the daemon and its data."""

import glob
import json
import os
import shutil
import stat
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from shlex import quote

from recallctl import __version__
from recallctl.doctor.facts import Facts, Verdict, ok, problem, warning
from recallctl.errors import RecallError
from recallctl.protocol.config import STILL_IN_FORCE, config_in_force
from recallctl.protocol.patterns import folder_glob
from recallctl.protocol.text import plural, size
from recallctl.protocol.wire import is_older
from recallctl.service.manager import where_to_look

_NO_WATCH = "cannot watch"
_NO_FOLDER = "does not record its folder"
_FIXES = {
    ("no space", "disk is full", "quota"): "free some space; the daemon then catches up by itself",
    ("read-only", "readonly"): "make the folder writable; the daemon then catches up by itself",
    ("permission denied",): "give your user access to it; the daemon then catches up by itself",
    ("too many open files",): "raise `ulimit -n`, then `recallctl stop && recallctl start`",
    ("team: ",): "check that each of you has added the other's card, then `recallctl team sync`",
    ("damage", "checksum"): "`recallctl check --deep`",
}

# A week before the default purge.
_URGENT_DAYS = 23

LOW_BYTES = 1_000_000_000
FULL_BYTES = 50_000_000

_FOREIGN = "owned by another user", f"sudo chown -R {os.getuid()}"
_OPEN = "open to other users", "chmod -R go-rwx"
_LOCKED = "not writable", "chmod -R u+rwX"

_STALE = timedelta(days=1)


def check_config(facts: Facts) -> Iterator[Verdict]:
    """The configuration, and the folders that it names."""
    try:
        config, _, mistake = config_in_force(facts.home)
    except RecallError as error:
        yield problem(str(error), "correct it: the daemon cannot start until then")
        return
    if mistake:
        yield problem(mistake, "correct it, and it takes effect at once")
    elif os.path.exists(facts.home.config):
        yield ok(f"{facts.home.config} is valid")
    else:
        yield ok("no config.toml, so the defaults hold")
    for rule in config.exclude:
        pattern = folder_glob(rule)
        fixed = os.path.dirname(pattern.partition("*")[0]) if "*" in pattern else pattern
        if fixed.startswith("/") and not (os.path.exists(fixed) or glob.glob(fixed)):
            yield warning(f"exclude names {fixed}, which is not there", "check its spelling")
    for root in facts.claude_roots:
        if not os.path.isdir(os.path.join(root, "projects")):
            yield warning(
                f"{root} holds no transcripts yet",
                "if Claude Code keeps them elsewhere, set CLAUDE_CONFIG_DIR",
            )
    if facts.status:
        followed = set(map(os.path.realpath, facts.status.roots))
        for _, root in config.present_roots:
            # The daemon masks paths too, and a masked one cannot be compared.
            if os.path.realpath(root) not in followed and "[masked]" not in "".join(followed):
                yield problem(
                    f"the running daemon does not follow {root}",
                    f"list it under [roots] in {facts.home.config}",
                )


def check_daemon(facts: Facts) -> Iterator[Verdict]:
    """Whether the daemon answers, watches, and is able to write."""
    status, log = facts.status, where_to_look(facts.home)
    if facts.silence:
        yield problem(
            f"alive but not answering: {facts.silence}",
            f"`recallctl stop && recallctl start`; the cause may be in {log}",
        )
    elif not status:
        yield warning("not running, so nothing new is being archived", "`recallctl start`")
    else:
        how = "watching" if status.watching else "polling"
        message = f"version {status.version}, pid {status.pid}, {how} {', '.join(status.roots)}"
        if is_older({"version": status.version}):
            yield warning(f"{message}; {__version__} is installed", "`recallctl start`")
        else:
            yield ok(message)
        for trouble in status.problems:
            if trouble.startswith(_NO_WATCH):
                yield warning(
                    trouble,
                    "raise the sysctls fs.inotify.max_user_watches and max_user_instances, then "
                    "`recallctl stop && recallctl start`",
                )
            elif _NO_FOLDER in trouble:
                yield warning(trouble, "open the agent in that folder, then `recallctl reindex`")
            elif not trouble.endswith(STILL_IN_FORCE):  # the check `config` has that one
                yield problem(trouble, _fix(trouble) or f"see {log}")


def _fix(trouble: str) -> str | None:
    trouble = trouble.lower()
    return next((fix for signs, fix in _FIXES.items() if any(s in trouble for s in signs)), None)


def check_capture(facts: Facts) -> Iterator[Verdict]:
    """Whether capture has been left off."""
    path = os.path.join(facts.home.archive, "capture.json")
    try:
        with open(path, "rb") as file:
            off = [gap["project"] for gap in json.load(file)["gaps"] if gap.get("until") is None]
    except (FileNotFoundError, NotADirectoryError):
        off = []
    except (ValueError, LookupError, TypeError, AttributeError):
        yield problem(f"{path} is damaged, so nothing is captured", "`recallctl capture on`")
        return
    for project in off:
        flag = f" --project-dir {quote(str(project))}" if project else ""
        where = f"for {project}" if project else "everywhere"
        yield warning(f"off {where}", f"`recallctl capture on{flag}`")
    if not off:
        yield ok("on")


def check_lag(facts: Facts) -> Iterator[Verdict]:
    """What is on disk but not yet archived or searchable."""
    if not facts.status:
        yield _while_stopped(facts)
    elif facts.status.pending:
        yield warning(
            f"{size(facts.status.pending)} is not searchable yet", "`recallctl status --wait`"
        )
    else:
        yield ok("nothing is pending")


def _while_stopped(facts: Facts) -> Verdict:
    written = (facts.home.index, facts.home.index + "-wal")
    last_run = max((os.path.getmtime(path) for path in written if os.path.exists(path)), default=0)
    newer = [when for when in _transcript_times(facts) if when > last_run]
    if not newer:
        return ok("no transcript has changed since the daemon last ran")
    days = int(time.time() - min(newer)) // 86400
    message = f"{plural(len(newer), 'transcript')} not archived"
    message += f", for up to {plural(days, 'day')}" if days else " yet"
    return (problem if days >= _URGENT_DAYS else warning)(message, "`recallctl status --wait`")


def _transcript_times(facts: Facts) -> Iterator[float]:
    for root in facts.claude_roots:
        for folder, _, names in os.walk(os.path.join(root, "projects")):
            for name in names:
                if name.endswith(".jsonl"):
                    with suppress(OSError):
                        yield os.path.getmtime(os.path.join(folder, name))


def check_disk(facts: Facts) -> Iterator[Verdict]:
    """Room for the archive to grow."""
    folder = facts.home.data
    while not os.path.exists(folder):
        folder = os.path.dirname(folder)
    free, system = shutil.disk_usage(folder).free, os.statvfs(folder)
    message = f"{size(free)} free for {facts.home.data}"
    fix = "free some space, or move that folder and set RECALL_HOME"
    if system.f_flag & os.ST_RDONLY:
        yield problem(f"{folder} is on a read-only file system", "mount it for writing")
    elif system.f_files and not system.f_favail:
        yield problem(f"the file system of {folder} has run out of inodes", fix)
    elif free < LOW_BYTES:
        yield (problem if free < FULL_BYTES else warning)(f"only {message}", fix)
    else:
        yield ok(message)


def check_permissions(facts: Facts) -> Iterator[Verdict]:
    """That recall's files are the user's alone, and that the user can read and write them."""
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


def check_sync(facts: Facts) -> Iterator[Verdict]:
    """Whether the copy off this machine is current, and its key is safe."""
    if not (facts.status and (sync := facts.status.sync)):
        return
    if not os.path.isfile(sync.key_file):
        yield problem(f"the key {sync.key_file} is gone", "copy it from another machine")
    elif os.stat(sync.key_file).st_mode & 0o077:
        yield problem(f"others can read the key {sync.key_file}", "`chmod 600` it")
    last = sync.last_synced and datetime.fromisoformat(sync.last_synced)
    if sync.problems:
        yield problem(sync.problems[0], "mend that, and run `recallctl sync`")
    elif sync.unsent and (not last or datetime.now(UTC) - last > _STALE):
        yield warning(f"{size(sync.unsent)} is not in {sync.target} yet", "`recallctl sync`")
    else:
        yield ok(f"syncs to {sync.target}")
