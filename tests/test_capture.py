"""What is written while capture is off, or in an excluded folder, never enters the archive."""

import os
import time

import pytest
from support.damage import files_holding

from recalld.archive.capture import Capture, state_path
from recalld.ingest import job
from recalld.ingest.admission import judge


def notes(engine, **filters):
    return " ".join(engine.search("before", **filters).notes)


@pytest.mark.parametrize("project", [None, "/work/shop"])
@pytest.mark.parametrize("meanwhile", ["running", "restarted", "rebuilt"])
def test_a_session_written_to_while_off_stays_frozen(claude, engine, project, meanwhile):
    written, idle = claude.session(), claude.session()
    for session in (written, idle):
        session.turn("before")
    earlier = written.path.read_bytes()
    engine.capture(False, project)
    written.turn("zzprivate")
    written.subagent("a1").turn("zzprivate")
    begun = claude.session(cwd="/work/shop/src")
    begun.turn("zzprivate")
    os.utime(written.path, (1, 1))
    os.utime(idle.path)  # touched, but not written to
    if meanwhile != "running":
        engine.restart(without_index=meanwhile == "rebuilt")
    engine.capture(True, project)

    for session in (written, idle, begun, claude.session()):
        session.turn("after")
    for without_index in (False, True):
        engine.restart(without_index)
        assert [len(engine.turns(word)) for word in ("before", "after")] == [2, 2]
        assert engine.generations(written) == [earlier]
        assert engine.pipeline.pending == 0
    assert engine.check() == []
    assert files_holding(engine.folder, "zzprivate") == set()


def test_mending_a_frozen_session_takes_no_later_bytes(claude, engine):
    session = claude.session()
    session.turn("before")
    earlier = session.path.read_bytes()
    engine.capture(False)
    session.turn("zzprivate")
    engine.sync()
    next(engine.archive.folder.rglob("*.zst")).unlink()
    assert engine.check() == [("000000000000.zst", True)]
    assert engine.generations(session) == [earlier]


def test_a_frozen_session_is_still_marked_when_it_is_purged(claude, engine):
    session = claude.session()
    session.turn("before")
    engine.capture(False)
    session.turn("zzprivate")
    assert not engine.sessions()[0].purged
    session.path.unlink()
    assert engine.sessions()[0].purged


def test_what_was_written_before_is_archived_though_capture_is_off_by_then(claude, engine):
    claude.session().turn("before")
    later = time.time_ns() // 1_000_000 + 60_000
    gap = f'{{"project": "", "remote": "", "since": {later}}}'
    state_path(engine.archive).write_text(f'{{"gaps": [{gap}]}}')
    engine.restart()
    assert len(engine.turns("before")) == 1


@pytest.mark.parametrize("rule", ["off", "/work/shop", "/work/sh?p/", "shop", "/*/shop/**"])
def test_a_rule_covers_a_projects_every_file_and_no_other_project(claude, engine, rule):
    if rule == "off":
        engine.capture(False, "/work/shop")
    else:
        engine.exclude = (rule,)
        engine.restart()
    for cwd, word in [
        ("/work/shop", "zzprivate"),
        ("/work/shop/.claude/worktrees/w", "zzprivate"),
        ("/work/shop-api", "public"),
    ]:
        slug = f"plan-{len(cwd)}"
        session = claude.session(cwd, slug=slug)
        session.note("queue-operation", operation="enqueue", content=word)  # it names no folder
        engine.sync()
        session.turn(word)
        engine.sync()
        session.side_file("tool-results/a.txt", word.encode())
        paths = [claude.root / f"plans/{slug}.md", claude.root / f"tasks/{session.id}/1.json"]
        if "worktrees" not in cwd:
            paths.append(session.path.parent / "memory/MEMORY.md")
        for path in paths:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(word)
            engine.sync()
    for without_index in (False, True):
        engine.restart(without_index)
        assert engine.counts().files == 5
        assert files_holding(engine.folder, "zzprivate") == set()
    assert [session.project_path for session in engine.sessions()] == ["/work/shop-api"]
    capture = Capture.load(engine.archive, engine.exclude)
    allowed = [capture.allows("claude", "new", cwd) for cwd in ("/work/shop/a", "/work/shop-api")]
    assert allowed == [False, True]


