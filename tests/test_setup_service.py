"""`setup` and the service managers, for which programs on a scratch PATH stand in."""

import os
import plistlib
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support.daemon import eventually
from support.setup import Machine, load

from recallctl.service.launchd import Launchd
from recallctl.service.systemd import Systemd
from recalld.process import launchd

_CHOOSING_A_MANAGER = """
import sys
from recallctl import cli
from recallctl.service import manager
manager.native = manager.{}
sys.exit(cli.main())
"""


class Managed(Machine):
    def __init__(self, folder, manager):
        super().__init__(folder)
        self.manager = manager
        self.stand_in({"systemd": "systemctl", "launchd": "launchctl"}[manager])

    def command(self, *arguments):
        program = _CHOOSING_A_MANAGER.format(self.manager.capitalize())
        return [sys.executable, "-c", program, *map(str, arguments)]

    def service_files(self):
        return [path for path in self.files() if path.suffix in (".service", ".plist")]


@pytest.fixture(params=["systemd", "launchd"])
def machine(home, request):
    with Managed(home, request.param) as machine:
        yield machine


def test_the_service_takes_over_from_a_daemon_started_on_demand(machine):
    machine.claude.session().turn("move retries")
    machine.run("start")
    report = machine.setup()
    assert report["service"] == machine.manager
    assert report["status"]["pid"] == int((machine.bin / "pid").read_text())
    assert report["status"]["sessions"] == 1
    assert machine.findings()["service"][1].startswith(f"running under {machine.manager}")

    machine.asked_of_manager()
    assert (machine.setup()["changes"], machine.asked_of_manager()) == ([], [])

    (machine.bin / "enabled").unlink()
    assert "not enabled" in machine.findings()["service"][1]
    machine.setup()
    assert machine.findings()["service"][0] == "ok"

    machine.setup("--remove")
    assert machine.asked_of_manager()[-1] in ("disable", "bootout")
    assert (machine.service_files(), machine.json("stop")["stopped"]) == ([], False)


def test_removal_leaves_nothing_but_recalls_data_and_settings(home):
    with Managed(home, "systemd") as machine:
        for name in (".codex", ".gemini", ".cursor", ".copilot", ".local/share/opencode"):
            (machine.home / name).mkdir(parents=True)
        (machine.home / ".config").mkdir()
        before = set(machine.home.rglob("*"))
        machine.setup()
        with open(machine.root / "skills/recall/SKILL.md", "a") as skill:
            skill.write("Older advice.")
        machine.setup()

        backups = machine.setup("--remove")["backups"]
        left = {path for path in machine.home.rglob("*") if machine.folder not in path.parents}
        assert left == before | {machine.folder}
        assert any(Path(backup).read_text().endswith("Older advice.") for backup in backups)
        assert machine.json("doctor")["healthy"]


def test_a_service_started_at_login_replaces_a_daemon_started_on_demand(machine):
    (machine.bin / "broken").touch()
    on_demand = machine.setup()["status"]["pid"]
    (machine.bin / "broken").unlink()

    at_login = {"systemd": ["systemctl", "start"], "launchd": ["launchctl", "kickstart"]}
    program, verb = at_login[machine.manager]
    subprocess.run([machine.bin / program, verb], env=machine.environment, check=True)
    service = int((machine.bin / "pid").read_text())
    assert service != on_demand
    eventually(lambda: machine.json("status")["pid"] == service)


def test_a_start_that_the_manager_ignores_while_the_last_daemon_exits_is_asked_again(machine):
    machine.setup()
    machine.run("stop")
    (machine.bin / "exiting").touch()
    assert machine.json("start")["pid"] == int((machine.bin / "pid").read_text())


def test_errors_point_to_the_log_that_the_service_writes(machine):
    pid = machine.setup()["status"]["pid"]
    os.kill(pid, signal.SIGSTOP)
    try:
        findings = machine.json("doctor", code=1)["findings"]
    finally:
        os.kill(pid, signal.SIGCONT)
    [fix] = [finding["fix"] for finding in findings if finding["check"] == "daemon"]
    assert ("journalctl --user -u recalld" in fix) == (machine.manager == "systemd")
    assert "recalld.log" in fix


def test_without_recall_home_the_service_uses_the_callers_folders(machine):
    state = machine.home / "state"
    del machine.environment["RECALL_HOME"]
    machine.environment["XDG_STATE_HOME"] = str(state)
    try:
        pid = machine.setup()["status"]["pid"]
        assert pid == load(state / "recall/run/endpoint.json")["pid"] == load(machine.bin / "pid")
        assert load(machine.servers)["mcpServers"]["recall"]["env"]["XDG_STATE_HOME"] == str(state)
        machine.setup("--remove")
        assert list(state.iterdir()) == []
    finally:
        machine.run("stop")


def test_the_service_gets_the_shells_settings_and_no_secret(machine):
    plain = {"HF_HUB_OFFLINE": "1", "https_proxy": "http://127.0.0.1:1", "SSL_CERT_DIR": "/ca"}
    secrets = dict.fromkeys(["HF_TOKEN", "HF_HUB_TOKEN", "ANTHROPIC_API_KEY"], "hunter2")
    secrets["HTTP_PROXY"] = "http://me:hunter2@127.0.0.1:1"
    output = machine.run("setup", "--dry-run", env=plain | secrets).stdout
    assert all(name in output for name in plain) and "hunter2" not in output
    assert "does not get HTTP_PROXY, because" in output


