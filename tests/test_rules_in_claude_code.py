"""What the real Claude Code client loads of the files that recall writes, and when."""

import json

import pytest
from support import claude_code, cut_off
from support.setup import Machine

pytest.importorskip("ast_grep_py", reason="needs the extra `map`")

SOURCES = {
    "main.js": "// Starts the quokka.\nimport './app/[id], {x}/page.js'; import './app/money.js'",
    "app/main.js": "import '../main.js'",
    "app/money.js": "// Counts the wombats.\n",
    "app/[id], {x}/page.js": "// Shows a numbat.\n",
    "jobs/run.txt": "",
}


@pytest.fixture
def machine(home):
    if reason := cut_off.why_unavailable():
        pytest.skip(reason)
    claude_code.install()
    with Machine(home) as machine:
        machine.cwd = machine.project
        yield machine


def promote(machine, text, *where):
    id = machine.json("memory", "add", text)["id"]
    machine.run("memory", "promote", id, "--yes", "--to", *where)


def test_a_rule_is_loaded_only_after_a_matching_file_is_read(machine):
    for name, text in SOURCES.items():
        (machine.project / name).parent.mkdir(parents=True, exist_ok=True)
        (machine.project / name).write_text(text)
    machine.run("memory", "rules", "--yes")
    promote(machine, "Jobs are idempotent.", ".claude/rules/jobs.md", "--paths", "jobs/**")
    order = ["app/main.js", "app/money.js", "jobs/run.txt", "app/[id], {x}/page.js", "main.js"]
    script = [("Read", {"file_path": str(machine.project / name)}) for name in order]
    run = claude_code.ClaudeCode(machine.home, machine.project).run("-p", "Look", script=script)

    sent = [json.dumps(request) for request in run.requests]
    assert len(sent) == len(order) + 1
    assert "> - app/money.js: Counts the wombats." in sent[0]
    rules = [
        "- app/money.js: Counts the wombats.\\n- Imported by main.js",
        "Jobs are idempotent.",
        "Shows a numbat.\\n- Imported by main.js",
        "Starts the quokka.\\n- Imported by app/main.js",
    ]
    assert [sum(rule in request for rule in rules) for request in sent] == [0, 0, 1, 2, 3, 4]
    assert all(rule in request for rule, request in zip(rules, sent[2:], strict=True))


def test_a_lesson_imports_no_file(machine):
    for name in ("wanted", "private"):
        (machine.project / f"{name}.md").write_text(f"The {name} numbat.")
    (machine.project / "CLAUDE.md").write_text("@wanted.md\n")
    shapes = ["@X", "see @X", "**@X**", r"\\@X", "`a` @X `b", "[@X](y)", "`a @X`", "<b>@X", "x\n@X"]
    shapes += ["`@X`", "> @X", "- @X", "```@X", "_a_@X", "&#32;@X", "a\u00a0@X", "`a\ufeff@X`"]
    for number, shape in enumerate(shapes):  # numbered, or notes of the same words would merge
        promote(machine, f"{shape.replace('X', 'private.md ')} {number}", "CLAUDE.md")
    [request] = claude_code.ClaudeCode(machine.home, machine.project).run("-p", "Hi").requests
    sent = json.dumps(request)
    assert sent.count("private.md") == len(shapes)
    assert ("The wanted numbat" in sent, "The private numbat" in sent) == (True, False)


def loaded(machine):
    """Return all that the model is sent, once it has read a file in `app`."""
    script = [("Read", {"file_path": str(machine.project / "app/money.js")})]
    run = claude_code.ClaudeCode(machine.home, machine.project).run("-p", "Look", script=script)
    return json.dumps(run.requests[-1])


def write(machine, files):
    for name, text in {**SOURCES, **files}.items():
        (machine.project / name).parent.mkdir(parents=True, exist_ok=True)
        (machine.project / name).write_text(text)


@pytest.mark.parametrize(
    "names",
    [
        ["AGENTS.md", "app/AGENTS.md"],
        [".claude/AGENTS.md"],
        ["../AGENTS.md"],
        ["AGENTS.md", "../.claude/CLAUDE.md"],  # the user's own, which turns nothing off
    ],
    ids=" ".join,
)
def test_the_index_is_loaded_and_turns_nothing_off(machine, names):
    assert machine.project.parent == machine.home
    write(machine, {name: f"The quoll of {name}!" for name in names})
    machine.run("memory", "rules", "--top", "0", "--yes")
    sent = loaded(machine)
    assert all(f"The quoll of {name}!" in sent for name in names)
    assert "app/money.js: Counts the wombats." in sent
    machine.run("memory", "rules", "--remove", "--yes")
    assert not any("wombats" in path.read_text() for path in machine.project.rglob("*.md"))


@pytest.mark.parametrize("name", ["CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"])
def test_a_new_file_keeps_agents_md_loaded(machine, name):
    write(machine, {"AGENTS.md": "Mind the quoll."})
    promote(machine, "Jobs are idempotent.", name)
    sent = loaded(machine)
    assert "Mind the quoll." in sent and "Jobs are idempotent." in sent