@pytest.mark.parametrize("cwd", ["/work/a/acme", "/work/a/🛒", "/work/a/" + "long/" * 60 + "end"])
@pytest.mark.parametrize("started_in", ["", "/src", None])
@pytest.mark.parametrize("is_named", [False, True])
def test_an_excluded_projects_memory_stays_out(claude, engine, cwd, started_in, is_named):
    """Memory belongs to the repository's root, and outlives the transcripts."""
    engine.exclude = (cwd if is_named else "/work/a",)
    engine.restart()
    if started_in is not None:
        session = claude.session(cwd + started_in)
        session.note("queue-operation", operation="enqueue", content="zzprivate")
        engine.sync()
        session.turn("zzprivate")
    memory = claude.session(cwd).path.parent / "memory/MEMORY.md"
    memory.parent.mkdir(parents=True)
    memory.write_text("zzprivate")
    engine.sync()
    assert (engine.counts().files, files_holding(engine.folder, "zzprivate")) == (0, set())


@pytest.mark.parametrize("rule", ["off", "~/link/acme", "~/link/*", "~/link"])
def test_a_rule_may_name_a_folder_through_a_link(claude, recall, home, rule):
    """Agents record the real path."""
    (home / "disk [1]/acme").mkdir(parents=True)
    (home / "link").symlink_to(home / "disk [1]")
    if rule == "off":
        recall.run("capture", "off", "--project-dir", home / "link/acme")
    else:
        recall.folder.mkdir()
        (recall.folder / "config.toml").write_text(f'exclude = ["{rule}"]')
    claude.session(str(home / "disk [1]/acme")).turn("zzprivate")
    claude.session().turn("public")
    assert recall.json("status", "--wait")["sessions"] == 1
    assert files_holding(recall.folder, "zzprivate") == set()


def test_excluding_keeps_stored_history_and_taking_the_pattern_away_catches_up(claude, engine):
    session = claude.session()
    session.turn("before")
    engine.sync()
    engine.exclude = ("/work/*",)
    engine.restart()
    session.turn("later")
    assert [len(engine.turns(word)) for word in ("before", "later")] == [1, 0]
    assert "excluded" in notes(engine, project_dir="/work/shop")
    engine.exclude = ()
    engine.restart()
    assert len(engine.turns("later")) == 1


def test_only_answers_that_span_a_gap_say_so(claude, engine):
    frozen, other = claude.session(), claude.session(cwd="/work/blog")
    for session in (frozen, other):
        session.turn("before")
    assert notes(engine) == ""
    engine.capture(False, "/work/shop")
    frozen.turn("zzprivate")
    assert "has been off for /work/shop" in notes(engine)
    engine.capture(True, "/work/shop")
    for without_index in (False, True):
        engine.restart(without_index)
        assert "was off for /work/shop" in notes(engine, project_dir="/work/shop")
        assert "capture was off" in notes(engine, session_id=frozen.id)
        assert "capture was off" in engine.show(frozen.id).notes[0]
        assert notes(engine, project_dir="/work/blog") == notes(engine, session_id=other.id) == ""
        assert notes(engine, until="1h ago") == ""
        assert notes(engine, since="2999-01-01") == "No turn here passes the filters (since)."


def test_with_its_state_damaged_nothing_is_captured_until_the_user_decides(claude, engine):
    engine.capture(False)
    state_path(engine.archive).write_text("{")
    engine.restart()
    claude.session().turn("needle")
    assert engine.turns("needle") == []
    assert engine.check() == [("capture.json", False)]
    engine.capture(True)
    assert len(engine.turns("needle")) == 1


