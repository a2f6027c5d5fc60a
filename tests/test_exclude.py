"""A rule covers every turn whose folder it names, and in doubt nothing is captured."""

import json
import os
import shutil
import unicodedata
from pathlib import Path

import pytest
from support.damage import files_holding
from support.other_transcripts import LegacyGemini

from recalld.archive import capture
from recalld.archive.capture import state_path
from recalld.ingest.admission import HOLD_SECONDS


def excluding(engine, *rules):
    engine.exclude = rules
    engine.restart()


def nfd(text):
    return unicodedata.normalize("NFD", text)


@pytest.mark.parametrize(
    ("rule", "folder"),
    [
        ("~/clients/acme", "~/Clients/ACME/src"),
        ("~/café-ガイド", nfd("~/café-ガイド")),
        (nfd("~/café"), "~/café"),
        ("~/[old] notes", "~/[old] notes"),
        ("~/[old] notes/*", "~/[old] notes/a"),
        ("~/diary[12]", "~/diary2"),
        ("$HOME/diary", "~/diary"),
        ("${HOME}/diary/", "~/diary"),
        ("./diary", "~/diary"),
        (" ~/diary ", "~/diary"),
        ("~//notes/../diary/.", "~/diary"),
        ("~/my\\ diary", "~/my diary"),
        ("~/**/diary", "~/diary"),
        ("**/diary/**", "~/a/diary"),
        ("~/diary", "~/notes/../diary"),
        ("C:\\Users\\dev\\diary", "c:/users/dev/diary"),
        ("C:/Users/dev/diary", "\\\\?\\C:\\Users\\dev\\diary"),
        ("C:/Users/dev/diary", "/mnt/c/Users/dev/diary"),
        ("/srv/diary", "\\\\wsl.localhost\\Debian\\srv\\diary"),
        ("/Users/dev/diary", "/System/Volumes/Data/Users/dev/diary"),
    ],
)
def test_however_the_path_is_spelt(claude, engine, home, rule, folder):
    excluding(engine, rule)
    private = claude.session(folder.replace("~", str(home)))
    private.turn("zzprivate")
    (private.path.parent / "memory").mkdir()
    (private.path.parent / "memory/MEMORY.md").write_text("zzprivate")
    claude.session("/work/shop").turn("public")
    assert len(engine.turns("public")) == 1
    assert files_holding(engine.folder, "zzprivate") == set()


@pytest.mark.parametrize("recorded", ["disk/acme", "way/acme"])
def test_a_link_that_a_wildcard_matches_and_that_is_made_later(claude, engine, home, recorded):
    excluding(engine, "~/clients/*")
    (home / "disk/acme").mkdir(parents=True)
    (home / "way").symlink_to(home / "disk")
    (home / "clients").mkdir()
    (home / "clients/acme").symlink_to(home / "disk/acme")
    claude.session(str(home / recorded)).turn("zzprivate")
    claude.session(str(home / "disk/other")).turn("public")
    assert len(engine.turns("public")) == 1
    assert files_holding(engine.folder, "zzprivate") == set()


@pytest.mark.parametrize("rule", ["off", "exclude"])
@pytest.mark.parametrize(
    "way_in", ["a turn", "mid-turn", "a subagent", "a queued prompt", "half a line"]
)
def test_every_way_into_a_private_folder(claude, engine, rule, way_in):
    private = "/work/shop/payroll"
    engine.capture(False, private) if rule == "off" else excluding(engine, private)
    session = claude.session()
    session.turn("before")
    engine.sync()
    if way_in == "a queued prompt":
        session.note("queue-operation", operation="enqueue", content="zzprivate")
        engine.sync()
        engine.restart()
    if way_in == "a subagent":
        helper = session.subagent("a1")
        helper.cwd = private
        helper.turn("zzprivate")
    else:
        session.cwd = private
        line = session.line("zzprivate" * 20)
        if way_in == "half a line":
            session.write(line[:-60])
            engine.sync()
            line = line[-60:]
        session.run("cat pay.csv", "zzprivate") if way_in == "mid-turn" else session.write(line)
    engine.sync()
    session.cwd = "/work/shop"
    session.reply("It says zzprivate.")
    assert len(engine.turns("before")) == 1
    assert files_holding(engine.folder, "zzprivate") == set()


@pytest.mark.parametrize("then", ["it is delivered", "a day passes"])
def test_a_queued_prompt_is_only_held_back(claude, engine, then):
    excluding(engine, "/work/diary")
    session = claude.session()
    session.turn("before")
    session.note("custom-title", customTitle="Named last")
    told = session.path.read_bytes()
    session.note("queue-operation", operation="enqueue", content="later")
    assert (engine.generations(session), engine.pipeline.pending) == ([told], 0)
    if then == "it is delivered":
        session.turn("later")
    else:
        written = session.path.stat().st_mtime - HOLD_SECONDS
        os.utime(session.path, (written, written))
    assert engine.generations(session) == [session.path.read_bytes()]


