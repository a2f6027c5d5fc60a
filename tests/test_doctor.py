"""`doctor` names each problem with its fix, whether or not the daemon runs."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import time

import pytest
from support.daemon import eventually

from recallctl.doctor import diagnose, facts, health
from recallctl.protocol.paths import Home

USER, MANAGED = "claude/settings.json", "managed/managed-settings.json"
PROJECT, LOCAL = "shop/.claude/settings.json", "shop/.claude/settings.local.json"


@pytest.fixture(autouse=True)
def managed(home, monkeypatch):
    monkeypatch.setenv("RECALL_MANAGED_SETTINGS_DIR", str(home / "managed"))


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def found(check, home):
    diagnosis = diagnose(facts.gather(Home(), str(home / "shop")))
    assert all((f.level == "ok") == (f.fix is None) for f in diagnosis.findings)
    return [finding for finding in diagnosis.findings if finding.check == check]


def follow(fix):
    subprocess.run(fix.strip("`"), shell=True, check=True)


def test_it_neither_starts_the_daemon_nor_writes(recall):
    output = recall.run("doctor").stdout
    assert "not running" in output
    assert "cleanupPeriodDays is 30 by default" in output
    assert not recall.folder.exists()


def test_a_daemon_from_before_an_upgrade_is_warned_of(recall, home, monkeypatch):
    recall.run("start")
    assert [finding.level for finding in found("daemon", home)] == ["ok"]
    monkeypatch.setattr("recallctl.protocol.wire.__version__", "99.0.0")
    assert [finding.fix for finding in found("daemon", home)] == ["`recallctl start`"]


def test_a_problem_exits_1(recall, home):
    write(home / USER, '{"cleanupPeriodDays": 0}')
    assert "fix: remove it" in recall.run("doctor", code=1).stdout
    assert recall.json("doctor", code=1)["healthy"] is False


@pytest.mark.parametrize("winner", range(5))
def test_the_effective_cleanup_period(home, winner):
    files = ["managed/managed-settings.d/10-it.json", MANAGED, LOCAL, PROJECT, USER]
    for rank in range(winner, 5):
        write(home / files[rank], json.dumps({"cleanupPeriodDays": 100 + rank}))
    [finding] = found("cleanup", home)
    assert finding.level == "ok"
    assert f"is {100 + winner} in {home / files[winner]}" in finding.message


@pytest.mark.parametrize("file", [USER, LOCAL, MANAGED])
@pytest.mark.parametrize(
    "text",
    [
        *(f'{{"cleanupPeriodDays": {days}}}' for days in ("0", "-1", '"90"', "1.5", "true", "NaN")),
        '{"cleanupPeriodDays": null}',
        '{"hooks": {},}',
        "[]",
        pytest.param("[" * 100_000, id="deep"),
    ],
)
def test_invalid_settings_are_a_problem_and_count_for_nothing(home, file, text):
    write(home / file, text)
    fault, period = found("cleanup", home)
    assert (fault.level, str(home / file) in fault.message) == ("problem", True)
    assert "30 by default" in period.message


def test_a_short_period_in_another_project_threatens_this_one(home):
    write(home / USER, '{"cleanupPeriodDays": 365}')
    write(home / "blog/.claude/settings.json", '{"cleanupPeriodDays": 1}')
    write(home / "claude/.claude.json", json.dumps({"projects": {str(home / "blog"): {}}}))
    here, there = found("cleanup", home)
    assert (here.level, there.level) == ("ok", "warning")
    assert f"is 1 in {home}/blog" in there.message


def test_a_bad_config_is_named_and_hides_no_other_check(home):
    write(home / "recall/config.toml", "prot = 1")
    [finding] = found("config", home)
    assert (finding.level, "prot" in finding.message) == ("problem", True)
    assert found("cleanup", home)[0].level == "ok"


def test_a_root_that_the_daemon_does_not_follow(recall, home, monkeypatch):
    recall.run("start")
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(home / "other"))
    assert found("config", home)[-1].message.endswith(f"does not follow {home}/other")


def test_lag_while_the_daemon_is_down(recall, claude, home):
    session = claude.session()
    session.turn("hello")
    assert [f.level for f in found("lag", home)] == ["warning"]
    os.utime(session.path, (time.time() - 25 * 86400,) * 2)
    [finding] = found("lag", home)
    assert finding.level == "problem"
    assert finding.message == "1 transcript not archived, for up to 25 days"
    recall.run("status", "--wait")
    assert [f.level for f in found("lag", home)] == ["ok"]
    recall.run("stop")
    assert [f.level for f in found("lag", home)] == ["ok"]


@pytest.mark.parametrize(
    ("name", "mode", "named"), [("token", 0o644, "open to"), ("archive", 0o500, "not writable")]
)
def test_wrong_permissions_and_their_fix(recall, home, name, mode, named):
    recall.run("status", "--wait")
    assert [f.level for f in found("permissions", home)] == ["ok"]
    (recall.folder / name).chmod(mode)
    [finding] = found("permissions", home)
    assert f"{name} is {named}" in finding.message
    follow(finding.fix)
    assert [f.level for f in found("permissions", home)] == ["ok"]


def test_a_downloaded_model_need_not_be_private(recall, home):
    recall.run("status", "--wait")
    (recall.folder / "models").mkdir(0o700)
    (recall.folder / "models/download.lock").touch()
    (recall.folder / "models/download.lock").chmod(0o664)
    assert [f.level for f in found("permissions", home)] == ["ok"]


@pytest.mark.parametrize(
    ("low", "full", "level"), [(0, 0, "ok"), (2, 0, "warning"), (4, 2, "problem")]
)
def test_disk_space(home, monkeypatch, low, full, level):
    free = shutil.disk_usage(home).free
    monkeypatch.setattr(health, "LOW_BYTES", free * low)
    monkeypatch.setattr(health, "FULL_BYTES", free * full)
    assert [f.level for f in found("disk", home)] == [level]


def test_a_hung_daemon(recall, home, monkeypatch):
    recall.run("start")
    monkeypatch.setattr(facts, "ANSWER_SECONDS", 0.2)
    os.kill(recall.endpoint["pid"], signal.SIGSTOP)
    try:
        [finding] = found("daemon", home)
    finally:
        os.kill(recall.endpoint["pid"], signal.SIGCONT)
    assert (finding.level, "not answering" in finding.message) == ("problem", True)


def test_why_the_daemon_cannot_write(recall, claude, home):
    recall.run("status", "--wait")
    archive = recall.folder / "archive"
    archive.rename(home / "elsewhere")
    archive.touch(0o600)
    claude.session().turn("hello")
    [finding, *_] = eventually(lambda: [f for f in found("daemon", home) if f.level == "problem"])
    assert finding.message in recall.json("status")["problems"]


def test_the_route_agrees_with_the_command(recall, home):
    write(home / LOCAL, '{"cleanupPeriodDays": 0}')
    recall.run("status", "--wait")
    with recall.http() as http:
        served = http.get("/v1/doctor", params={"project_dir": str(home / "shop")}).json()
    printed = recall.json("doctor", "--project-dir", home / "shop", code=1)
    assert served["healthy"] is False
    assert [(f["check"], f["level"]) for f in served["findings"]] == [
        (f["check"], f["level"]) for f in printed["findings"]
    ]


@pytest.mark.parametrize("for_project", [False, True])
def test_capture_left_off_and_its_fix(recall, home, for_project):
    recall.run("capture", "off", *(["--project-dir", home / "my shop"] if for_project else []))
    recall.run("stop")
    [finding] = found("capture", home)
    assert finding.message == (f"off for {home}/my shop" if for_project else "off everywhere")
    recall.run(*shlex.split(finding.fix.strip("`"))[1:])
    assert [f.level for f in found("capture", home)] == ["ok"]
    (recall.folder / "archive/capture.json").write_text("[")
    assert [f.level for f in found("capture", home)] == ["problem"]


def test_a_folder_that_cannot_be_watched_is_a_warning(recall, home):
    with recall.client() as client:
        status = client.status()
    status.watching, status.problems = False, ["cannot watch /a (limit reached), so it is polled"]
    findings = diagnose(facts.Facts(Home(), None, status)).findings
    running, polled = (finding for finding in findings if finding.check == "daemon")
    assert "polling" in running.message
    assert (polled.level, "max_user_watches" in polled.fix) == ("warning", True)