def test_the_rule_holds_when_the_daemon_is_down_throughout(claude, recall):
    session = claude.session()
    session.turn("before")
    assert "off everywhere" in recall.run("capture", "off").stdout
    assert not recall.json("capture", "off")["on"]
    recall.run("stop")
    session.turn("zzprivate")
    state = recall.json("capture", "on")
    assert (state["on"], state["frozen"], len(state["gaps"])) == (True, 1, 1)
    recall.run("stop")
    session.turn("zzprivate again")
    claude.session().turn("after")

    assert recall.json("reindex")["turns"] == 2
    assert "Capture was off" in recall.run("query", "before").stdout
    assert files_holding(recall.folder, "zzprivate") == set()
    assert "--project-dir needs" in recall.error("capture", "--project-dir", ".", code=2)


@pytest.mark.parametrize("rule", ["off", "exclude"])
@pytest.mark.parametrize("is_relocated", [False, True])
@pytest.mark.parametrize("was_stored", [False, True])
def test_a_session_that_goes_on_in_a_private_folder_stores_nothing_from_there(
    claude, engine, rule, is_relocated, was_stored
):
    if rule == "off":
        engine.capture(False, "/work/diary")
    else:
        engine.exclude = ("/work/diary",)
        engine.restart()
    session = claude.session(slug="plan")
    session.turn("before")
    if was_stored:
        engine.sync()
    for cwd in ("/work/diary", "/work/diary", "/work/shop"):
        session.cwd = cwd
        if is_relocated:
            session.note("relocated", relocatedCwd=cwd)
        session.turn("zzprivate")
        engine.sync()
    session.side_file("tool-results/a.txt", b"zzprivate")
    session.subagent("a1").turn("zzprivate")
    (claude.root / "plans").mkdir()
    (claude.root / "plans/plan.md").write_text("zzprivate")
    engine.sync()
    engine.restart(without_index=True)
    assert len(engine.turns("before")) == was_stored
    assert files_holding(engine.folder, "zzprivate") == set()


def test_a_session_begun_above_a_private_repository_stops_on_entering_it(claude, engine, home):
    for name in ("shop", "diary"):
        (home / "work" / name / ".git").mkdir(parents=True)
    engine.capture(False, str(home / "work/diary"))
    session = claude.session(str(home / "work"))
    for folder, word in [("work", "before"), ("work/shop", "before"), ("work/diary", "zzprivate")]:
        session.cwd = str(home / folder)
        session.turn(word)
        engine.sync()
    assert len(engine.turns("before", project_dir=str(home / "work"))) == 2
    assert files_holding(engine.folder, "zzprivate") == set()


def test_no_snapshot_is_saved_from_an_excluded_folder(claude, recall):
    recall.folder.mkdir(exist_ok=True)
    (recall.folder / "config.toml").write_text('exclude = ["/work/diary"]')
    session = claude.session()
    session.turn("before")
    with recall.http() as http:
        recall.run("status", "--wait")
        for folder, status in [("/work/diary", 409), ("/work/shop", 200)]:
            asked = {"session_id": session.id, "text": "so far", "project_dir": folder}
            assert http.post("/v1/snapshots", json=asked).status_code == status


@pytest.mark.parametrize("file", ["empty", "stored", "rewritten whole", "a plan"])
def test_what_is_written_just_after_a_file_was_judged_is_not_stored(
    claude, engine, home, monkeypatch, file
):
    session = claude.session()
    if file == "rewritten whole":
        session.path = home / ".cursor/projects/work-shop/agent-transcripts/a/a.jsonl"
    elif file == "a plan":
        session.path = claude.root / "plans/a.md"
    if file != "empty":
        session.write(b'{"role": "user"}\n')
    engine.capture(False)
    session.write(b"")
    os.utime(session.path, (1, 1))

    def judge_then_write(*arguments):
        verdict = judge(*arguments)
        monkeypatch.setattr(job, "judge", judge)
        kept = session.path.read_bytes() if file == "stored" else b""
        session.path.write_bytes(kept + b"zzprivate" * 3)
        return verdict

    monkeypatch.setattr(job, "judge", judge_then_write)
    for _ in range(2):
        engine.sync()
    assert b"zzprivate" in session.path.read_bytes()
    assert files_holding(engine.folder, "zzprivate") == set()
