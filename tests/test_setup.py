"""`setup` and the user's files."""

import json
import os
import shutil
import subprocess
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.setup import Machine, load

from recallctl.protocol.paths import Home
from recallctl.setup import hooks, json_text

EVENTS = ["SessionStart", "PostToolUseFailure", "PreCompact", "SessionEnd"]
THEIR_HOOK = {"hooks": [{"type": "command", "command": "recallctl hook | tee log"}]}
THEIR_SETTINGS = (
    '{\n\t"permissions": {"allow": ["Bash(ls)", "Read"]},\n\t"env": {"NAME": "Zoë", "N": 1e3},\n'
    + json.dumps({"hooks": {"SessionStart": [THEIR_HOOK]}}, indent="\t")[2:]
)
THEIR_SERVERS = json.dumps(
    {"history": "\ud83d", "mcpServers": {"db": {"command": "db", "env": {"KEY": "hunter2"}}}},
    indent=2,
)


@pytest.fixture
def machine(home):
    with Machine(home) as machine:
        yield machine


def pieces(report):
    return [change["piece"] for change in report["changes"]]


def test_setup_installs_every_piece_and_a_second_run_changes_nothing(machine):
    machine.claude.session().turn("move retries", "To the job runner.")
    assert {level for level, _ in machine.findings().values()} == {"ok", "warning"}
    report = machine.setup()
    assert pieces(report) == ["config", "hooks", *["skill"] * 2, "subagent", "mcp", "retention"]
    assert (report["service"], report["status"]["sessions"], report["backups"]) == (None, 1, [])
    assert "starts on demand" in report["notes"][0]
    assert list(load(machine.settings)["hooks"]) == EVENTS
    assert [level for level, _ in machine.findings().values()] == ["ok"] * 5

    files = machine.files()
    again = machine.setup()
    assert (again["changes"], again["status"]["pid"]) == ([], report["status"]["pid"])
    assert machine.files() == files


def test_the_users_files_are_backed_up_and_come_back_byte_for_byte(machine):
    machine.claude.session().turn("move retries", "To the job runner.")
    target = machine.home / "dotfiles.json"
    target.write_text(THEIR_SETTINGS)
    target.chmod(0o640)
    machine.settings.symlink_to(target)
    machine.servers.write_text(THEIR_SERVERS)
    before = machine.files()

    assert "hunter2" not in machine.run("setup", "--yes").stdout
    assert target.read_text().startswith(THEIR_SETTINGS.partition('"hooks"')[0])
    assert load(target)["hooks"]["SessionStart"][0] == THEIR_HOOK
    assert list(load(machine.servers)["mcpServers"]) == ["db", "recall"]
    backups = sorted(machine.home.rglob("*.recall-backup-*"))
    assert [backup.read_text() for backup in backups] == [THEIR_SETTINGS, THEIR_SERVERS]
    assert {backup.stat().st_mode & 0o777 for backup in backups} == {0o600}

    machine.setup("--remove")
    after = machine.files()
    assert {path: after[path] for path in after if path.suffix != ".toml"} == before
    assert (machine.settings.is_symlink(), target.stat().st_mode & 0o777) == (True, 0o640)
    assert not (machine.root / "skills/recall").exists()
    assert not machine.json("stop")["stopped"]
    shutil.rmtree(machine.root / "projects")
    assert machine.json("query", "retries")["count"] == 1
    assert machine.setup("--remove")["changes"] == []
    assert machine.json("stop")["stopped"]


@pytest.mark.parametrize(
    ("arguments", "answer", "code"), [(["--dry-run"], "", 0), ([], "n\n", 1), ([], "", 1)]
)
def test_nothing_is_written_without_consent(machine, arguments, answer, code):
    done = machine.run("setup", *arguments, input=answer, code=code)
    assert "+ hooks.SessionStart" in done.stdout
    assert "nothing was changed" in done.stdout + done.stderr
    assert (machine.files(), machine.folder.exists()) == ({}, False)


