"""The real clients of the other agents, against a scripted mock of their models."""

import json
import shlex
import shutil

import pytest
from support import other_clients
from support.cut_off import why_unavailable
from support.daemon import Recall
from support.lessons import CURE, CURED_COMMAND, CURED_ERROR, learn_cure
from support.model_mock import SIDE_REPLY
from support.other_clients import codex, copilot, gemini, opencode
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


# For each client: its root, how it is given a prompt, its shell, and its name for recall's search.
CLIENTS = {
    # A user trusts the hooks in a dialogue, which `exec` does not have.
    codex: (
        ".codex",
        ["exec", "--dangerously-bypass-hook-trust"],
        "exec_command",
        "mcp__recall.search",
    ),
    gemini: (".gemini", ["-p"], "run_shell_command", "mcp_recall_search"),
    opencode: (".local/share/opencode", ["run"], "bash", "recall_search"),
    copilot: (".copilot", ["-p"], "bash", "recall-search"),
}


@pytest.mark.parametrize("client", CLIENTS, ids=lambda client: client.__name__)
def test_a_cure_from_claude_code_reaches_a_session_that_is_captured(home, shop, recall, client):
    root, arguments, shell, search = CLIENTS[client]
    (home / root).mkdir(parents=True)
    if client is gemini:
        sign_in(home)
    learn_cure(recall.claude.session(str(shop)))
    (shop / "build.sh").write_text(f"echo '{CURED_ERROR}'; exit 1")
    recall.json("memory", "add", "The kiosk receipts are printed in euros.", cwd=shop)
    recall.json("setup", "--yes", "--prompt-hook")

    def run(command):
        is_codex = client is codex
        return shell, {"cmd": command} if is_codex else {"command": command, "description": "Run"}

    script = [run("cat build.sh"), run(CURED_COMMAND), (search, {"query": "asset bundle"}), "Ok."]
    done = client(home, shop, *arguments, "kiosk receipts", script=script)
    start, passed, failed, searched = map(json.dumps, done.requests)
    assert "Build the shop" in start and "printed in euros" in start
    assert "recall/SKILL.md" in start or "pick up where we left off" in start
    cured = "This error was cured before"
    assert cured not in passed and CURE in failed.partition(cured)[2]
    assert "> The asset bundle" in searched

    [found] = recall.json("sessions", "--agent", client.__name__, cwd=shop)["results"]
    [turn] = recall.json("show", found["sessionId"])["turns"]
    assert turn["messages"][0]["text"].strip('"') == "kiosk receipts"
    assert [m["text"] for m in turn["messages"] if m.get("failed")] == [CURED_ERROR]
    assert turn["messages"][-1]["text"] == "Ok."
    assert (
        recall.json("query", "cured before", "--exact", "--in", "text,result", cwd=shop)["count"]
        == 0
    )
    assert recall.json("status")["unread"] == []


@pytest.mark.parametrize("client", [opencode, copilot], ids=lambda client: client.__name__)
def test_a_session_that_was_deleted_is_restored_and_resumed(home, shop, recall, client):
    root, arguments, *_ = CLIENTS[client]
    client(home, shop, *arguments, "begin", script=["A quokka."])
    recall.json("status", "--wait")
    [id] = (found["sessionId"] for found in recall.json("sessions", cwd=shop)["results"])
    shutil.rmtree(home / root)
    *imports, resume = map(shlex.split, recall.json("restore", id)["resume"].split(" && ")[1:])
    for command in imports:
        client(home, shop, *command[1:])
    done = client(home, shop, *arguments, "again", *resume[1:], script=["Resumed."])
    assert "A quokka." in json.dumps(done.requests[0])
    assert said(recall, "reply") == ["A quokka.", "Resumed."]
