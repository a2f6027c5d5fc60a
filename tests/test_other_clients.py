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
from support.other_transcripts import Codex, Gemini, LegacyGemini

pytestmark = pytest.mark.skipif(bool(why_unavailable()), reason=str(why_unavailable()))

QUESTION = "What did we decide about the currency of the kiosk receipts?"
DECISION = "We decided on the currency: the kiosk receipts are printed in euros."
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


def purge_and_restore(recall, root):
    recall.json("status", "--wait")
    shutil.rmtree(root)
    assert recall.json("restore", "--all")["failed"] == 0


def test_codex_is_read_and_resumes_a_restored_session(home, shop, recall):
    script = [("exec_command", {"cmd": "ls nope"}), ("exec_command", {"cmd": PATCH}), "A quokka."]
    codex(home, shop, "exec", "fix the cart", script=script)
    recall.json("status", "--wait")
    [hit] = recall.json("why", "cart.py", cwd=shop)["results"]
    assert (hit["agent"], hit["projectPath"]) == ("codex", str(shop))

    purge_and_restore(recall, home / ".codex")
    run = codex(home, shop, "exec", "resume", hit["sessionId"], "go on", script=["Found."])
    assert "A quokka." in json.dumps(run.requests[0]["input"])
    compacting = ["model_auto_compact_token_limit=100"]
    codex(home, shop, "exec", "fork", hit["sessionId"], "a fork", settings=compacting)

    assert said(recall, "prompt") == ["a fork", "fix the cart", "go on"]
    assert said(recall, "summary") == [SIDE_REPLY]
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


def test_gemini_is_read_and_resumes_a_restored_session(home, shop, recall):
    sign_in(home)
    script = [
        ("run_shell_command", {"command": "ls nope"}),
        ("write_file", {"file_path": "cart.py", "content": "numbat"}),
        ("invoke_agent", {"agent_name": "generalist", "prompt": "audit it"}),
        ("complete_task", {"result": {"response": "It leaks."}}),
        "A quokka.",
    ]
    gemini(home, shop, "-p", "fix the cart", script=script)
    recall.json("status", "--wait")
    [hit] = recall.json("why", "cart.py", cwd=shop)["results"]
    assert (hit["agent"], hit["projectPath"]) == ("gemini", str(shop))

    old = [Gemini(home, shop), LegacyGemini(home, shop)]
    for session in old:
        session.turn("long ago")
    purge_and_restore(recall, home / ".gemini")
    sign_in(home)
    (unrestored := Gemini(home, shop)).turn("long ago")
    recall.json("status", "--wait")
    run = gemini(home, shop, "--resume", hit["sessionId"], "-p", "go on", script=["Found."])
    assert "A quokka." in json.dumps(run.requests[0]["contents"])
    assert [session.path.exists() for session in (*old, unrestored)] == [True, True, False]

    assert said(recall, "prompt") == ["fix the cart", "go on", *["long ago"] * 3]
    assert said(recall, "task") == ["audit it"]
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
    recall.claude.session(str(shop)).turn("Which currency for the kiosk receipts?", DECISION)
    learn_cure(recall.claude.session(str(shop), day=1))
    (shop / "build.sh").write_text(f"echo '{CURED_ERROR}'; exit 1")
    recall.json("setup", "--yes", "--prompt-hook")

    def run(command):
        is_codex = client is codex
        return shell, {"cmd": command} if is_codex else {"command": command, "description": "Run"}

    script = [run("cat build.sh"), run(CURED_COMMAND), (search, {"query": "bundle"}), "Ok."]
    done = client(home, shop, *arguments, QUESTION, script=script)
    start, passed, failed, searched = map(json.dumps, done.requests)
    assert search.partition(".")[0] in start  # Codex waits only a second for a server's tools
    assert "Build the shop" in start and DECISION in start
    assert start.count("/recalled-context") == 2  # the brief, and the prompt's
    assert "recall/SKILL.md" in start or "pick up where we left off" in start
    cured = "This error was cured before"
    assert cured not in passed and CURE in failed.partition(cured)[2]
    assert "> The asset bundle" in searched

    [found] = recall.json("sessions", "--agent", client.__name__, cwd=shop)["results"]
    [turn] = recall.json("show", found["sessionId"])["turns"]
    assert turn["messages"][0]["text"].strip('"') == QUESTION
    [failure] = (message["text"] for message in turn["messages"] if message.get("failed"))
    assert failure.startswith(CURED_ERROR) and turn["messages"][-1]["text"] == "Ok."
    own = "--exact", "--in", "text,tool,result", "--agent", client.__name__
    for echo in ("cured before", "so I fetched it", "in euros"):
        assert recall.json("query", echo, *own, cwd=shop)["count"] == 0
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


def test_in_codexs_sandbox_the_error_names_the_setting_that_lifts_it(home, shop, recall):
    recall.claude.session(str(shop)).turn("a wombat")
    recall.json("status", "--wait")
    variables = [f"RECALL_HOME={recall.folder}", "RECALL_PORT=0"]
    commands = (recall.command(*words) for words in (["query", "wombat"], ["sessions"]))
    script = "; ".join(shlex.join(["env", *variables, *command]) for command in commands)

    def sandboxed(*settings):
        settings = "sandbox_mode=workspace-write", *settings
        return codex(home, shop, "sandbox", "sh", "-c", f"{script}; true", settings=settings).output

    assert sandboxed().count("`network_access = true` under [sandbox_workspace_write]") == 2
    assert sandboxed("sandbox_workspace_write.network_access=true").count("a wombat") >= 2
