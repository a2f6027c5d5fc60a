"""`setup` and `doctor` with the other agents, and their hooks as `setup` registers them."""

import json
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from support.daemon import eventually
from support.lessons import CURE, CURED_COMMAND, CURED_ERROR, learn_cure
from support.other_transcripts import Codex
from support.setup import Machine, load

from recallctl.protocol.paths import Home
from recallctl.setup.json_text import parse, rewrite, without_comments
from recallctl.setup.other_agents import Settings

THEIRS = {
    ".codex/config.toml": '# mine\nmodel = "m"\n\n[mcp_servers.db]\nenv = {KEY = "hunter2"}\n[tui]',
    ".gemini/settings.json": '// "mine", {\r\n{\r\n    /* a, */\r\n    "url": "x://y" // z\r\n}',
    ".cursor/hooks.json": json.dumps(
        {"version": 1, "hooks": {"sessionStart": [{"command": "./mine"}]}}
    ),
    ".copilot/config.json": "{}",
    ".local/share/opencode/auth.json": "{}",
    ".cursor/mcp.json": '{\n  "mcpServers": {\n    "db": {\n      "url": "hunter2"\n    }\n  }\n}',
}


@pytest.fixture
def machine(home):
    with Machine(home) as machine:
        for name, text in THEIRS.items():
            (machine.home / name).parent.mkdir(parents=True, exist_ok=True)
            (machine.home / name).write_text(text)
        yield machine


def texts(machine):
    return {name: (machine.home / name).read_text() for name in THEIRS}


def gemini_settings(machine):
    return json.loads(without_comments(texts(machine)[".gemini/settings.json"]))


def levels(machine):
    return [f["level"] for f in machine.json("doctor")["findings"] if f["check"] == "agents"]


def test_each_installed_agent_gets_its_pieces_and_gives_them_back(machine):
    assert levels(machine) == ["warning"] * 5
    before = machine.files()
    shown = machine.run("setup", "--yes").stdout
    assert "+ [mcp_servers.recall]" in shown
    assert "hunter2" not in shown
    codex = tomllib.loads(texts(machine)[".codex/config.toml"])["mcp_servers"]["recall"]
    assert (codex["args"][-1], codex["env"]["RECALL_HOME"]) == ("mcp", str(machine.folder))
    assert gemini_settings(machine)["mcpServers"]["recall"] == codex
    assert list(load(machine.home / ".cursor/mcp.json")["mcpServers"]) == ["db", "recall"]
    assert (levels(machine), machine.setup()["changes"]) == (["ok"] * 5, [])
    for folder in (".codex", ".gemini", ".cursor", ".copilot", ".config/opencode"):
        assert (machine.home / folder / "skills/recall/SKILL.md").is_file()
    assert "Type /hooks" in shown
    backups = machine.setup("--remove")["backups"]
    after = machine.files()
    del after[machine.folder / "config.toml"]
    assert after == before
    kept = {Path(backup).read_bytes() for backup in backups}
    assert kept >= {THEIRS[name].encode() for name in (".codex/config.toml", ".cursor/mcp.json")}


def test_a_hook_is_registered_once_wherever_recall_was(machine):
    path = machine.home / ".cursor/hooks.json"
    old = {"command": "/gone/recallctl hook cursor", "timeout": 9}
    path.write_text(json.dumps({"hooks": {"sessionStart": [old, {"command": "./mine"}, old]}}))
    machine.setup("--prompt-hook")
    assert machine.setup()["changes"] == []
    ours, mine = load(path)["hooks"]["sessionStart"]
    assert (ours["timeout"], "/gone" in ours["command"], mine) == (9, False, {"command": "./mine"})
    assert "BeforeAgent" in gemini_settings(machine)["hooks"]
    machine.setup("--no-prompt-hook")
    assert "beforeSubmitPrompt" not in load(path)["hooks"]


def test_cursor_gets_the_brief_and_the_cure_once_and_its_server_knows_the_project(machine):
    learn_cure(machine.claude.session(str(machine.project)))
    machine.setup()
    registered = load(machine.home / ".cursor/hooks.json")["hooks"]

    def ask(event, command=None, **fields):
        fields |= {"hook_event_name": event, "cursor_version": "3.0", "conversation_id": event}
        given = json.dumps(fields | {"workspace_roots": [str(machine.project)]})
        shell = ["/bin/sh", "-c", command or registered[event][-1]["command"]]
        done = subprocess.run(shell, input=given, capture_output=True, text=True, check=True)
        return json.loads(done.stdout or "{}").get("additional_context", done.stdout)

    def ran(code):
        output = json.dumps({"exitCode": code, "output": CURED_ERROR})
        return ask("postToolUse", tool_input={"command": CURED_COMMAND}, tool_output=output)

    # On a busy machine a hook gives up, and says nothing.
    assert "Build the shop" in eventually(lambda: ask("sessionStart"))
    assert (ran(0), CURE in eventually(lambda: ran(1))) == ("", True)
    assert CURE in eventually(lambda: ask("postToolUseFailure", error_message=CURED_ERROR))
    of_claude = load(machine.settings)["hooks"]["SessionStart"][0]["hooks"][0]["command"]
    assert ask("SessionStart", of_claude, cwd=str(machine.project)) == ""

    variables = load(machine.home / ".cursor/mcp.json")["mcpServers"]["recall"]["env"]
    expanded = {
        n: v.replace("${workspaceFolder}", str(machine.project)) for n, v in variables.items()
    }
    code = "from recallctl.mcp.caller import project_dir; print(project_dir())"
    found = subprocess.check_output([sys.executable, "-c", code], env=expanded, cwd=machine.home)
    assert found.decode().strip() == str(machine.project)


