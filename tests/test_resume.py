"""Snapshots and `resume`."""

from datetime import timedelta
from pathlib import Path

import pytest
from support.repositories import Repository
from support.transcripts import START

from recalld.history.scope import Filters
from recalld.index.check_commands import checks_in
from recalld.memory.forgetting import purge_sessions
from recalld.resume.choosing import resume
from recalld.state.database import State

SHOP = ("--project-dir", "/work/shop")
FAILURE = "FAILED tests/test_refunds.py::test_half_cent - AssertionError: 101 != 100"


def resumed(engine, topic="", id=None, **filters):
    filters.setdefault("project_dir", "/work/shop")
    with engine.history() as history:
        return resume(history, State(engine.folder / "state.db"), Filters(**filters), topic, id, 0)


def cited(items):
    return [(getattr(i, "text", None) or i.command, i.recall_id.split(":")[1]) for i in items]


def todos(session, **statuses):
    listed = [{"content": name, "status": status} for name, status in statuses.items()]
    session.result(session.call("TodoWrite", todos=listed), "Saved.")


def test_every_part_of_a_snapshot_cites_its_turn(claude, engine):
    session = claude.session()
    session.turn("hi", "Hello.")
    first = session.user("Move billing amounts to integer cents")
    todos(session, invoices="in_progress", refunds="pending", exports="pending")
    session.edit("/work/shop/src/invoices.py", "float", "int")
    session.edit("/work/shop/src/missing.py", "a", "b", failed=True)
    session.edit("/tmp/scratch.py", "a", "b")
    session.run("cd /work/shop && ruff check . 2>&1", "All checks passed!")
    session.reply("I tried Decimal columns, but SQLite stores them as text. So I reverted them.")
    second = session.user("No, don't use a trigger. It hides the rounding.")
    session.edit("/work/shop/src/refunds.py", "float", "int")
    todos(session, invoices="completed", refunds="in_progress", exports="pending")
    session.run("uv run pytest -q | tail -5", f"...F\n{FAILURE}")
    session.reply("Half cents differ.\n\n## Next steps\n1. Round in `split`\n\nIs half-even right?")

    found = resumed(engine)
    snapshot = found.snapshot
    assert cited([snapshot.goal]) == [("Move billing amounts to integer cents", first)]
    assert cited(snapshot.files_changed) == [("src/refunds.py", second), ("src/invoices.py", first)]
    assert cited(snapshot.checks_passed) == [("ruff check .", first)]
    assert snapshot.checks_passed[0].edited_since
    assert cited(snapshot.checks_failing) == [("pytest -q", second)]
    assert snapshot.checks_failing[0].error == FAILURE
    assert cited(snapshot.rejected) == [
        ("User: No, don't use a trigger. It hides the rounding.", second),
        (
            "Agent: I tried Decimal columns, but SQLite stores them as text. So I reverted them.",
            first,
        ),
    ]
    assert cited(snapshot.open_tasks) == [("refunds", second), ("exports", second)]
    assert cited(snapshot.open_questions) == [("Is half-even right?", second)]
    assert snapshot.next_step.text.startswith("Next steps: Round in `split`")
    assert f"{FAILURE} [{session.id[:8]}:{second[:8]}]" in found.text
    assert found.resume == f"cd /work/shop && claude --resume {session.id}"
    assert found.restore is None


def test_missing_evidence_is_labelled(claude, engine):
    assert resumed(engine).session is None
    claude.session().turn("What does the cart module export?", "A total. Anything else?")
    lines = resumed(engine).text.split("\n")
    for label in ("Next step", "Still failing", "Checks passed", "Rejected", "Open questions"):
        assert f"{label}: none recorded" in lines


def test_a_refusal_names_what_was_refused_and_a_mention_is_no_rejection(claude, engine):
    session = claude.session()
    session.user("Find the callers that don't use the new money type")
    refusal = "The user doesn't want to proceed. The tool use was rejected."
    refusal += " To tell you how to proceed, the user said: keep the old rows"
    session.run("psql -c 'truncate invoices'", refusal, failed=True)
    session.reply("Found three. " + "They are in the cart. " * 60 + "\n\nNothing is committed.")
    snapshot = resumed(engine).snapshot
    [rejected] = snapshot.rejected
    assert rejected.text == "User, refusing `psql -c 'truncate invoices'`: keep the old rows"
    assert snapshot.last_reply.text.endswith("cart. … Nothing is committed.")


