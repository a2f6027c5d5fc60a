"""The command line, against a real daemon."""

import json
import os
import pty
import re
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest

from recallctl.commands import COMMANDS
from recallctl.protocol.extras import install_hint


@pytest.fixture(scope="module")
def shop(shared_recall):
    session = shared_recall.claude.session(cwd=shared_recall.cwd)
    session.note("ai-title", aiTitle="Retry policy")
    turn = session.user("where should retries live?")
    session.think("weighing it")
    session.run("make check", "\n".join(f"line {number}" for number in range(30)))
    session.edit(f"{session.cwd}/jobs.py", "old()", "new() # ``` fence")
    session.reply("In the \x1b[31mjob runner\x1b]0;title\x07, which knows the key.")
    session.turn("-v is noisy")
    session.write(b"damaged\n")
    shared_recall.claude.session(cwd="/work/blog", day=1).turn("retries for the blog")
    shared_recall.run("status", "--wait")
    return SimpleNamespace(recall=shared_recall, session=session, id=f"{session.id}:{turn}")


def on_a_terminal(recall, *arguments):
    reader, terminal = pty.openpty()
    environment = {**recall.environment, "TERM": "xterm", "NO_COLOR": ""}
    subprocess.run(
        recall.command(*arguments), env=environment, cwd=recall.cwd, stdout=terminal, check=True
    )
    try:
        return os.read(reader, 1 << 16).decode()
    finally:
        os.close(reader)
        os.close(terminal)


def test_the_json_of_a_query_keeps_the_contract(shop):
    reply = shop.recall.json("query", "job", "--limit", "5", "runner")
    envelope = {"sessions": 1, "count": 1, "scope": "project", "confident": True, "pending": 0}
    assert reply.items() >= envelope.items()
    [hit] = reply["results"]
    expected = {
        "recallId": shop.id,
        "sessionId": shop.session.id,
        "projectPath": shop.recall.cwd,
        "timestamp": "2026-03-02T09:00:01.000Z",
        "agent": "claude",
        "title": "Retry policy",
        "purged": False,
        "text": "where should retries live?\n…\nIn the job runner, which knows the key.",
        "supersededBy": None,
    }
    assert {name: hit[name] for name in expected} == expected
    assert {"score", "category", "toolCall"} <= hit.keys()
    assert not {"toolResult", "thinking"} & hit.keys()
    assert f"recallctl query --id {shop.id}" in hit["guidance"]["ifThisIsntIt"]


def test_text_is_plain_when_piped_and_highlighted_on_a_terminal(shop):
    piped = shop.recall.run("query", "runner", env={"TZ": "Asia/Tokyo"}).stdout
    assert re.match(r"2026-03-02 18:00  \S+  Retry policy.*  \w{8}:\w{8}\n", piped)
    assert "\x1b" not in piped
    assert "job \x1b[1;33mrunner\x1b[0m, which" in on_a_terminal(shop.recall, "query", "runner")


def test_a_terminal_gets_no_markdown_marks_but_code_keeps_its_stars(recall):
    reply = "## Result\n---\n**Walrus** wins\n```python\nf(**a, **b); glob('**/x/**')\n```"
    recall.claude.session(cwd=recall.cwd).turn("who", reply)
    shown = re.sub(r"\x1b\[[\d;]*m", "", on_a_terminal(recall, "query", "walrus"))
    assert "Result Walrus wins f(**a, **b); glob('**/x/**')" in shown
    assert "**Walrus** wins" in recall.run("query", "walrus").stdout


def test_scope_flags(shop):
    def count(*flags, **options):
        return shop.recall.json("query", *flags, "retries", **options)["count"]

    assert [count(), count("--sessions", "all"), count("--project-dir", "/work/blog")] == [1, 2, 1]
    assert count("--sessions", "this", env={"CLAUDE_CODE_SESSION_ID": shop.session.id}) == 1
    assert count("--since", "2026-03-02T09:30", env={"TZ": "Europe/Paris"}) == 1
    assert count("--since", "2026-03-02T09:30") == 0
    assert "covers all projects" in shop.recall.run("query", "retries", cwd="/").stdout


def test_titles_id_and_includes(shop):
    titles = shop.recall.json("query", "--show", "titles", "--limit", "1")
    assert (titles["count"], titles["totalMatched"]) == (1, 2)
    assert titles["rows"][0]["name"] == "-v is noisy"
    assert shop.recall.json("query", "--exact", "--", "-v")["totalMatched"] == 1
    [hit] = shop.recall.json(
        "query", "--id", shop.id, "--include-thinking", "--include-tool-result"
    )["results"]
    assert hit["thinking"] == "weighing it"
    assert "line 29" in hit["toolResult"]
    assert "make check" in hit["toolCall"]


def test_show(shop):
    session, turn = shop.id.split(":")
    for id in (f"{session[:8]}:{turn[:8]}", turn[:8]):
        assert [t["recallId"] for t in shop.recall.json("show", id)["turns"]] == [shop.id]
    text = shop.recall.run("show", session[:8]).stdout
    assert all(part in text for part in ["- old()", "+ new()", "24 more lines", "-v is noisy"])
    assert "weighing" not in text
    markdown = shop.recall.run("show", shop.id, "--format", "markdown", "--include-thinking").stdout
    assert all(part in markdown for part in ["# Retry policy", "> weighing it", "````\n- old()"])


def test_sessions_and_status(shop):
    assert "main · 2 turns · changed jobs.py" in shop.recall.run("sessions").stdout
    listed = shop.recall.json("sessions", "--sessions", "all")["results"]
    assert [session["title"] for session in listed] == ["Retry policy", "retries for the blog"]
    assert f"{shop.session.path.name}: 1 damaged" in shop.recall.run("status").stdout


