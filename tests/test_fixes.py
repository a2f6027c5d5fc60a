"""From an error to the turn that made it go away."""

import pytest

from recalld.history.scope import Filters, resolve_scope
from recalld.index.signatures import signatures
from recalld.search.fixes import find_fix

ERROR = "src/db/pool.py:41: PoolTimeout: could not acquire connection after 30.2s (pool 7f3a91c0)"
AGAIN = "/ci/9/db/pool.py:57: PoolTimeout: could not acquire connection after 5.0s (pool 0b44de12)"
CAUSE = "The cause was a cursor that was never closed, so its connection never went back."


def fix_for(engine, error, **filters):
    with engine.history() as history:
        return find_fix(history, error, resolve_scope(history.db, Filters(**filters)))


def failed_attempt(session, prompt):
    turn = session.user(prompt)
    session.edit("/work/shop/settings.py", "size = 5", "size = 50")
    session.run("pytest tests/test_pool.py", ERROR, failed=True)
    session.reply("PoolTimeout again: it could not acquire a connection from the pool.")
    return turn


def cure(session):
    turn = session.user("try something else")
    session.edit("/work/shop/report.py", "rows = cursor()", "with cursor() as rows:")
    session.run("cd /work/shop && pytest tests/test_pool.py 2>&1 | tail -5", "3 passed")
    session.reply(CAUSE)
    return turn


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (ERROR, AGAIN),
        ("--- FAIL: TestCartTotal (0.63s)", "--- FAIL: TestCartTotal (12.01s)"),
        ("a/b.ts(3,1): error TS2322: bad Money type", "c.ts(90,12): error TS2322: bad Money type"),
        ("cannot bind /tmp/tmpa1b2/shop.sock", "cannot bind /var/tmp/tmpzz_9/shop.sock"),
        ("Error: listen EADDRINUSE 127.0.0.1:3000", "Error: listen EADDRINUSE 127.0.0.1:8123"),
        (
            "エラー: 設定ファイルが見つかりません (12ms)",
            "エラー: 設定ファイルが見つかりません (7ms)",
        ),
    ],
)
def test_what_varies_is_left_out(one, other):
    assert list(signatures(one)) == list(signatures(other)) != []


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (
            "ModuleNotFoundError: No module named 'yaml'",
            "ModuleNotFoundError: No module named 'a2'",
        ),
        ("upload rejected: http 413", "upload rejected: http 408"),
        ("Error: Cannot find module './cart/total'", "Error: Cannot find module './cart/tax'"),
    ],
)
def test_what_tells_errors_apart_is_kept(one, other):
    assert list(signatures(one)) != list(signatures(other))


@pytest.mark.parametrize(
    "output",
    [
        "",
        "Exit code 1",
        "Error: command failed with exit code 2",
        "No such file or directory",
        "FAIL\nFAIL example.org/shop/integration_test 1.722s\nFAIL",
        "ok  \tshop/cart\t(cached)\nFAIL\tshop/integration_test\t17.9s\nFAIL",
        "[fmt] formatting sources\n[lint] checking sources\n[lint] finished checking",
    ],
)
def test_output_that_names_no_error_has_no_signature(output):
    assert signatures(output) == {}


def test_the_fix_comes_with_its_change_and_cause_and_outranks_the_failed_attempts(claude, engine):
    session = claude.session()
    attempts = [failed_attempt(session, f"fix the PoolTimeout, attempt {n}") for n in range(3)]
    fixing = cure(session)
    session.turn("thanks")
    fix = fix_for(engine, f"Exit code 1\ncollected 3 items\n{AGAIN}\n1 failed in 5.2s")
    assert (fix.cited.turn_id, fix.cause, fix.verified) == (fixing, CAUSE, True)
    assert fix.change == "/work/shop/report.py\nwith cursor() as rows:"
    assert fix.files == ["/work/shop/report.py"]

    reply = engine.search(AGAIN)
    assert engine.turns(AGAIN)[0] == fixing
    assert set(engine.turns(AGAIN)[1:]) == set(attempts)
    assert reply.confident
    assert CAUSE in reply.results[0].text
    assert "with cursor() as rows:" in reply.results[0].tool_call


def test_an_error_that_was_never_cured_or_came_back_has_no_fix(claude, engine):
    session = claude.session()
    failed_attempt(session, "fix it")
    session.run("pytest tests/test_other.py", "1 passed")
    assert fix_for(engine, ERROR) is None
    cure(session)
    assert fix_for(engine, ERROR)
    failed_attempt(session, "run it once more")
    assert fix_for(engine, ERROR) is None