def test_a_choice_is_not_rejected_by_its_own_reason(claude, engine):
    session = claude.session()
    session.turn("Let's use Postgres for sessions, because we do not want to run another service.")
    session.turn("Let's not use triggers, because we don't want logic in the database.")
    [rejected] = resumed(engine).snapshot.rejected
    assert "triggers" in rejected.text


def test_numbered_tasks_are_followed(claude, engine):
    session = claude.session()
    session.user("Split the billing service")
    for number, name in enumerate(["schema", "backfill", "cleanup"], 1):
        call = session.call("TaskCreate", subject=name, description="[pending] in full")
        session.result(call, f"Task #{number} created successfully: {name}")
    session.result(session.call("TaskUpdate", taskId="1", status="completed"), "Updated")
    session.result(session.call("TaskUpdate", taskId="3", status="in_progress"), "Updated")
    session.reply("Stopping here.")
    snapshot = resumed(engine).snapshot
    assert [task.text for task in snapshot.open_tasks] == ["cleanup", "backfill"]
    assert snapshot.next_step.text == "cleanup"


@pytest.mark.parametrize(
    ("prompt", "reply", "has_step", "questions"),
    [
        ("thanks!", "You are welcome.", True, ["Should we round half up?"]),
        ("ok, thank you", None, True, ["Should we round half up?"]),
        ("yes", "Noted.", True, []),
        ("round half to even", "Noted.", True, []),
        (
            "avoid floats",
            "Noted.",
            True,
            ['Should we round half up? (the user then said: "avoid floats")'],
        ),
        ("I already added it", "Good.", False, []),
    ],
)
def test_small_talk_leaves_loose_ends_open(claude, engine, prompt, reply, has_step, questions):
    session = claude.session()
    turn = session.turn("Plan the export", "Next step: add a header.\n\nShould we round half up?")
    session.turn(prompt, reply) if reply else session.user(prompt)
    found = resumed(engine)
    assert (f"\nNext step: add a header. [{session.id[:8]}:{turn[:8]}]" in found.text) == has_step
    assert cited(found.snapshot.open_questions) == [(question, turn) for question in questions]


def test_later_work_closes_loose_ends(claude, engine):
    session = claude.session()
    session.turn("Plan the export", "Next step: add a header.\n\nShould we round half up?")
    session.user("carry on with the exporter")
    session.edit("/work/shop/export.py", "a", "b")
    session.reply("Added.")
    session.turn("thanks", "You are welcome.")
    snapshot = resumed(engine).snapshot
    assert (snapshot.next_step, snapshot.open_questions) == (None, [])
    assert snapshot.last_reply.text == "Added."


def test_an_unanswered_prompt_is_the_next_step(claude, engine):
    session = claude.session()
    session.turn("Split the billing service", "Split. Want me to deploy it?")
    session.user("First add the invoice index")
    session.user("<command-name>/compact</command-name><command-args>keep the API</command-args>")
    snapshot = resumed(engine).snapshot
    assert snapshot.next_step.text == "Not yet answered: First add the invoice index"
    assert snapshot.last_request.text == "First add the invoice index"
    assert snapshot.open_questions == []


@pytest.mark.parametrize(
    ("command", "output", "failed", "expected"),
    [
        ("go test ./...", "ERROR logged on purpose\nok", False, [("go test ./...", True)]),
        ("npm run lint && npm test", "", False, [("npm run lint", True), ("npm test", True)]),
        ("CI=1 .venv/bin/pytest -x", "Exit code 1\n1 failed", True, [("pytest -x", False)]),
        ("go test ./... 2>&1 | tail -3", "--- FAIL: TestCart", False, [("go test ./...", False)]),
        ("go test ./... | grep cart", "", False, []),
        ("go test ./... | grep FAIL", "Exit code 1", True, []),
        ("go build && ./shop --help", "Exit code 2\nusage", True, []),
        ("cargo test", "Command running in background with ID: 1", False, []),
        ("git commit -m 'run it; pytest passes'", "", False, []),
        ("cat > notes <<'EOF'\npytest\nEOF", "", False, []),
        ("cat > notes <<'EOF'\npytest", "", False, []),
        ("# it's slow\npytest  # isn't it", "3 passed", False, [("pytest", True)]),
        (
            "bun test | tail",
            "error: logged\nTask 2 failed\n9 pass\n0 fail",
            False,
            [("bun test", True)],
        ),
        ("bun test | tail", " 9 pass\n 2 fail", False, [("bun test", False)]),
        ("go test | tail", "a.c:2:1: warning: odd\nok  shop", False, [("go test", True)]),
        ("npm run lint", 'Exit code 1\nnpm ERR! Missing script: "lint"', True, []),
        ("npm " + "--a b " * 150 + "testx", "", False, []),
        ("npm ci", "", False, []),
        ("grep -r pytest .", "", False, []),
    ],
)
def test_a_check_counts_only_when_its_outcome_is_known(command, output, failed, expected):
    assert [(c.command, not c.error) for c in checks_in(command, output, failed)] == expected


