"""Whether a service manager keeps the daemon running."""

from collections.abc import Iterator

from recallctl.doctor.facts import Facts, Verdict, ok, warning
from recallctl.doctor.registration import SETUP, fault_of
from recallctl.service.manager import native


def check(facts: Facts) -> Iterator[Verdict]:
    manager = native()
    if not manager.serves(facts.home):
        # Without a service of ours, the manager is none of our business and is not asked.
        yield ok(f"none, so the daemon starts on demand; {SETUP} installs one where it can")
    elif fault := fault_of(*manager.read(), facts.home):
        yield fault
    elif not manager.is_working():
        yield warning(f"{manager.name} does not answer here", "ask again from a login session")
    elif not manager.is_enabled():
        yield warning(f"{manager.file} is not enabled, so it will not start at login", SETUP)
    elif not manager.is_running():
        yield warning(f"{manager.name} is not running the daemon", SETUP)
    elif manager.stops_at_logout():
        yield ok("running under systemd until you log out; `loginctl enable-linger` keeps it up")
    else:
        yield ok(f"running under {manager.name}")