def test_meeting_the_error_in_a_new_session_does_not_hide_its_fix(claude, engine):
    session = claude.session()
    failed_attempt(session, "fix it")
    fixing = cure(session)
    session.run("grep -r PoolTimeout logs", f"ERROR {ERROR}")
    failed_attempt(claude.session(day=9), "run the tests")
    assert fix_for(engine, AGAIN).cited.turn_id == fixing
    assert fix_for(engine, "PoolTimeout: could not resolve the replica's name") is None
    assert fix_for(engine, AGAIN, sessions="project", project_dir="/work/other") is None


def test_passing_with_no_change_is_flakiness(claude, engine):
    session = claude.session()
    failed_attempt(session, "fix it")
    session.run("cat report.py", "...")
    session.edit("/work/shop/report.py", "absent", "new", failed=True)
    session.run("pytest tests/test_pool.py", "3 passed")
    assert fix_for(engine, ERROR) is None


@pytest.mark.parametrize(
    "commands", [["docker compose up -d db", "npm install"], ["npm install --legacy-peer-deps"]]
)
def test_a_command_can_be_the_cure(claude, engine, commands):
    error = "npm ERR! ERESOLVE unable to resolve dependency tree"
    session = claude.session()
    session.user("install it")
    session.run("npm install", error, failed=True)
    for command in commands:
        session.run(command, "done")
    assert fix_for(engine, error).change == commands[0]


@pytest.mark.parametrize(
    ("check", "cure"),
    [
        ("python manage.py test", "python manage.py migrate"),
        ("npm run test", "npm run codegen"),
        ("uv run pytest", "uv run alembic upgrade head"),
    ],
)
def test_the_cure_may_share_a_launcher_with_the_check(claude, engine, check, cure):
    session = claude.session()
    session.user("run the tests")
    session.run(check, ERROR, failed=True)
    session.run(cure, "done")
    session.run(check, "ok")
    assert fix_for(engine, ERROR).change == cure


@pytest.mark.parametrize(
    ("claim", "denial"),
    [("Fixed.", "It still fails."), ("修正しました。", "まだ同じエラーが出ます")],
)
def test_a_pasted_error_is_fixed_when_the_user_stops_saying_otherwise(
    claude, engine, claim, denial
):
    session = claude.session()
    session.user(f"production says:\n{ERROR}")
    session.edit("/work/shop/settings.py", "size = 5", "size = 50")
    session.reply(claim)
    fixing = session.user(denial)
    session.edit("/work/shop/report.py", "rows = cursor()", "with cursor() as rows:")
    session.reply(claim)
    fix = fix_for(engine, AGAIN)
    assert (fix.cited.turn_id, fix.verified) == (fixing, False)


@pytest.mark.parametrize("asked", ["Error: listen EADDRINUSE: port in use :::3000", "EADDRINUSE"])
def test_a_fix_that_has_none_of_the_errors_words_still_comes_first(claude, engine, asked):
    session = claude.session()
    attempt = session.user("the server will not start")
    session.edit("/work/shop/a.js", "a", "b")
    session.run("npm start", "Error: listen EADDRINUSE: port in use :::8080", failed=True)
    session.reply("Changing the host did not help with EADDRINUSE.")
    fixing = session.user("look for other processes")
    session.run("kill 123")
    session.run("npm start", "started")
    assert engine.turns(asked) == [fixing, attempt]


LINT_ERROR = "src/pool.py:3:1: error: imported name 'CursorFactory' is never used"


@pytest.mark.parametrize(
    ("failing", "later", "is_fixed"),
    [
        ("make fmt && make lint", ["make lint"], True),
        ("make lint", ["make fmt && make lint"], True),
        ("go build ./... && go test ./db", ["go test ./db"], True),
        ("make test && make lint", ["make lint", "make test"], True),
        ("make test && make lint", ["make test"], False),
        ("make fmt && make lint", ["make fmt"], False),
    ],
)
def test_a_line_of_steps_has_passed_once_each_of_its_checks_has(
    claude, engine, failing, later, is_fixed
):
    session = claude.session()
    fixing = session.user("tidy the pool")
    session.run(failing, LINT_ERROR, failed=True)
    session.edit("/work/shop/src/pool.py", "import CursorFactory", "")
    for command in later:
        session.run(command, "ok")
    fix = fix_for(engine, LINT_ERROR)
    assert (fix and fix.cited.turn_id) == (fixing if is_fixed else None)


def test_a_call_that_never_ran_has_no_fix(claude, engine):
    cancelled = "Cancelled: parallel tool call Bash(pytest tests/test_pool.py) errored"
    session = claude.session()
    session.user("run the tests")
    session.run("pytest tests/test_pool.py", cancelled, failed=True)
    cure(session)
    assert fix_for(engine, cancelled) is None


def test_a_fork_is_followed_into_its_own_turns(claude, engine):
    session = claude.session()
    failed_attempt(session, "fix it")
    fork = session.fork(marked=True)
    fixing = cure(fork)
    assert fix_for(engine, ERROR, sessions="this", session_id=fork.id).cited.turn_id == fixing