@pytest.mark.parametrize(
    ("failed", "passed", "still_fails"),
    [
        ("go test ./...", "go test ./...", False),
        ("go test ./cart -run TestTotal", "go test ./...", False),
        ("go test ./...", "go test ./cart -run TestRounding", False),
        ("go build ./...", "go test ./...", False),
        ("make lint && make test", "make lint; make test", False),
        ("go test ./...", "go test ./cart -run TestOther", True),
        ("go test ./...", "go test ./mail/...", True),
        ("go test ./...", "go vet ./...", True),
        ("make lint", "go vet ./...", True),
        ("npm run test:e2e", "npm test", True),
        ("npm test", "npm run test:e2e", True),
        ("npm run test:e2e", "npm run test:all", False),
    ],
)
def test_a_failure_ends_only_with_a_run_that_covers_it(claude, engine, failed, passed, still_fails):
    session = claude.session()
    session.user("Mend the cart totals")
    session.run(failed, "Exit code 1\n--- FAIL: TestRounding\nFAIL shop/cart", failed=True)
    session.run(passed, "ok")
    assert bool(resumed(engine).snapshot.checks_failing) == still_fails


ONE = "FAILED tests/test_a.py::test_x - 1 != 2\n1 failed in 1s"
TWO = """E   assert 1 == 2

tests/test_a.py:3: AssertionError
FAILED tests/test_a.py::test_x - 1 != 2
FAILED tests/test_b.py::test_xy - 3 != 4
=== 2 failed, 3 passed in 1s ==="""
JEST = "FAIL src/a.test.js\nTest Suites: 1 failed, 1 total\nTests: 3 failed, 3 total"
LINT = "src/a.py:1:1: F401 unused\nsrc/b.py:1:1: F401 unused\nFound 2 errors."
BOTH = "cd api && npm test && cd ../web && npm test"
RERUNS = [
    ("pytest -q", TWO, ["npm test"], True),
    ("pytest -q", TWO, ["npm run check"], True),
    ("pytest -q", TWO, ["make test"], False),
    ("make test", TWO, ["npm test"], True),
    ("make test", TWO, ["pytest"], False),
    ("npx jest", JEST, ["npm test"], False),
    ("npx playwright test", JEST, ["npm test"], True),
    ("go build ./...", "a.go:1:1: undefined: x", ["pytest"], True),
    ("cd api && npm test", JEST, ["cd ../web && npm test"], True),
    ("cd api && npm test", JEST, ["npm test"], True),
    ("cd api && npm test", JEST, ["cd /work/shop/api/ && npm test"], False),
    ("cd ~/shop && npm test", JEST, ["npm test"], False),
    ("cd api && pytest", TWO, ["pytest"], False),
    ("pytest", TWO, ["cd api && pytest"], True),
    (BOTH, JEST, ["cd api && npm test"], True),
    (BOTH, JEST, [BOTH], False),
    ("npm --prefix api test", JEST, ["npm --prefix web test"], True),
    ("cargo test -p api", "test a::x ... FAILED", ["cargo test -p web"], True),
    ("cargo test", "test a::adds ... FAILED", ["cargo test rounds"], True),
    ("cargo test", "test a::adds ... FAILED", ["cargo test adds"], False),
    ("pytest -q", TWO, ["pytest -q tests/test_a.py"], True),
    ("pytest -q", TWO, ["pytest -q tests/test_b.py"], True),
    ("pytest -q", TWO, ["pytest tests/test_a.py", "pytest tests/test_b.py"], False),
    ("pytest -q", TWO, ["pytest tests/test_a.py::test_x"], True),
    ("pytest -q", TWO, ["pytest -k test_x"], False),
    ("pytest -q", TWO, ["pytest tests/"], False),
    ("pytest -q", TWO, ["pytest -m 'not slow'"], True),
    ("pytest -q", TWO, ["pytest --deselect tests/test_a.py --deselect tests/test_b.py"], True),
    ("pytest -q", ONE, ["pytest tests/test_a.py::test_x"], False),
    ("pytest | tail -2", ONE.replace("1 failed", "2 failed"), ["pytest tests/test_a.py"], True),
    ("pytest tests/test_a.py tests/test_b.py", TWO, ["pytest tests/test_a.py"], True),
    ("pytest tests/test_a.py::test_x", "1 failed", ["pytest tests/test_a.py"], False),
    ("npm test", JEST, ["npx jest src/a.test.js"], False),
    ("ruff check .", LINT, ["ruff check src/a.py"], True),
    ("ruff check .", LINT, ["ruff check src/a.py src/b.py"], False),
    ("ruff check . && pytest", LINT, ["pytest"], True),
    ("ruff check . && pytest", TWO, ["pytest"], False),
    ("pytest -q", TWO, ["pytest --collect-only -q"], True),
    ("pytest -q", TWO, ["pytest --version"], True),
    ("pytest --co", "1 error", ["pytest --co"], False),
]