def test_the_model_command_is_found_and_gets_its_login_and_its_key(home):
    with Managed(home, "launchd") as machine:
        told = home / "told"
        (model := machine.bin / "model").write_text(
            f'#!/bin/sh\necho "$CLAUDE_CONFIG_DIR ${{ANTHROPIC_API_KEY-none}}" > {told}'
        )
        model.chmod(0o700)
        machine.folder.mkdir()
        config, base = machine.folder / "config.toml", '[memory]\nmodel_command = ["model"]\n'
        config.write_text(f'{base}distil = false\n[environment]\nANTHROPIC_API_KEY = "key"\n')
        machine.claude.session(str(machine.project)).turn("We chose the wombat queue")
        machine.setup(env={"CLAUDE_CONFIG_DIR": str(machine.root)})

        def given():
            subprocess.run(
                machine.command("ask", "which queue", "--sessions", "all"), env=machine.environment
            )
            return told.read_text().strip()

        assert given() == f"{machine.root} key"
        config.write_text(base)
        assert given() == f"{machine.root} none"


def test_launchd_is_told_to_stop_starting_a_broken_daemon_and_a_command_says_why(home):
    with Managed(home, "launchd") as machine, socket.create_server(("127.0.0.1", 0)) as taken:
        del machine.environment["RECALL_PORT"]
        machine.folder.mkdir()
        (config := machine.folder / "config.toml").write_text("port = 0")
        machine.setup()
        machine.run("stop")
        config.write_text(f"port = {taken.getsockname()[1]}")
        assert "could not start: " in (error := machine.error("status"))
        assert f"port {taken.getsockname()[1]}" in error

        (log := machine.folder / "run/recalld.log").write_bytes(bytes(launchd.MAX_LOG_BYTES + 1))
        starts = f"{time.time():.0f} " * (launchd.MAX_STARTS - 1)
        (machine.folder / "run/starts.txt").write_text(starts)

        def start():
            environment = machine.environment | {"XPC_SERVICE_NAME": "recalld"}
            with open(log, "ab") as file:
                return subprocess.call(
                    [sys.executable, "-m", "recalld"], env=environment, stderr=file
                )

        assert [start(), start(), start()] == [1, 0, 1]
        assert "it keeps failing" in log.read_text() and log.stat().st_size < 10_000


def test_a_manager_that_does_not_answer_gets_no_service(machine):
    (machine.bin / "absent").touch()
    report = machine.setup()
    assert (report["service"], machine.service_files()) == (None, [])
    assert report["status"]["idle"]


def test_a_service_that_fails_is_reported_and_the_daemon_still_starts(machine):
    (machine.bin / "broken").touch()
    report = machine.setup()
    assert (report["service"], report["status"]["idle"]) == (None, True)
    assert "Job for recalld.service failed" in report["notes"][-1]
    assert "is not running the daemon" in machine.findings()["service"][1]


def test_the_service_of_another_home_is_left_alone(machine):
    machine.setup()
    [file] = machine.service_files()
    content, other = file.read_bytes(), {"RECALL_HOME": str(machine.home / "other")}
    machine.asked_of_manager()
    notes = machine.json("setup", "--dry-run", env=other)["notes"]
    assert "is not for this RECALL_HOME" in notes[0]
    machine.setup("--remove", env=other)
    assert (file.read_bytes(), machine.asked_of_manager()) == (content, [])


@pytest.mark.parametrize("lingers", ["yes", "no"])
def test_lingering_is_explained_unless_it_is_on(home, lingers):
    machine = Managed(home, "systemd")
    (machine.bin / "loginctl").write_text(f"#!/bin/sh\necho Linger={lingers}")
    (machine.bin / "loginctl").chmod(0o700)
    output = machine.run("setup", "--dry-run").stdout
    assert ("loginctl enable-linger" in output) == (lingers == "no")
    assert machine.asked_of_manager() == []


AWKWARD = ["plain", "a b 100%h é", """it's "x" $HOME \\n <&>""", "two\nlines"]


@pytest.mark.parametrize("name", AWKWARD)
@pytest.mark.parametrize("manager", [Systemd(), Launchd()], ids=lambda manager: manager.name)
def test_a_rendered_service_reads_back(manager, name):
    service = [f"/{name}/python", "-m", "recalld"], {"RECALL_HOME": f"/{name}", "RECALL_PORT": "0"}
    manager.file.parent.mkdir(parents=True)
    manager.file.write_bytes(manager.render(*service, "/log"))
    assert manager.read() == service


def test_the_agent_keeps_the_templates_settings():
    agent = plistlib.loads(Launchd().render(["/bin/recalld"], {}, "/log"))
    assert (agent["Label"], agent["Umask"], agent["StandardErrorPath"]) == ("recalld", 63, "/log")


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze")
@pytest.mark.parametrize("name", AWKWARD)
def test_systemd_reads_awkward_paths_as_they_were_meant(home, name):
    program = home / name / "recalld"
    program.parent.mkdir()
    program.symlink_to(sys.executable)
    unit = home / "recalld.service"
    unit.write_bytes(Systemd().render([str(program)], {"RECALL_HOME": f"/{name}"}, ""))
    done = subprocess.run(
        ["systemd-analyze", "verify", "--user", "--recursive-errors=no", unit],
        env={**os.environ, "XDG_RUNTIME_DIR": str(home), "SYSTEMD_LOG_LEVEL": "debug"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr[-2000:]
    assert f"Environment: RECALL_HOME=/{name}\n" in done.stdout