def test_a_command_that_codex_runs_in_a_private_folder(engine, home):
    excluding(engine, "/work/diary")
    id = "019cadc6-9a80-7000-8000-000000000009"
    path = home / f".codex/sessions/2026/03/02/rollout-2026-03-02T09-00-00-{id}.jsonl"
    path.parent.mkdir(parents=True)
    arguments = json.dumps({"cmd": "cat zzprivate", "workdir": "../diary"})
    call = {"type": "function_call", "name": "exec_command", "call_id": "1", "arguments": arguments}
    records = [("session_meta", {"id": id, "cwd": "/work/shop"}), ("response_item", call)]
    for count, (type, payload) in enumerate(records):
        with path.open("a") as file:
            print(json.dumps({"type": type, "payload": payload}), file=file)
        assert engine.counts().files == 1, count
    assert files_holding(engine.folder, "zzprivate") == set()


def test_a_chat_that_records_no_folder_is_held_back_until_there_is_a_clue(recall, home):
    chat = LegacyGemini(home, Path("/work/shop"))
    chat.turn("needle")
    [clue] = home.glob(".gemini/tmp/*/.project_root")
    hidden = clue.rename(home / "hidden")
    recall.folder.mkdir()
    (recall.folder / "config.toml").write_text('exclude = ["/work/diary"]')
    assert recall.json("status", "--wait")["sessions"] == 0
    assert f"{chat.id} is held back" in recall.run("doctor").stdout
    hidden.rename(clue)
    status = recall.json("reindex")
    assert (status["sessions"], status["problems"]) == (1, [])


@pytest.mark.parametrize("step", [60_000, 400 * 86_400_000])
def test_capture_stays_off_when_the_clock_steps_back(claude, engine, monkeypatch, step):
    waiting = claude.session()
    waiting.turn("before")
    now = capture.now()
    with monkeypatch.context() as clock:
        clock.setattr(capture, "now", lambda: now + step)
        engine.pipeline.switch_capture(False, None)
    engine.restart()
    claude.session().turn("zzprivate")
    engine.capture(True)
    engine.restart(without_index=True)
    assert len(engine.turns("before")) == 1
    assert files_holding(engine.folder, "zzprivate") == set()


def test_capture_stays_on_when_the_clock_steps_back_into_a_past_gap(claude, engine):
    gap = {"project": "", "remote": "", "since": 0, "until": capture.now() + 3_600_000}
    state_path(engine.archive).write_text(json.dumps({"gaps": [gap]}))
    engine.restart()
    claude.session().turn("after")
    assert len(engine.turns("after")) == 1


def test_capture_off_covers_a_clone_under_another_address(claude, engine, home):
    for name, remote in [("a", "git@example.com:o/r.git"), ("b", "https://example.com/o/r")]:
        (home / name / ".git").mkdir(parents=True)
        (home / name / ".git/config").write_text(f'[remote "origin"]\n\turl = {remote}\n')
    engine.capture(False, str(home / "a"))
    claude.session(str(home / "b")).turn("zzprivate")
    assert engine.counts().files == 0


@pytest.fixture
def unprivileged(recall):
    """Root may read anything, so the daemon gives that right up."""
    if not os.getuid():
        if not shutil.which("setpriv"):
            pytest.skip("needs the setpriv program")
        command, prefix = (
            recall.command,
            ["setpriv", "--bounding-set=-dac_override,-dac_read_search"],
        )
        recall.command = lambda *arguments: [*prefix, *command(*arguments)]
    return recall


@pytest.mark.parametrize("denied", ["", ".git"])
def test_a_denied_read_holds_sessions_back_and_doctor_says_why(claude, unprivileged, home, denied):
    recall = unprivileged
    for name, repository in [("tree", "diary"), ("other", "shop")]:
        (home / repository / ".git/worktrees/w").mkdir(parents=True)
        (home / name).mkdir()
        (home / name / ".git").write_text(f"gitdir: {home / repository}/.git/worktrees/w")
        (home / name / denied).chmod(0)
        claude.session(str(home / name)).turn(f"zz{repository}")
    recall.folder.mkdir()
    (recall.folder / "config.toml").write_text('exclude = ["~/diary"]')

    assert recall.json("status", "--wait")["sessions"] == 0
    assert f"cannot read {home}/tree/.git: permission denied" in recall.run("doctor", code=1).stdout
    start = json.dumps({"hook_event_name": "SessionStart", "cwd": "/work/shop"})
    with recall.http() as http:
        said = http.post("/v1/hooks", json=json.loads(start)).json()["systemMessage"]
    assert "held back" in said

    for name in ("tree", "other"):
        (home / name / denied).chmod(0o700)
    status = recall.json("status", "--wait")
    assert (status["sessions"], status["problems"]) == (1, [])
    assert files_holding(recall.folder, "zzdiary") == set()


def test_with_no_rule_a_denied_read_stops_nothing_and_is_named(claude, unprivileged, home):
    (home / "shop/.git").mkdir(parents=True)
    (home / "shop/.git").chmod(0)
    claude.session(str(home / "shop")).turn("needle")
    status = unprivileged.json("status", "--wait")
    assert status["sessions"] == 1
    assert f"cannot read {home}/shop/.git" in status["problems"][0]