@pytest.mark.parametrize(("failed", "output", "passed", "still_fails"), RERUNS)
def test_only_reruns_of_all_that_failed_end_it(claude, engine, failed, output, passed, still_fails):
    session = claude.session()
    session.user("Mend the cart totals")
    session.run(failed, output, failed=True)
    for command in passed:
        session.run(command, "ok")
    assert bool(resumed(engine).snapshot.checks_failing) == still_fails


@pytest.mark.parametrize(("cwd", "still_fails"), [("api", False), ("web", True)])
def test_a_rerun_is_placed_by_where_the_shell_was(claude, engine, cwd, still_fails):
    session = claude.session()
    session.user("Mend the cart totals")
    session.run("cd api && npm test", JEST, failed=True)
    session.cwd = f"/work/shop/{cwd}"
    session.run("npm test", "ok")
    assert bool(resumed(engine).snapshot.checks_failing) == still_fails


def test_which_work_is_picked_up(claude, engine, home):
    folder = home / "shop"
    (folder / ".git").mkdir(parents=True)

    def session(day, branch, prompt):
        made = claude.session(str(folder), day=day, branch=branch)
        made.turn(prompt)
        return made.id

    def chosen(topic="", **filters):
        return resumed(engine, topic, project_dir=str(folder), **filters).session.session_id

    began = session(0, "cents", "Plan the billing migration")
    went_on = session(1, "cents", "Backfill the invoice rows")
    search = session(2, "main", "Speed up product search")
    newest = session(3, "main", "Redraw the logo")
    session(4, "main", "hello")
    asking = session(5, "main", "Where did the billing migration stop?")

    assert chosen(session_id=asking) == newest
    assert chosen("product search", session_id=asking) == search
    assert chosen("billing migration", session_id=asking) == went_on
    assert chosen(id=began[:8]) == began
    assert "clearly about" in resumed(engine, "zeppelin logo", project_dir=str(folder)).text
    assert resumed(engine, "zeppelin", project_dir=str(folder)).session is None
    (folder / ".git/HEAD").write_text("ref: refs/heads/cents\n")
    thread = resumed(engine, project_dir=str(folder))
    assert (thread.branch, thread.session.session_id) == ("cents", went_on)
    assert [earlier.session_id for earlier in thread.earlier] == [began]


def test_a_thread_starts_on_the_trunk_and_leaves_other_branches_out(claude, engine):
    session = claude.session()
    session.turn("Move billing amounts to integer cents", "Here is the plan.")
    session.user("go ahead")
    session.run("git checkout -b cents", "Switched to a new branch 'cents'")
    session.edit("/work/shop/billing.py", "float", "int")
    session.branch = "logo"
    session.user("Redraw the shop logo")
    session.edit("/work/shop/logo.svg", "red", "teal")
    snapshot = resumed(engine, branch="cents").snapshot
    assert snapshot.goal.text == "Move billing amounts to integer cents"
    assert [file.text for file in snapshot.files_changed] == ["billing.py"]


