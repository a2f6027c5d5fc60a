"""Stands in for `systemctl --user` or `launchctl`, by the name that it is copied to.

Like them, it runs the daemon as the service's file says, without the caller's environment.
"""

import fcntl
import os
import plistlib
import shlex
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

HERE = Path(sys.argv[0]).parent
ENABLED, PID, ALIVE = HERE / "enabled", HERE / "pid", HERE / "alive"


def service():
    if sys.argv[0].endswith("launchctl"):
        agent = plistlib.loads((Path.home() / "Library/LaunchAgents/recalld.plist").read_bytes())
        return agent["ProgramArguments"], agent["EnvironmentVariables"]
    values = {"ExecStart": [], "Environment": []}
    for line in (Path.home() / ".config/systemd/user/recalld.service").read_text().splitlines():
        key, _, value = line.partition("=")
        if key in values:
            values[key] += shlex.split(value.replace("%%", "%"))
    return values["ExecStart"], dict(pair.split("=", 1) for pair in values["Environment"])


def is_running():
    """The daemon that we started holds this file, and so its lock, for as long as it lives."""
    with open(ALIVE, "a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def stop():
    if is_running():
        with suppress(ProcessLookupError):
            os.kill(int(PID.read_text()), signal.SIGTERM)
    while is_running():
        time.sleep(0.02)


def start():
    if (HERE / "broken").exists():
        sys.exit("Job for recalld.service failed")
    if (HERE / "exiting").exists():
        (HERE / "exiting").unlink()
    elif not is_running():
        command, environment = service()
        environment["HOME"] = os.environ["HOME"]
        with open(ALIVE, "a") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            daemon = subprocess.Popen(command, env=environment, cwd="/", stdout=file, stderr=file)
        PID.write_text(str(daemon.pid))


def main(verb, *rest):
    if verb == "show-environment" or (verb == "print" and not rest[0].endswith("recalld")):
        return (HERE / "absent").exists()
    if verb in ("is-enabled", "print"):
        print("state = running" if is_running() else "state = not running")
        return not ENABLED.exists()
    if verb == "is-active":
        return not is_running()
    with open(HERE / "asked", "a") as log:
        print(verb, file=log)
    if verb == "bootstrap" and ENABLED.exists():
        return 5
    if verb == ("bootstrap" if sys.argv[0].endswith("launchctl") else "enable"):
        ENABLED.touch()
    if verb in ("restart", "disable", "bootout"):
        stop()
    if verb in ("start", "restart", "bootstrap", "kickstart"):
        start()
    if verb in ("disable", "bootout"):
        ENABLED.unlink()
    return 0


sys.exit(main(*(word for word in sys.argv[1:] if word != "--user")))
