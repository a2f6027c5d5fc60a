"""`commands`: shell history for agents."""

from support.other_transcripts import Codex

from recalld.history.scope import Scope
from recalld.history.shell_history import list_commands


def commands(engine, text=""):
    with engine.history() as history:
        return list_commands(history.db, Scope(), text, 20, 0).results


def test_each_command_comes_once_and_those_that_worked_first(claude, engine):
    session = claude.session()
    session.user("build it")
    session.run("make deploy", "error: no key", failed=True)
    worked = session.user("with the key")
    session.cwd = "/work/shop/api"
    session.run("make deploy", "ok")
    session.run("pytest | tail", "FAILED tests/test_a.py::test_b\n1 failed")
    session.run("grep -r ERROR logs | head", "ERROR: disk is full")
    session.run("serve", "Command running in background with ID: b1")
    session.user("again")
    session.run("make deploy", "error: the key has expired", failed=True)
    session.fork(marked=True)

    found = commands(engine)
    assert [(c.command, c.count, c.failed, bool(c.last_worked)) for c in found] == [
        ("grep -r ERROR logs | head", 1, 0, True),
        ("make deploy", 3, 2, True),
        ("pytest | tail", 1, 1, False),
    ]
    [deploy] = commands(engine, "DEPLOY  mak")
    assert (deploy.folder, deploy.recall_id) == ("/work/shop/api", f"{session.id}:{worked}")
    assert (deploy.error, deploy.last_worked < deploy.last_run) == (
        "error: the key has expired",
        True,
    )
    assert commands(engine, "% deploy") == commands(engine, "ploy") == []


def test_a_command_has_the_folder_that_its_call_names(home, engine):
    session = Codex(home, "/work/shop")
    session.prompt("test")
    session.call("exec_command", {"cmd": "make", "workdir": "web"}, "Exit code: 0\nOutput:\nok")
    assert [(c.command, c.folder) for c in commands(engine)] == [("make", "/work/shop/web")]


def test_the_command_prints_what_can_be_run_again_masked(claude, recall, home):
    session = claude.session(str(home))
    session.user("log in")
    session.run("login --no-cache --password Vx7qLm2Zt9Rw")
    claude.session("/work/other").run("other --no-cache")
    first, about, *_ = recall.run("commands", "--", "--no-cache").stdout.splitlines()
    assert first.startswith("login --no-cache --password [") and "Vx7q" not in first
    assert about.startswith(f"    worked 2026-03-02 09:00 · 1 run · {home} · {session.id[:8]}:")
    assert recall.json("commands", "--sessions", "all", "--limit", "1")["totalMatched"] == 2


COMMIT = "git commit -m \"$(cat <<'EOF'\nPlease the lint step\n\nOne.\nTwo.\n\nEOF\n)\" && git push"


def test_a_command_that_only_mentions_the_words_comes_last(claude, engine):
    session = claude.session()
    session.user("tidy up")
    ran = ["make lint", "make lint-all", "git commit -m 'Fix lint'", COMMIT]
    for command in ran:
        session.run(command, "error: no such target", failed=command == "make lint-all")
    assert [c.command for c in commands(engine, "Lint")] == [ran[0], ran[1], ran[3], ran[2]]


def test_a_long_command_is_printed_with_its_last_step(claude, recall, home):
    session = claude.session(str(home))
    session.user("commit and push")
    session.run(COMMIT)
    printed = recall.run("commands", "git push").stdout.splitlines()
    assert printed[1:6] == [
        "Please the lint step",
        "",
        "… (its turn has the rest)",
        "EOF",
        ')" && git push',
    ]


def test_a_failed_check_has_its_error_though_no_line_is_called_one(claude, engine):
    session = claude.session()
    session.user("test it")
    session.run("pytest | tail -1", "2 failed, 7 passed in 0.4s")
    [found] = commands(engine)
    assert found.last_worked is None and "2 failed" in found.error