def test_since_covers_every_session_after_that_time(claude, engine):
    for day, name in enumerate(["cart", "mail", "tax"]):
        session = claude.session(day=day)
        session.user(f"Rework the {name} module")
        session.edit(f"/work/shop/{name}.py", "a", "b")
    found = resumed(engine, since="2026-03-03", tz="UTC")
    assert [file.text for file in found.snapshot.files_changed] == ["tax.py", "mail.py"]
    assert "Nothing has happened since 2026-04-01" in resumed(engine, since="2026-04-01").text


def test_saving_handing_off_and_restoring(claude, recall):
    session = claude.session()
    session.turn("Move billing to cents", "Invoices are moved.")
    assert "CLAUDE_CODE_SESSION_ID" in recall.error("resume", "--save", "x", code=2)
    inside = {"CLAUDE_CODE_SESSION_ID": session.id}
    recall.run("resume", "--save", "Refunds are next.", *SHOP, env=inside)
    recall.run("status", "--wait")
    session.path.unlink()
    recall.run("status", "--wait")

    printed = recall.run("resume", *SHOP).stdout
    assert "> Refunds are next." in printed
    assert f"recallctl restore {session.id[:8]}\n" in printed
    assert printed.endswith(f"claude --resume {session.id}\n")

    handoff = Path(recall.run("resume", "--handoff", *SHOP).stdout.split()[1])
    assert handoff.read_text().endswith(printed)
    assert handoff.stat().st_mode & 0o777 == 0o600
    purge_sessions(State(recall.folder / "state.db"), {session.id}, drop_notes=False)
    assert not handoff.exists()
    assert recall.json("resume", *SHOP)["saved"] is None


def test_a_session_that_went_on_elsewhere_is_told_of_by_its_turns_here(claude, engine):
    session = claude.session()
    session.turn("Add refunds to the cart")
    session.cwd = "/work/diary"
    session.note("relocated", relocatedCwd=session.cwd)
    session.turn("Write up the holiday")
    assert "holiday" not in resumed(engine).text
    assert "holiday" in resumed(engine, id=session.id).text
    [listed] = engine.sessions(project_dir="/work/shop")
    assert (listed.project_path, listed.turns) == ("/work/shop", 1)


def test_a_wrong_clock_does_not_decide_where_the_work_stopped(claude, recall):
    claude.session(day=40_000).turn("Migrate the ledger to cents")
    claude.session(day=1).turn("Rename the basket module")
    last = claude.session(day=2)
    last.turn("Fix the rounding of refunds")
    last.time = last.time.replace(year=2400)
    last.turn("Test the rounding of refunds")
    recall.run("status", "--wait")
    assert recall.json("resume", "--project-dir", "/work/shop")["session"]["sessionId"] == last.id
    hook = {"hook_event_name": "SessionStart", "cwd": "/work/shop", "source": "startup"}
    with recall.http() as http:
        said = http.post("/v1/hooks", json=hook).text
    assert said.index("refunds") < said.index("basket") < said.index("ledger")


@pytest.mark.parametrize("how", ["merge", "squash", "rebase"])
def test_git_says_what_has_become_of_the_work(claude, engine, home, how):
    shop = Repository(home / "shop")
    shop.git("switch", "-c", "cents")
    session = claude.session(shop.path, branch="cents")
    session.user("Move billing amounts to integer cents")
    shop.agent_writes(session, "billing.py", "cents = True\n")
    session.reply("Done. Next step: commit the change to billing.")
    later = session.time + timedelta(hours=1)

    def now():
        return resumed(engine, id=session.id, project_dir=shop.path)

    found = now()
    assert (found.checkout.uncommitted, found.checkout.merged_by) == (["billing.py"], None)
    assert "- Not committed: billing.py\n" in found.text and "\nNext step: " in found.text

    shop.commit("Use cents", later)
    found = now()
    assert (found.checkout.uncommitted, found.checkout.merged_by) == ([], None)
    assert [commit.subject for commit in found.checkout.commits] == ["Use cents"]
    assert "\nBefore those commits, next step: " in found.text and "\nNext step" not in found.text

    shop.git("switch", "main")
    shop.git("commit", "--allow-empty", "-m", "Use cents", at=later)
    assert now().checkout.merged_by is None
    if how == "squash":
        shop.git("merge", "--squash", "cents")
        shop.commit("Billing (#7)\n\n* Use cents", later)
    else:
        shop.git(
            *(["merge", "--no-edit"] if how == "merge" else ["cherry-pick"]), "cents", at=later
        )
    found = now()
    assert (found.checkout.merged_into, found.checkout.branch) == ("main", "main")
    assert "- Merged into main: " in found.text and "\nBefore the merge, next step: " in found.text