def test_what_claude_code_writes_while_setup_asks_is_kept(machine):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(machine.command("setup"), env=machine.environment, **pipes) as process:
        next(line for line in process.stdout if "mcpServers.recall" in line)
        machine.servers.write_text('{"numStartups": 8}')
        process.communicate("y\nn\n")
    assert list(load(machine.servers)) == ["numStartups", "mcpServers"]
    assert list(load(machine.settings)) == ["hooks"]  # the longer period was declined


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        (".claude/settings.json", b'{"a": 1,}', "not valid JSON"),
        (".claude/settings.json", b'{"a": NaN}', "not valid JSON"),
        (".claude/settings.json", b"[]", "not a JSON object"),
        (".claude/settings.json", b'{"a": "\xff"}', "can't decode"),
        (".claude/settings.json", b'{"hooks": []}', "`hooks` is not an object"),
        (".claude/settings.json", b'{"hooks": {"Stop": 1}}', "`hooks.Stop` is not a list"),
        (".claude.json", b"// mine\n{}", "not valid JSON"),
        (".claude.json", b'{"mcpServers": 1}', "`mcpServers` is not an object"),
        (".claude/agents", b"", "is not a folder"),
        ("recall/config.toml", b"prot = 1", "unknown key"),
    ],
)
def test_a_file_that_cannot_be_used_stops_setup_before_any_change(machine, name, content, cause):
    path = machine.home / name
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content)
    error = machine.error("setup", "--yes")
    assert str(path) in error and cause in error
    assert machine.files() == {path: content}


def test_a_root_that_no_settings_file_could_name_is_refused(machine):
    root = str(machine.home / os.fsdecode(b"\xff"))
    assert "is not UTF-8" in machine.error("setup", "--yes", env={"CLAUDE_CONFIG_DIR": root})
    assert machine.files() == {}


@pytest.mark.parametrize(
    ("before", "during", "after"), [(7, 365, 7), (0, 365, 365), (36500, 36500, 36500)]
)
def test_retention_is_only_raised_and_never_put_back_to_zero(machine, before, during, after):
    machine.settings.write_text(json.dumps({"cleanupPeriodDays": before}))
    machine.setup()
    assert load(machine.settings)["cleanupPeriodDays"] == during
    machine.setup("--remove")
    assert load(machine.settings) == {"cleanupPeriodDays": after}


def test_a_link_to_settings_that_hold_nothing_else_stays(machine):
    (target := machine.home / "dotfiles.json").write_text("{}")
    machine.settings.symlink_to(target)
    machine.setup()
    machine.setup("--remove")
    assert (machine.settings.is_symlink(), load(target)) == (True, {})


def test_keeping_an_invalid_retention_is_warned_of(machine):
    machine.settings.write_text('{"cleanupPeriodDays": 0}')
    assert "hooks will not run" in machine.setup("--keep-retention")["notes"][-1]
    assert load(machine.settings)["cleanupPeriodDays"] == 0


def test_retention_stays_high_if_the_archive_cannot_catch_up(machine):
    machine.setup()
    machine.run("stop")
    (machine.folder / "config.toml").write_text("not toml")
    assert "may be behind" in machine.setup("--remove")["notes"][-1]
    assert load(machine.settings) == {"cleanupPeriodDays": 365}


def test_the_prompt_hook_is_opt_in_and_stays_until_turned_off(machine):
    for arguments, has_it in [("--prompt-hook", 1), ("--yes", 1), ("--no-prompt-hook", 0)]:
        machine.setup(arguments)
        assert list(load(machine.settings)["hooks"]) == EVENTS + ["UserPromptSubmit"] * has_it


def test_another_root_is_recorded_among_the_users_comments(machine):
    config = machine.folder / "config.toml"
    config.parent.mkdir()
    config.write_text('# mine\n[roots]\nclaude = [\n  "~/.claude",  # home\n]\n')
    machine.run("start")
    work = machine.home / "work"
    report = machine.setup(env={"CLAUDE_CONFIG_DIR": str(work)})
    assert config.read_text().startswith('# mine\n[roots]\nclaude = [\n  "~/.claude",  # home\n')
    assert tomllib.loads(config.read_text())["roots"]["claude"] == ["~/.claude", str(work)]
    assert set(report["status"]["roots"]) == {str(work), str(machine.root)}
    assert "recall" in load(work / ".claude.json")["mcpServers"]
    assert not machine.servers.exists() and not machine.settings.exists()
    machine.setup()
    assert f"recall stays in {work} until" in " ".join(machine.setup("--remove")["notes"])


