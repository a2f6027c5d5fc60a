"""Which calls count as making a commit or opening a pull request."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from recalld.index.shell import commands

MADE = "[main 4f1c9ab] Cap retries\n 1 file changed, 2 insertions(+)"
LOG = "4f1c9ab Cap retries\n77aa001 Start"
HEREDOC = 'git commit -m "$(cat <<\'EOF\'\nCap retries\n\nIt\'s "unbounded" now.\nEOF\n)"'
LONG = "cat > notes.md <<'EOF'\n" + "Some notes; with (marks) and 'quotes.\n" * 60 + "EOF\n"
HASHED, UNHASHED = [("4f1c9ab", "Cap retries")], [(None, "Cap retries")]
URL = "https://code.example.com/acme/shop/pull/128"


def commits(engine):
    [session] = engine.sessions()
    return [(commit.hash, commit.subject) for commit in session.commits]


@pytest.mark.parametrize(
    ("command", "output", "failed", "expected"),
    [
        ("git commit -m 'Cap retries'", MADE, False, HASHED),
        (HEREDOC, MADE, False, HASHED),
        (HEREDOC, f"[STARTED] lint 1234567\nchecks… done{MADE}", False, HASHED),
        (HEREDOC, "test output\n" * 9000 + MADE, False, HASHED),
        (f"{HEREDOC} && git push", f"Exit code 1\n{MADE}\nfatal: rejected", True, HASHED),
        (f"{LONG}git add . && git commit -m 'Cap retries'", MADE, False, HASHED),
        (f"{LONG}git commit -qm 'Cap retries' && git log --oneline", LOG, False, HASHED),
        (
            "git commit -q -F - <<'EOF'\nCap retries\n\nBody\nEOF\ngit log --oneline",
            LOG,
            False,
            HASHED,
        ),
        ("git commit -q --message='Cap retries'", "", False, UNHASHED),
        ("git add a; git commit -q -m @'\nCap retries\n\nBody\n'@", "", False, UNHASHED),
        ("HUSKY=0 git -C api -c a=b commit -qam 'Cap retries'", "", False, UNHASHED),
        ("git commit --amend --no-edit", MADE, False, HASHED),
        ("git commit -q --amend --no-edit && git log --oneline -2", LOG, False, HASHED),
        ("git cherry-pick 99bb002", MADE, False, HASHED),
        ("git commit -m 'Cap retries'", MADE.replace("main", "main (root-commit)"), False, HASHED),
        ("git commit -m 'Cap retries'", MADE.replace("main", "detached HEAD"), False, HASHED),
        ("cd /tmp/tree && git commit -m 'Cap retries'", MADE.replace("main", "cap"), False, HASHED),
        # Seen, quoted, refused or made somewhere else.
        ("git log --oneline", LOG, False, []),
        ("cat build.log # before the commit", MADE, False, []),
        ("echo 'then; git commit -m \"Cap retries\"'", "", False, []),
        ("cat > run.sh <<EOF\ngit commit -m 'Cap retries'\nEOF", "", False, []),
        ("git commit --dry-run -m 'Cap retries'", "M a.py", False, []),
        (HEREDOC, "Exit code 1\nlint found 3 problems", True, []),
        (f"{HEREDOC} | tail -1", "nothing to commit, working tree clean", False, []),
        (f"{HEREDOC}; git log --oneline", f"nothing to commit\n{LOG}", False, []),
        (HEREDOC, "The user doesn't want to proceed with this tool use.", True, []),
        (HEREDOC, "Command running in background with ID: b1.", False, []),
        ("cd /tmp/try && git init && git commit -m 'Cap retries'", MADE, False, []),
    ],
    ids=lambda value: repr(value)[-40:],
)
def test_a_commit_is_made_or_not(claude, engine, command, output, failed, expected):
    session = claude.session()
    session.user("commit it")
    call = session.call("Bash", command=command)
    engine.sync()  # the call and its result are often indexed apart
    session.result(call, output, failed)
    assert commits(engine) == expected


def test_later_output_names_a_quiet_or_background_commit(claude, engine):
    session = claude.session()
    session.user("commit it")
    session.run("git commit -qm 'Cap retries'")
    session.run("git log --oneline", LOG)
    session.run("git commit -m 'Add jitter'", "Command running in background with ID: b1.")
    session.result(session.call("TaskOutput", task_id="b1"), "<output>[main 5e2d8bc] Add jitter")
    assert commits(engine) == [*HASHED, ("5e2d8bc", "Add jitter")]


def test_a_failed_attempt_and_its_retry_are_one_commit(claude, engine):
    session = claude.session()
    session.user("commit it")
    session.run(HEREDOC, "Exit code 1", failed=True)
    session.run(HEREDOC, MADE)
    session.run("git log --oneline", LOG)
    assert commits(engine) == HASHED


def test_the_user_can_commit_from_the_prompt(claude, engine):
    session = claude.session()
    session.user("<bash-input>git commit -m 'Cap retries'</bash-input>")
    session.user(f"<bash-stdout>{MADE}</bash-stdout><bash-stderr></bash-stderr>")
    assert commits(engine) == HASHED


@pytest.mark.parametrize(
    ("command", "output", "failed", "titles"),
    [
        ("gh pr create --title 'Cap retries' --body x", URL, False, ["Cap retries"]),
        (f"{LONG}git push && gh pr create -t Cap", f"remote: ok\n{URL}", False, ["Cap"]),
        ("gh pr create --fill", f"Follows {URL[:-1]} closely\n{URL}", False, [""]),
        ("gh pr create -t Cap", f"a pull request already exists:\n{URL}", True, []),
        ("gh pr view --json url # after the commit", URL, False, []),
    ],
    ids=lambda value: repr(value)[-40:],
)
def test_a_pull_request_is_opened_or_not(claude, engine, command, output, failed, titles):
    session = claude.session()
    session.user("open it")
    session.run(command, output, failed)
    opened = engine.sessions()[0].pull_requests
    assert [(r.number, r.url, r.title) for r in opened] == [(128, URL, title) for title in titles]


def test_each_turn_lists_its_own(claude, engine):
    session = claude.session()
    session.user("commit it")
    session.run(HEREDOC, MADE)
    session.user("open it")
    session.result(session.call("mcp__github__create_pull_request"), f'{{"html_url":"{URL}"}}')
    turns = engine.show(session.id).turns
    assert [[commit.hash for commit in turn.commits] for turn in turns] == [["4f1c9ab"], []]
    assert [[r.number for r in turn.pull_requests] for turn in turns] == [[], [128]]


@given(st.lists(st.sampled_from([*"'\"\\\n;&|()#@$ \0", "<<", "EOF", "\nEOF\n", "'@", "git", "7"])))
def test_any_script_splits_into_commands_that_have_a_program(pieces):
    assert all(command.words for command in commands("".join(pieces)))
