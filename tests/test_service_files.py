"""The systemd unit and the launchd agent."""

import os
import plistlib
import shutil
import subprocess
import sys
from importlib.resources import files

import pytest

TEMPLATES = files("recallctl.service")


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze")
@pytest.mark.parametrize(("typo", "is_accepted"), [("", True), ("WatchdogSecs=1\n", False)])
def test_systemd_accepts_the_unit(home, typo, is_accepted):
    program = home / ".local/bin/recalld"
    program.parent.mkdir(parents=True)
    program.symlink_to(sys.executable)
    unit = (TEMPLATES / "recalld.service").read_text()
    keys = ("Type=notify", "WatchdogSec=", "Restart=on-failure", "recalld --replace")
    assert all(key in unit for key in keys)
    (home / "recalld.service").write_text(unit.replace("[Service]\n", f"[Service]\n{typo}"))
    done = subprocess.run(
        ["systemd-analyze", "verify", "--user", "--recursive-errors=no", home / "recalld.service"],
        env={**os.environ, "XDG_RUNTIME_DIR": str(home)},
        capture_output=True,
    )
    assert (done.returncode == 0) == is_accepted, done.stderr


def test_the_launchd_agent_parses():
    agent = plistlib.loads((TEMPLATES / "recalld.plist").read_bytes())
    assert os.path.isabs(agent["ProgramArguments"][0])
    assert agent["ProgramArguments"][1:] == ["--replace"]
    assert (agent["KeepAlive"], agent["Umask"]) == ({"SuccessfulExit": False}, 0o077)


@pytest.mark.skipif(sys.platform != "linux", reason="stands in for systemctl")
def test_an_installed_service_is_started_through_its_manager(home, recall):
    unit = home / ".config/systemd/user/recalld.service"
    unit.parent.mkdir(parents=True)
    unit.write_text(f'[Service]\nEnvironment="RECALL_HOME={recall.folder}"\n')
    systemctl = home / "systemctl"
    start = f"{sys.executable} -m recalld >/dev/null 2>&1 &"
    systemctl.write_text(f'#!/bin/sh\necho "$@" > {home}/asked\n{start}\n')
    systemctl.chmod(0o700)
    recall.run("status", env={"PATH": str(home)})
    assert (home / "asked").read_text() == "--user start recalld.service\n"
