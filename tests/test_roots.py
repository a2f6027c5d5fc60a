"""Each place where an agent keeps sessions is followed or named, as is what no reader knows."""

from support.other_transcripts import Antigravity, Codex, Gemini
from support.transcripts import Claude

COWORK = "Library/Application Support/Claude/local-agent-mode-sessions/org/me/local_1/.claude"
XCODE = "Library/Developer/Xcode/CodingAssistant/ClaudeAgentConfig"


def messages(recall, check):
    found = recall.json("doctor")["findings"]
    return [f["message"] for f in found if f["check"] == check and f["level"] == "warning"]


def test_the_other_forms_of_an_agent_are_followed_and_any_other_root_is_named(home, recall):
    recall.json("status", "--wait")
    sessions = [Claude(home / root).session() for root in (COWORK, XCODE)]
    sessions.append(Gemini(home / ".cache", home / "shop"))
    for session in [*sessions, Claude(home / ".config/claude").session()]:
        session.turn("a wombat")
    assert recall.json("status", "--wait")["sessions"] == 3
    [named] = messages(recall, "roots")
    assert named.startswith(f"{home}/.config/claude holds sessions of Claude Code")

    sessions[0].path.unlink()
    assert recall.json("restore", sessions[0].id)["files"][0]["path"] == str(sessions[0].path)


def test_file_checkpoints_go_and_come_back_with_their_session(home, claude, engine):
    engine.exclude = ("/work/private",)
    engine.restart()
    public, private, orphan = (claude.session(f"/work/{n}") for n in ("shop", "private", "gone"))
    for session in (public, private, orphan):
        (folder := claude.root / "file-history" / session.id).mkdir(parents=True)
        (folder / "ab12@v1").write_text("as it was")
    public.turn("edit it")
    private.turn("edit it")
    engine.restore(home / "back")
    restored = {path.relative_to(home / "back") for path in (home / "back").rglob("*@v1")}
    assert list(map(str, restored)) == [f"file-history/{public.id}/ab12@v1"]


def test_antigravitys_full_log_takes_the_place_of_the_shortened_one(home, engine):
    (session := Antigravity(home, home / "shop")).turn("go", "Short…")
    engine.sync()
    full = session.path.read_text().replace("Short…", "Shortbread.")
    session.path.with_name("transcript_full.jsonl").write_text(full)
    engine.sync()
    assert engine.said(session.id) == [[("prompt", "go"), ("reply", "Shortbread.")]]
    assert len(engine.turns("shortbread")) == 1


def test_what_no_reader_knows_is_reported_with_the_agents_version(home, claude, recall):
    claude.session().note("file-history-snapshot")  # a session that was opened and left
    Codex(home, home / "shop")
    assert recall.json("status", "--wait")["unread"] == []

    claude.session(version="9.1.0").add("exchange", text="a new shape")
    (codex := Codex(home, home / "shop")).turn("known")
    codex.record("response_item", type="hologram")
    expected = [
        "Claude Code 9.1.0 wrote 1 record that recall does not know, and 1 session in which it "
        "finds no turn",
        "Codex 0.121.0 wrote 1 record that recall does not know",
    ]
    status = recall.run("status", "--wait").stdout
    assert [line for line in expected if line in status] == expected == messages(recall, "formats")
