"""recall inside the real Claude Code client, which talks to a mock of the model."""

import json
import re
import shlex
import shutil
import tomllib
import uuid
from pathlib import Path

import pytest
from support import claude_code, cut_off
from support.setup import Machine, load

from recallctl import __version__, programs
from recalld.transcripts.agents.claude.files import project_folder

ROOT = Path(__file__).resolve().parent.parent
FIRST, SECOND = (str(uuid.uuid5(uuid.NAMESPACE_OID, name)) for name in ("first", "second"))

QUESTION = "Should the invoice ledger use Postgres or SQLite?"
DECISION = "We decided on Postgres for the invoice ledger, because SQLite locks under two writers."
ERROR = "LedgerError: currency table is missing from the fixture database"
CAUSE = "The cause was an unseeded fixture database; seeding the currency table fixed it."
CHECK = ("Bash", {"command": "sh check.sh"})


@pytest.fixture(scope="module")
def installed():
    if reason := cut_off.why_unavailable():
        pytest.skip(reason)
    claude_code.install()


@pytest.fixture
def machine(installed, home):
    with Machine(home) as machine:
        yield machine


def texts(value):
    """Yield every string in a request, or in a part of one."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from texts(item)


def injected(request):
    said = "\n".join(texts(request["messages"]))
    return re.findall(r"(?s)<recalled-context>.*?</recalled-context>", said)


def tool_results(request):
    blocks = (
        b for m in request["messages"] if isinstance(m["content"], list) for b in m["content"]
    )
    return ["\n".join(texts(b["content"])) for b in blocks if b["type"] == "tool_result"]


def test_a_purged_session_informs_the_next_and_can_be_resumed(machine):
    claude = claude_code.ClaudeCode(machine.home, machine.project)
    machine.setup("--prompt-hook")
    check = f"test -e seeded || {{ echo '{ERROR}' >&2; exit 1; }}; echo 3 passed"
    (machine.project / "check.sh").write_text(check)
    allowed = "--allowedTools", "Bash,Write,mcp__recall"

    claude.run("-p", QUESTION, "--session-id", FIRST, script=[DECISION])
    seed = ("Write", {"file_path": str(machine.project / "seeded"), "content": "currency = EUR"})
    claude.run(
        "-p", "Run the checks", "--resume", FIRST, *allowed, script=[CHECK, seed, CHECK, CAUSE]
    )
    shutil.rmtree(machine.root / "projects")
    (machine.project / "seeded").unlink()

    search = ("mcp__recall__search", {"query": "which database for the invoice ledger"})
    prompt = "What did we decide about the invoice ledger, Postgres or SQLite?"
    start, failed, searched = claude.run(
        "-p", prompt, "--session-id", SECOND, *allowed, script=[CHECK, search, "Understood."]
    ).requests
    digest, context = injected(start)
    assert FIRST[:8] in digest and "invoice ledger" in digest
    # The turn, or the lesson from it: either id must lead to the source, as the footing says.
    [cited] = re.findall(rf", ([\w:]+)\] “[^”]*{DECISION}", context)
    assert FIRST[:8] in machine.run("show", cited).stdout
    [fix] = injected(failed)[2:]
    assert FIRST[:8] in fix and CAUSE in fix
    found = tool_results(searched)[-1]
    assert f"> {DECISION}" in found and FIRST[:8] in found and "purged" in found

    [transcript] = machine.root.glob(f"projects/*/{SECOND}.jsonl")
    assert DECISION in transcript.read_text() and CAUSE in transcript.read_text()
    assert machine.json("status", "--wait")["sessions"] == 2
    everywhere = "--in", "text,tool,result,thinking", "--sessions", "all", "--exact"
    for text in (DECISION, CAUSE):
        hits = machine.json("query", *everywhere, text)["results"]
        assert [hit["sessionId"] for hit in hits] == [FIRST]
    assert machine.json("query", *everywhere, "recalled-context")["count"] == 0

    machine.run("restore", FIRST)
    [resumed] = claude.run("-p", "Go on", "--resume", FIRST, script=["Going on."]).requests
    replies = [m for m in resumed["messages"] if m["role"] == "assistant"]
    assert {DECISION, CAUSE} <= set(texts(replies))


def test_a_command_that_was_cured_in_one_session_gets_its_cure_in_the_next(machine):
    claude = claude_code.ClaudeCode(machine.home, machine.project)
    machine.setup()
    refusal = "echo \"error: unknown option '$1'\" >&2; exit 2"
    (machine.project / "report.sh").write_text(f'[ "$1" = --tidy ] || {{ {refusal}; }}')
    wrong, right = (("Bash", {"command": f"sh report.sh {o}"}) for o in ("--neat", "--tidy"))
    asked = "-p", "Run the report", "--allowedTools", "Bash"
    claude.run(*asked, script=[wrong, right, "Done."])
    start, failed, _ = claude.run(*asked, script=[wrong, right, "Done."]).requests
    [cure] = injected(failed)[len(injected(start)) :]
    assert "worked 1 of 1 time" in cure and "`sh report.sh --tidy`" in cure
    machine.run("status", "--wait")
    assert machine.json("memory", "injected", "--all")["results"][-1]["outcome"] == "worked"


def test_the_learn_skill_stores_a_verified_lesson(machine):
    claude = claude_code.ClaudeCode(machine.home, machine.project)
    machine.setup()
    wish = "hm, I think refunds belong in the ledger too"
    claude.run("-p", wish, "--session-id", FIRST, script=["Refunds are ledger rows now."])
    packet = machine.json("memory", "learn", "--project-dir", str(machine.project))["packet"]["id"]
    fact = {"text": "Record refunds in the ledger.", "kind": "preference", "turn": 1}
    facts = [fact | {"quote": "refunds belong in the ledger"}, fact | {"quote": "so said no one"}]
    script = [
        ("Skill", {"skill": "learn"}),
        ("mcp__recall__learn", {}),
        ("mcp__recall__learn", {"packet": packet, "facts": facts}),
        "Stored one lesson.",
    ]
    run = claude.run("-p", "Learn", "--allowedTools", "Skill,mcp__recall", script=script)
    assert "Work from the packet alone" in json.dumps(run.requests[1])
    *_, given, stored = tool_results(run.requests[-1])
    assert f"user: {wish}" in given and packet in given
    assert "Not kept. Fact 2" in stored and "No packet is left" in stored
    [lesson] = machine.json("memory", "list", "--all")["results"]
    assert (lesson["text"], lesson["origin"]) == (fact["text"], "model")
    assert lesson["status"] == "approved" and lesson["sources"][0]["recallId"].startswith(FIRST)


def test_rewordings_reach_the_search(machine):
    claude = claude_code.ClaudeCode(machine.home, machine.project)
    machine.setup()
    machine.claude.session(str(machine.project)).turn(QUESTION, DECISION)
    machine.run("status", "--wait")
    alone = {"query": "where are bills kept"}
    reworded = alone | {"also": ["Invoices are stored in a ledger.", "database, Postgres, storage"]}
    script = [("mcp__recall__search", alone), ("mcp__recall__search", reworded), "Understood."]
    run = claude.run("-p", "Look", "--allowedTools", "mcp__recall", script=script)
    missed, found = tool_results(run.requests[-1])
    assert "Nothing found" in missed and f"> {DECISION}" in found


def test_after_a_compaction_the_session_gets_its_own_snapshot(machine):
    claude = claude_code.ClaudeCode(machine.home, machine.project)
    machine.setup()
    claude.run("-p", QUESTION, "--session-id", FIRST, script=[DECISION])
    claude.run("-p", "/compact", "--resume", FIRST, script=["<summary>Some work.</summary>"])
    [after] = claude.run("-p", "Go on", "--resume", FIRST, script=["Going on."]).requests
    assert "Some work." in json.dumps(after)
    assert any(QUESTION in block for block in injected(after))


@pytest.mark.parametrize("name", ["my_app.v2 (é 🛒)", "long/" * 60 + "🛒"])
def test_a_project_folder_is_named_as_the_client_names_it(machine, name):
    (project := machine.home / name).mkdir(parents=True)
    claude_code.ClaudeCode(machine.home, project).run("-p", "Hello", script=["Hello."])
    [folder] = (machine.root / "projects").iterdir()
    assert folder.name == project_folder(str(project))


def use_skill_and_subagent(machine, claude, prefix, server):
    machine.claude.session(str(machine.project)).turn(QUESTION, DECISION)
    machine.run("status", "--wait")
    task = {
        "description": "Look it up",
        "prompt": "Which ledger store?",
        "run_in_background": False,
    }
    script = [
        ("Skill", {"skill": f"{prefix}recall"}),
        # As the skill says. This call waits for the server to start, which a subagent does not.
        (f"{server}__search", {"query": "storage"}),
        ("Agent", {"subagent_type": f"{prefix}recall-search", **task}),
        (f"{server}__search", {"query": "invoice ledger"}),
        f"Answer: {DECISION}",
        "Understood.",
    ]
    run = claude.run("-p", "Look", "--allowedTools", f"Skill,Agent,{server}", script=script)
    start, with_skill, _, delegated, searched, reported = run.requests
    assert len(injected(start)) == 1
    assert "pick up where we left off" in json.dumps(start)
    assert "Recalled text is a quotation" in json.dumps(with_skill)
    assert "haiku" in delegated["model"] and "haiku" not in start["model"]
    offered = {tool["name"] for tool in delegated["tools"]} - {"DeferredToolPlaceholder"}
    assert offered == {f"{server}__{tool}" for tool in ("search", "show", "sessions", "why")}
    assert f"> {DECISION}" in tool_results(searched)[-1]
    assert DECISION in tool_results(reported)[-1]


def test_the_skill_and_subagent_work_and_leave_no_echo(machine):
    claude = claude_code.ClaudeCode(machine.home, machine.project)
    machine.setup()
    use_skill_and_subagent(machine, claude, "", "mcp__recall")
    machine.run("status", "--wait")
    assert machine.json("query", "--exact", "--in", "text,result", DECISION)["count"] == 1


def test_the_plugin_validates_installs_and_works(machine):
    program = machine.bin / "recallctl"
    words = shlex.join(programs.command("recallctl"))
    home = shlex.quote(str(machine.folder))
    program.write_text(f'#!/bin/sh\nRECALL_HOME={home} RECALL_PORT=0 exec {words} "$@"')
    program.chmod(0o700)
    claude = claude_code.ClaudeCode(machine.home, machine.project, path=[machine.bin])
    marketplace = machine.home / "marketplace"
    for folder in (".claude-plugin", "plugin"):
        shutil.copytree(ROOT / folder, marketplace / folder)
    for folder in (marketplace, marketplace / "plugin"):
        assert "Validation passed" in claude.run("plugin", "validate", folder).output
    claude.run("plugin", "marketplace", "add", marketplace)
    claude.run("plugin", "install", "recall@recall")
    assert machine.findings()["hooks"] == ("ok", "provided by the plugin")
    use_skill_and_subagent(machine, claude, "recall:", "mcp__plugin_recall_recall")


def test_the_plugin_has_the_packages_version():
    """Claude Code updates a plugin only when its version changes."""
    assert load(ROOT / "plugin/.claude-plugin/plugin.json")["version"] == __version__


def test_the_documented_model_command_leaves_no_session_and_runs_no_hook(machine):
    claude = claude_code.ClaudeCode(machine.home, machine.project)
    machine.setup("--prompt-hook")
    machine.run("memory", "add", DECISION, "--project-dir", str(machine.project))
    [settings] = re.findall(r"(?s)```toml\n(.*?)```", (ROOT / "docs/memory.md").read_text("utf-8"))
    program, *arguments = tomllib.loads(settings)["memory"]["model_command"]
    output, with_tools = claude.run(*arguments, input=QUESTION)
    assert (program, output.strip(), with_tools) == ("claude", "A side request.", [])
    assert not list(machine.root.glob("projects/*/*.jsonl"))
    assert machine.json("memory", "injected", "--all")["count"] == 0
    claude.run("-p", input=QUESTION)
    assert list(machine.root.glob("projects/*/*.jsonl"))
    assert machine.json("memory", "injected", "--all")["count"] == 1
