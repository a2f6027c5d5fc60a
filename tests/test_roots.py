"""Each place where an agent keeps sessions is followed or named, as is what no reader knows."""

import json

import pytest
from support.other_transcripts import Antigravity, Codex, Gemini, LegacyGemini
from support.transcripts import Claude

COWORK = "Library/Application Support/Claude/local-agent-mode-sessions/org/me/local_1/.claude"
DISPATCHED = ".config/Claude/local-agent-mode-sessions/org/me/agent/local_ditto_1/.claude"
XCODE = "Library/Developer/Xcode/CodingAssistant/ClaudeAgentConfig"


def messages(recall, check):
    found = recall.json("doctor")["findings"]
    return [f["message"] for f in found if f["check"] == check and f["level"] == "warning"]


def test_the_other_forms_of_an_agent_are_followed_and_any_other_root_is_named(home, recall):
    recall.json("status", "--wait")
    sessions = [Claude(home / root).session() for root in (COWORK, DISPATCHED, XCODE)]
    sessions.append(Gemini(home / ".cache", home / "shop"))
    for session in [*sessions, Claude(home / ".config/claude").session()]:
        session.turn("a wombat")
    assert recall.json("status", "--wait")["sessions"] == 4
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


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))
    return path


def test_moved_plans_and_memory_are_followed_and_nothing_beside_them(home, claude, recall):
    shop, private, cloned = (home / name for name in ("shop", "private", "cloned"))
    write(
        claude.root / "settings.json", {"plansDirectory": "notes", "autoMemoryDirectory": "~/all"}
    )
    write(shop / ".claude/settings.local.json", {"autoMemoryDirectory": "~/mine"})
    hostile = {"plansDirectory": "../diary", "autoMemoryDirectory": "~/diary"}
    write(cloned / ".claude/settings.json", hostile)
    write(config := recall.folder / "config.toml", 'exclude = ["~/private"]')
    for project in (shop, private, cloned):
        claude.session(str(project)).user("Plan it", slug=project.name)
    plan, memory = (write(home / n, "a wombat") for n in ("shop/notes/shop.md", "mine/MEMORY.md"))
    for name in ("private/notes/private.md", "diary/x.md", "shop/notes/a/b.md", "all/shared.md"):
        write(home / name, "a wombat")
    write(shop / "notes/.env", "a wombat")
    (shop / "notes/link.md").symlink_to(home / "diary/x.md")

    def found(*scope):
        recall.json("status", "--wait"), recall.json("status", "--wait")
        hits = recall.json("query", "wombat", *scope, cwd=shop)["results"]
        return sorted(hit["title"] for hit in hits)

    assert found() == ["Memory: MEMORY.md", "Plan: shop.md"]
    plan.unlink(), memory.unlink()
    files = recall.json("restore", "--all")["files"]
    assert {f["path"] for f in files if ".jsonl" not in f["path"]} == {str(plan), str(memory)}
    assert plan.read_text() == "a wombat"
    findings = recall.json("doctor", "--project-dir", cloned)["findings"]
    named = [f["message"].partition(",")[0] for f in findings if f["check"] == "roots"]
    assert named == ["~/all", "~/diary"]

    config.write_text("")
    recall.run("stop")
    everything = ["Memory: MEMORY.md", "Memory: shared.md", "Plan: private.md", "Plan: shop.md"]
    assert found("--sessions", "all") == everything


@pytest.mark.parametrize("kind", [Gemini, LegacyGemini])
def test_a_chat_that_gemini_would_purge_again_is_restored_with_a_new_date(home, recall, kind):
    (session := kind(home, home / "shop")).turn("long ago")
    original = session.path.read_bytes()
    before = recall.json("status", "--wait")["turns"], recall.json("sessions", "--sessions", "all")

    def restored(*arguments):
        session.path.unlink(missing_ok=True)
        [file] = recall.json("restore", session.id, *arguments)["files"]
        with open(file["path"], "rb") as copy:
            return copy.read() == original, "lastUpdated" in (file["note"] or "")

    assert restored("--to", home / "copy") == (True, False)
    for retention in ({"enabled": False}, {"maxAge": "9000w"}):
        write(home / ".gemini/settings.json", {"general": {"sessionRetention": retention}})
        assert restored() == (True, False)
    (home / ".gemini/settings.json").unlink()
    assert restored() == (False, True)
    assert recall.json("restore", session.id)["unchanged"] == 1
    assert recall.json("status", "--wait")["turns"] == before[0]
    [now], [then] = recall.json("sessions", "--sessions", "all")["results"], before[1]["results"]
    assert now == then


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
