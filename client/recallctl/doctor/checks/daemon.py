"""Whether the daemon answers, watches, and is able to write."""

from collections.abc import Iterator

from recallctl.doctor.facts import Facts, Verdict, ok, problem, warning
from recallctl.protocol.config import STILL_IN_FORCE
from recallctl.service.manager import where_to_look

_NO_WATCH = "cannot watch"
_NO_FOLDER = "does not record its folder"
_FIXES = {
    ("no space", "disk is full", "quota"): "free some space; the daemon then catches up by itself",
    ("read-only", "readonly"): "make the folder writable; the daemon then catches up by itself",
    ("permission denied",): "give your user access to it; the daemon then catches up by itself",
    ("too many open files",): "raise `ulimit -n`, then `recallctl stop && recallctl start`",
    ("damage", "checksum"): "`recallctl check --deep`",
}


def check(facts: Facts) -> Iterator[Verdict]:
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
        yield ok(f"version {status.version}, pid {status.pid}, {how} {', '.join(status.roots)}")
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