def test_semantic_is_recorded_above_any_table(machine):
    pytest.importorskip("onnxruntime")
    machine.folder.mkdir()
    (machine.folder / "config.toml").write_text("[hooks]\nprompt = false\n")
    [change, *_] = machine.json("setup", "--dry-run", "--semantic")["changes"]
    assert change["diff"][:2] == ["+ semantic = true", "+ [roots]"]


def test_a_skill_or_server_of_the_same_name_is_left_alone(machine):
    skill = machine.root / "skills/recall/SKILL.md"
    skill.parent.mkdir(parents=True)
    skill.write_text("My flashcards.")
    machine.servers.write_text(servers := '{"mcpServers": {"recall": {"command": "cards"}}}')
    notes = " ".join(machine.setup()["notes"])
    assert "is your own" in notes and "Another MCP server" in notes
    machine.setup("--remove")
    assert (skill.read_text(), machine.servers.read_text()) == ("My flashcards.", servers)


def test_doctor_finds_what_an_upgrade_broke_and_setup_mends_it(machine):
    machine.setup()
    mended = load(machine.settings), load(machine.servers)
    settings, servers = load(machine.settings), load(machine.servers)
    [group] = settings["hooks"]["SessionEnd"]
    group["hooks"][0]["command"] = "'/old place/recallctl' hook"
    settings["hooks"]["SessionEnd"].append(group)
    servers["mcpServers"]["recall"].update(command="/old/recallctl", args=["mcp"])
    machine.settings.write_text(json.dumps(settings))
    machine.servers.write_text(json.dumps(servers))
    with open(machine.root / "skills/recall/SKILL.md", "a") as skill:
        skill.write("Older advice.")
    (machine.root / "agents/recall-search.md").unlink()
    levels = {piece: level for piece, (level, _) in machine.findings(code=1).items()}
    assert levels == {
        "hooks": "problem",
        "mcp": "problem",
        "service": "ok",
        "skill": "warning",
        "subagent": "warning",
    }
    assert len(machine.setup()["backups"]) == 3
    assert (load(machine.settings), load(machine.servers)) == mended


def test_with_the_plugin_nothing_is_registered_twice(machine):
    machine.setup()
    enabled = {"enabledPlugins": {"recall@recall": True}}
    machine.settings.write_text(json.dumps(load(machine.settings) | enabled))
    assert "not on this PATH" in machine.findings()["hooks"][1]
    (machine.bin / "recallctl").touch(0o700)
    assert "both the plugin" in machine.findings()["hooks"][1]
    machine.setup("--prompt-hook")
    assert list(load(machine.settings)["hooks"]) == ["UserPromptSubmit"]
    assert (machine.servers.exists(), list(machine.root.rglob("*.md"))) == (False, [])
    assert [level for level, _ in machine.findings().values()] == ["ok"] * 5


def test_awkward_paths_survive_the_shell_and_a_missing_program_fails_no_hook(home, monkeypatch):
    folder = home / """a b'c"d$e`f\\g"""
    folder.mkdir()
    (folder / "recallctl").write_text('#!/bin/sh\nprintf "%s %s" "$RECALL_HOME" "$1"')
    (folder / "recallctl").chmod(0o700)
    monkeypatch.setattr("sysconfig.get_path", lambda _: str(folder))
    command = hooks.shell_command(Home(folder))
    assert subprocess.check_output(command, shell=True, env={}) == os.fsencode(f"{folder} hook")
    assert hooks.split_command(command)[0] == [str(folder / "recallctl"), "hook"]
    (folder / "recallctl").unlink()
    assert subprocess.run(command, shell=True, env={}, capture_output=True).returncode == 0


_KEYS = st.sampled_from(["a", "hooks", '},"', "é\n"])
_VALUES = st.recursive(
    st.none() | st.integers() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(_KEYS, inner, max_size=2),
    max_leaves=4,
)
_OBJECTS = st.dictionaries(_KEYS, _VALUES)


@given(_OBJECTS, _OBJECTS, st.sampled_from([None, 0, 2, "\t"]), st.sampled_from(["\n", "\r\n"]))
def test_any_object_can_be_rewritten_as_any_other(before, after, indent, newline):
    text = json.dumps(before, indent=indent).replace("\n", newline)
    assert json.loads(json_text.rewrite(text, after)) == after
    if before:
        assert json_text.rewrite(json_text.rewrite(text, before | {"new": [1]}), before) == text