@pytest.mark.parametrize("how", ["merge", "rebase", "fast-forward"])
def test_taking_in_the_trunk_is_no_merge(claude, engine, home, how):
    shop = Repository(home / "shop")
    shop.write("billing.py", "cents = False\n" + "\n" * 9)
    shop.commit("Add billing", START - timedelta(days=9))
    shop.git("switch", "-c", "cents")
    session = claude.session(shop.path, branch="cents")
    session.user("Move billing amounts to integer cents")
    shop.agent_edits(session, "billing.py", "False", "True")
    if how == "fast-forward":
        shop.git("restore", ".")
    else:
        shop.agent_commits(session, "Use cents")
    later = session.time + timedelta(days=1)
    shop.git("switch", "main")
    shop.write("billing.py", "cents = False\n" + "\n" * 9 + "footer = 1\n")
    shop.commit("Mend the footer", later)
    shop.git("switch", "cents")
    shop.git("rebase" if how == "rebase" else "merge", "main", at=later)
    assert resumed(engine, id=session.id, project_dir=shop.path).checkout.merged_by is None

    shop.agent_edits(session, "billing.py", "footer = 1", "footer = 2")
    shop.commit("Round once", later + timedelta(days=1))
    shop.git("switch", "main")
    shop.git("merge", "--ff-only", "cents")
    merged = resumed(engine, id=session.id, project_dir=shop.path).checkout.merged_by
    assert merged.subject == "Round once"


@pytest.mark.parametrize("first", ["main", "typo", "cents"])
@pytest.mark.parametrize("then", ["edit", "commit", "revert"])
def test_earlier_work_on_the_trunk_is_no_merge_of_what_followed(claude, engine, home, first, then):
    shop = Repository(home / "shop")
    shop.git("switch", "-C", first)
    session = claude.session(shop.path, branch=first)
    session.user("Mend the typo in the footer")
    shop.agent_writes(session, "billing.py", "cents = False\n")
    shop.agent_commits(session, "Update billing")
    if first != "main":
        session.run("gh pr create --title Typo", "https://example.com/acme/shop/pull/7")
        shop.git("switch", "main")
        shop.git("merge", "--no-ff", first, "-m", "Typo (#7)", at=session.time)
    session.time += timedelta(minutes=1)
    session.user("Now move billing amounts to integer cents")
    session.run("git checkout -B cents", shop.git("checkout", "-B", "cents"))
    session.branch = "cents"
    shop.agent_edits(session, "billing.py", "False", "True")
    if then == "commit":
        shop.agent_commits(session, "Update billing")
    elif then == "revert":
        shop.git("restore", ".")
    checkout = resumed(engine, id=session.id, project_dir=shop.path).checkout
    assert checkout.merged_into == ("main" if (first, then) == ("cents", "revert") else None)


def test_an_amended_commit_is_delivered_once(claude, engine):
    session = claude.session()
    session.user("Cap the checkout retries")
    session.run("git commit -m 'Cap retries'", "[main 1111aaa] Cap retries")
    session.run("git commit --amend -m 'Cap them at three'", "[main 2222bbb] Cap them at three")
    session.user("Add the missing file to the commit that I made by hand")
    session.run("git commit --amend --no-edit", "[main 3333ccc] Document the cap")
    assert [item.text for item in resumed(engine).snapshot.delivered] == [
        "commit 3333ccc Document the cap",
        "commit 2222bbb Cap them at three",
    ]


def test_a_session_has_the_branch_that_it_ended_on_and_its_projects_files_first(claude, engine):
    session = claude.session(branch="main")
    session.user("Cap the checkout retries, on a new branch")
    session.edit("/home/dev/.claude/plans/calm-otter.md", "a", "b")
    session.edit("/work/shop/retry.py", "a", "b")
    session.run("git switch -c cap", "Switched to a new branch 'cap'")
    found = resumed(engine).session
    assert found.branch == "cap"
    assert found.files_changed == ["retry.py", "/home/dev/.claude/plans/calm-otter.md"]