def test_each_is_asked_for_and_one_that_cannot_be_parsed_stops_nothing(machine):
    (machine.home / ".gemini/settings.json").write_text(
        '{"hooks": {/* none */}, "mcpServers": {/* none */}}'
    )
    before = texts(machine)
    shown = machine.run("setup", "--keep-retention", input="y\nn\nn\ny\n").stdout
    assert "Hooks for Gemini CLI: not changed" in shown
    assert "MCP server for Gemini CLI: not changed" in shown
    assert "a comment stands in a member that must change" in shown
    changed = [name for name in THEIRS if texts(machine)[name] != before[name]]
    assert changed == [".cursor/hooks.json", ".cursor/mcp.json"]
    assert not (machine.home / ".codex/hooks.json").exists()


def test_a_root_named_by_a_variable_is_recorded_and_an_ignored_one_left(machine):
    Codex(machine.home / "work", machine.project).turn("at work")
    machine.setup(env={"CODEX_HOME": str(machine.home / "work/.codex")})
    machine.run("stop")
    assert machine.json("status", "--wait")["sessions"] == 1

    machine.run("stop")
    (machine.folder / "config.toml").write_text('ignore_agents = ["codex"]')
    Codex(machine.home, machine.project).turn("at home")
    assert "codex" not in [change["piece"] for change in machine.setup()["changes"]]
    assert machine.json("status", "--wait")["sessions"] == 1

    (machine.folder / "config.toml").write_text("[roots]\nkodex = []")
    assert "unknown agent `kodex`; use claude, codex" in machine.error("setup", "--yes")


@pytest.mark.parametrize(
    "text",
    [
        "",
        "\ufeffa = 1\r\n",
        'mcp_servers = {db = {command = "x"}}\n',
        'mcp_servers.db.command = "x"\n[tui]\na = 1\n',
        '[mcp_servers.recall] # old\ncommand = "/gone/recallctl"\nargs = ["mcp"]\n[tui]\na = 1\n',
    ],
)
def test_any_layout_of_codexs_settings_keeps_its_other_values(home, text):
    settings = Settings("codex", home)

    def others(text):
        values = tomllib.loads(text.removeprefix("\ufeff"))
        return values, values.setdefault("mcp_servers", {}).pop("recall", None)

    added = settings.mcp_edit(Home(), is_wanted=True).change(text)
    assert others(added)[0] == others(text)[0]
    assert others(added)[1]["env"]["RECALL_HOME"] == Home().chosen
    removed = settings.mcp_edit(Home(), is_wanted=False).change(added)
    assert others(removed or "") == (others(text)[0], None)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("environment", ["", '[mcp_servers.recall.env]\nMINE = "1"\n'])
def test_comments_below_recalls_table_and_the_users_variables_stay(home, environment, newline):
    own = f'[mcp_servers.recall]\ncommand = "/gone/recallctl"\nargs = ["mcp"] # so\n{environment}'
    below = '\n# Ask first\n# [mcp_servers.old]\n[profiles.work]\nmodel = "w"\n'
    text, settings = f"{own}{below}".replace("\n", newline), Settings("codex", home)
    moved = settings.mcp_edit(Home(), is_wanted=True).change(text)
    server = tomllib.loads(moved)["mcp_servers"]["recall"]
    assert "/gone" not in moved and all(each in moved for each in ("# so", "# Ask first", "# ["))
    assert server["env"].get("MINE") == ("1" if environment else None)
    removed = settings.mcp_edit(Home(), is_wanted=False).change(text)
    assert removed == below.replace("\n", newline)


@pytest.mark.parametrize(
    "text", ['{\n  "a": 1 // why\n}', '{\r\n\t"z": 0, // z\r\n\t"a": 1 // why\r\n}']
)
def test_a_comment_stays_on_its_line_while_a_member_comes_and_goes(text):
    present = parse(without_comments(text))
    added = rewrite(text, present | {"hooks": {"b": 2}})
    assert '"a": 1, // why' in added and rewrite(added, present) == text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"hooks": {"Stop": [1], "Stop": [2]}}', 'the key "Stop" stands 2 times'),
        ('{"hooks": {"a": 1}, "hooks": {"b": 2}}', 'the key "hooks" stands 2 times'),
        ('{"hooks": {},\n}', "comma"),
    ],
)
def test_settings_that_would_lose_something_are_refused_with_the_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        rewrite(text, {"hooks": {"new": 1}})
    assert rewrite('{"x": 1, "x": 2}', {"x": 2, "y": 3}) == '{"x": 1, "x": 2,"y": 3}'


def test_dotted_roots_gain_claudes_and_a_partial_removal_says_so(machine):
    machine.folder.mkdir(exist_ok=True)
    (config := machine.folder / "config.toml").write_text("roots.codex = []\nroots.gemini = []\n")
    machine.setup()
    assert len(tomllib.loads(config.read_text())["roots"]["claude"]) == 1
    path = machine.home / ".cursor/mcp.json"
    path.write_text(f"// mine\n{path.read_text()}")
    shown = machine.run("setup", "--remove", "--yes").stdout
    assert "line 1 has a comment" in shown and "but for what is named above" in shown
