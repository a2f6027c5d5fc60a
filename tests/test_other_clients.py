"""The real Codex and Gemini CLI, against a scripted mock of their models."""

import json
import shutil

import pytest
from support import other_clients
from support.cut_off import why_unavailable
from support.daemon import Recall
from support.model_mock import SIDE_REPLY
from support.other_clients import codex, gemini
from support.other_transcripts import Codex, LegacyGemini

pytestmark = pytest.mark.skipif(bool(why_unavailable()), reason=str(why_unavailable()))

PATCH = "apply_patch <<'E'\n*** Begin Patch\n*** Add File: cart.py\n+numbat\n*** End Patch\nE"


@pytest.fixture
def shop(home):
    other_clients.install()
    (home / "shop").mkdir()
    return home / "shop"


def said(recall: Recall, kind):
    sessions = recall.json("sessions", "--sessions", "all")["results"]
    turns = [
        turn for found in sessions for turn in recall.json("show", found["sessionId"])["turns"]
    ]
    return sorted(m["text"] for turn in turns for m in turn["messages"] if m["kind"] == kind)


def purge_and_restore(recall, home, root, keep):
    recall.json("status", "--wait")
    settings = (home / root / keep).read_bytes()
    shutil.rmtree(home / root)
    (home / root).mkdir()
    (home / root / keep).write_bytes(settings)
    assert recall.json("restore", "--all")["failed"] == 0


def test_codex_is_read_asks_recall_and_resumes_a_restored_session(home, shop, recall):
    (home / ".codex").mkdir()
    recall.json("setup", "--yes")
    script = [("exec_command", {"cmd": "ls nope"}), ("exec_command", {"cmd": PATCH}), "A quokka."]
    codex(home, shop, "exec", "fix the cart", script=script)
    [hit] = recall.json("why", "cart.py", cwd=shop)["results"]
    assert (hit["agent"], hit["projectPath"]) == ("codex", str(shop))

    purge_and_restore(recall, home, ".codex", "config.toml")
    script = [("mcp__recall.search", {"query": "quokka"}), "Found."]
    run = codex(home, shop, "exec", "resume", hit["sessionId"], "go on", script=script)
    assert "A quokka." in json.dumps(run.requests[0]["input"])
    assert "> A quokka." in json.dumps(run.requests[1]["input"][-1])
    compacting = ["model_auto_compact_token_limit=100"]
    codex(home, shop, "exec", "fork", hit["sessionId"], "a fork", settings=compacting)

    assert said(recall, "prompt") == ["a fork", "fix the cart", "go on"]
    assert said(recall, "summary") == [SIDE_REPLY]
    assert recall.json("query", "quokka", "--in", "text,tool,result", cwd=shop)["count"] == 1
    assert recall.json("query", "cannot access nope", cwd=shop)["count"] == 1


def test_a_rollout_that_codex_migrates_is_indexed_once(home, shop, recall):
    session = Codex(home, shop)
    session.turn("yes", "Once.")
    session.turn("yes", "Twice.")
    assert said(recall, "prompt") == ["yes", "yes"]
    codex(home, shop, "migrate-rollouts", "--apply")
    assert b'"paginated"' in session.path.read_bytes()
    assert (said(recall, "prompt"), said(recall, "reply")) == (["yes", "yes"], ["Once.", "Twice."])


def sign_in(home, **settings):
    (home / ".gemini").mkdir(exist_ok=True)
    settings["security"] = {"auth": {"selectedType": "gemini-api-key"}}
    (home / ".gemini/settings.json").write_text(json.dumps(settings))


def test_gemini_is_read_asks_recall_and_resumes_a_restored_session(home, shop, recall):
    sign_in(home)
    recall.json("setup", "--yes")
    script = [
        ("run_shell_command", {"command": "ls nope"}),
        ("write_file", {"file_path": "cart.py", "content": "numbat"}),
        ("invoke_agent", {"agent_name": "generalist", "prompt": "audit it"}),
        ("complete_task", {"result": {"response": "It leaks."}}),
        "A quokka.",
    ]
    gemini(home, shop, "-p", "fix the cart", script=script)
    [hit] = recall.json("why", "cart.py", cwd=shop)["results"]
    assert (hit["agent"], hit["projectPath"]) == ("gemini", str(shop))

    purge_and_restore(recall, home, ".gemini", "settings.json")
    script = [("mcp_recall_search", {"query": "quokka"}), "Found."]
    run = gemini(home, shop, "--resume", hit["sessionId"], "-p", "go on", script=script)
    assert "A quokka." in json.dumps(run.requests[0]["contents"])
    assert "> A quokka." in json.dumps(run.requests[1]["contents"][-1])

    assert (said(recall, "prompt"), said(recall, "task")) == (
        ["fix the cart", "go on"],
        ["audit it"],
    )
    assert recall.json("query", "quokka", "--in", "text,tool,result", cwd=shop)["count"] == 1
    assert recall.json("query", "cannot access nope", cwd=shop)["count"] == 1


def test_a_legacy_chat_that_gemini_resumes_and_compacts_is_indexed_once(home, shop, recall):
    sign_in(home, model={"compressionThreshold": 0.0001})
    session = LegacyGemini(home, shop)
    for number in range(6):
        session.turn(f"step {number}", f"Reply {number}." + " words" * 3000)
    gemini(home, shop, "--resume", session.id, "-p", "step 5", script=["Again."])
    assert said(recall, "prompt") == [f"step {number}" for number in (0, 1, 2, 3, 4, 5, 5)]
    assert (len(said(recall, "reply")), len(said(recall, "summary"))) == (7, 1)