@pytest.mark.parametrize(
    ("arguments", "code", "named"),
    [
        ("query", 2, "some text"),
        ("query x --since soonish", 2, "soonish"),
        ("query x --sinse today", 2, "--sinse"),
        ("query x --in tools", 2, "tools"),
        ("query x --limit 0", 2, "--limit"),
        ("query x --limit 99999999999999999999", 2, "limit"),
        ("query x --sessions this", 2, "CLAUDE_CODE_SESSION_ID"),
        ("query x --recency-boost --no-recency", 2, "--no-recency"),
        ("qeury x", 2, "qeury"),
        ("show ffffffff", 1, "ffffffff"),
        ("restore ffffffff", 1, "ffffffff"),
        ("restore", 2, "SESSION"),
    ],
)
def test_a_mistake_gets_one_line_that_names_it(shop, arguments, code, named):
    assert named in shop.recall.error(*arguments.split(), code=code)


@pytest.mark.parametrize(
    ("config", "named"),
    [
        ("prot = 1", "prot"),
        ('port = "x"', "port"),
        ("[roots", "config.toml"),
        ('secret_patterns = ["("]', "'('"),
    ],
)
def test_a_bad_config_is_named(recall, config, named):
    recall.folder.mkdir()
    (recall.folder / "config.toml").write_text(config)
    assert named in recall.error("status")


def test_query_imports_nothing_heavy(shop):
    script = (
        "import sys; from recallctl.cli import main; main(['query', 'runner']); print(*sys.modules)"
    )
    output = subprocess.check_output(
        [sys.executable, "-c", script], env=shop.recall.environment, text=True
    )
    modules = set(output.splitlines()[-1].split())
    assert "recallctl.views.hits" in modules
    assert modules.isdisjoint(["httpx", "rich", "recalld", "msgspec", "platformdirs"])
    assert modules.isdisjoint(["typing", "dataclasses", "pathlib", "subprocess", "shutil"])


def test_a_purged_session_is_restored_with_its_side_files_and_plan(claude, recall):
    session, other = claude.session(slug="brave-otter"), claude.session()
    session.turn("needle")
    session.subagent("a1").turn("look")
    (claude.root / "plans").mkdir()
    (claude.root / "plans/brave-otter.md").write_text("# Plan")
    files = claude.files()
    other.turn("stays purged")
    recall.run("status", "--wait")
    shutil.rmtree(claude.root / "projects")
    shutil.rmtree(claude.root / "plans")

    assert recall.json("reindex")["purged"] == 2
    assert "[purged]" in recall.run("query", "needle").stdout
    assert f"claude --resume {session.id}" in recall.run("restore", session.id[:8]).stdout
    assert claude.files() == files

    recall.run("restore", "--all", "--to", "copy")
    copy = claude.root.parent / "copy" / session.path.relative_to(claude.root)
    copy.write_text("changed")
    assert str(copy) in recall.error("restore", "--all", "--to", "copy")
    assert copy.read_text() == "changed"


def test_the_demo_answers_and_leaves_nothing(home, recall):
    output = recall.run("demo", env={"TMPDIR": str(home)}).stdout
    first_hit = output.split("\n\n")[2]
    assert "idempotency key" in first_hit
    assert "[purged]" in first_hit
    assert list(home.iterdir()) == []


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_examples(recall, command):
    examples = recall.run(command, "--help").stdout.partition("examples:\n  ")[2]
    assert f"recallctl {command}" in examples.partition("\n")[0]


def test_bash_completes_commands_and_flags(recall):
    script = recall.run("completion", "bash").stdout
    script += """
        COMP_WORDS=(recallctl que); COMP_CWORD=1; _shtab_recallctl; echo "${COMPREPLY[@]}"
        COMP_WORDS=(recallctl query --exa); COMP_CWORD=2; _shtab_recallctl; echo "${COMPREPLY[@]}"
    """
    assert subprocess.check_output(["bash", "-c", script], text=True).split() == [
        "query",
        "--exact",
    ]


@pytest.mark.parametrize("command", ["capture off", "forget --yes", "team share --yes"])
def test_an_empty_folder_is_not_taken_for_the_current_one(recall, command):
    assert "name is empty" in recall.error(*command.split(), "--project-dir", "", code=2)


GIT = {"url": "https://example.com/r.git", "vcs_info": {"vcs": "git", "requested_revision": "v1"}}


@pytest.mark.parametrize(
    ("receipt", "origin", "ending"),
    [
        ("pipx_metadata.json", {"url": "file:///a%20b"}, "pipx install --force '/a b[{}]'"),
        ("pyvenv.cfg", {"url": "file:///r.whl"}, "-m pip install '/r.whl[{}]'"),
        (
            "uv-receipt.toml",
            GIT,
            "uv tool install --force 'recalld[{}] @ git+https://example.com/r.git@v1'",
        ),
    ],
)
def test_a_missing_extra_is_installed_as_recall_was(home, monkeypatch, receipt, origin, ending):
    (home / receipt).touch()
    (home / "recalld-1.dist-info").mkdir()
    (home / "recalld-1.dist-info/direct_url.json").write_text(json.dumps(origin))
    (home / "ast_grep_py.py").touch()  # the extra `map`, which must stay
    monkeypatch.setattr("sys.prefix", str(home))
    monkeypatch.syspath_prepend(home)
    assert install_hint("semantic").endswith(ending.format("map,semantic") + "`")
