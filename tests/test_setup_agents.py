"""`setup` and `doctor` with Codex, Gemini CLI and Cursor."""

import tomllib

import pytest
from support.other_transcripts import Codex
from support.setup import Machine, load

from recallctl.protocol.paths import Home
from recallctl.setup.other_agents import Settings

THEIRS = {
    ".codex/config.toml": '# mine\nmodel = "m"\n\n[mcp_servers.db]\nenv = {KEY = "hunter2"}\n[tui]',
    ".gemini/settings.json": '{\n    "theme": "dark"\n}',
    ".cursor/mcp.json": '{\n  "mcpServers": {\n    "db": {\n      "url": "hunter2"\n    }\n  }\n}',
}


@pytest.fixture
def machine(home):
    with Machine(home) as machine:
        for name, text in THEIRS.items():
            (machine.home / name).parent.mkdir()
            (machine.home / name).write_text(text)
        yield machine


def texts(machine):
    return {name: (machine.home / name).read_text() for name in THEIRS}


def levels(machine):
    return [f["level"] for f in machine.json("doctor")["findings"] if f["check"] == "agents"]


def test_each_installed_agent_gets_the_server_and_gives_it_back(machine):
    assert levels(machine) == ["warning"] * 3
    shown = machine.run("setup", "--yes").stdout
    assert "+ [mcp_servers.recall]" in shown
    assert "hunter2" not in shown
    codex = tomllib.loads(texts(machine)[".codex/config.toml"])["mcp_servers"]["recall"]
    assert (codex["args"][-1], codex["env"]["RECALL_HOME"]) == ("mcp", str(machine.folder))
    assert load(machine.home / ".gemini/settings.json")["mcpServers"]["recall"] == codex
    assert list(load(machine.home / ".cursor/mcp.json")["mcpServers"]) == ["db", "recall"]
    assert (levels(machine), machine.setup()["changes"]) == (["ok"] * 3, [])
    machine.setup("--remove")
    assert texts(machine) == THEIRS


def test_each_is_asked_for_and_one_that_cannot_be_parsed_stops_nothing(machine):
    (machine.home / ".gemini/settings.json").write_text("// a comment\n{}")
    before = texts(machine)
    shown = machine.run("setup", "--keep-retention", input="y\nn\ny\n").stdout
    assert "The settings of Gemini CLI stay as they are" in shown
    assert [name for name in THEIRS if texts(machine)[name] != before[name]] == [".cursor/mcp.json"]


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
    settings = Settings("codex", home / "config.toml")

    def others(text):
        values = tomllib.loads(text.removeprefix("\ufeff"))
        return values, values.setdefault("mcp_servers", {}).pop("recall", None)

    added = settings.edit(Home(), is_wanted=True).change(text)
    assert others(added)[0] == others(text)[0]
    assert others(added)[1]["env"]["RECALL_HOME"] == Home().chosen
    assert others(settings.edit(Home(), is_wanted=False).change(added)) == (others(text)[0], None)
