"""From a file, a line, a commit or a pull request to its turns."""

import shutil
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.repositories import Repository

from recalld.errors import BadRequest
from recalld.history.scope import Filters, resolve_scope
from recalld.why import answer

needs_git = pytest.mark.skipif(not shutil.which("git"), reason="needs git")
URL = "https://code.example.com/acme/shop/pull/128"
RETRY = "def retry():\n    attempts = 3\n    return None\n\ndef pause():\n    sleep_for_a_while()\n"


@pytest.fixture
def why(engine):
    def ask(target, folder="/work/shop", limit=10, **filters):
        with engine.history() as history:
            scope = resolve_scope(history.db, Filters(project_dir=folder, **filters))
            return answer.why(history, target, scope, folder, limit, 0)

    return ask


@pytest.fixture
def shop(home):
    return Repository(home / "shop")


def turns(reply):
    return [hit.recall_id.split(":")[1] for hit in reply.results]


def editing(session, path, prompt="Tune the retry policy"):
    turn = session.user(prompt)
    session.edit(path, "a", "b")
    return turn


def committing(session, subject, hash, prompt="commit it"):
    turn = session.user(prompt)
    session.run(f"git commit -m '{subject}'", f"[{session.branch} {hash}] {subject}")
    return turn


def test_a_reply_about_an_earlier_edit_is_no_reason(claude, why):
    session = claude.session()
    editing(session, "/work/shop/db.py", "The connection pool runs dry")
    session.reply("I raised the pool size, because five is too few.")
    editing(session, "/work/shop/db.py", "try again")
    session.reply("Still failing.")
    reasons = [hit.reason for hit in why("db.py").results]
    assert reasons == ["", "I raised the pool size, because five is too few."]


def test_a_reason_must_be_tied_to_the_file(claude, why):
    session = claude.session()
    session.user("Simplify the repository")
    session.reply("Five agents are running across the review angles. Waiting for their results.")
    session.edit("/work/shop/auth.py", "a", "b")
    session.edit("/work/shop/oauth.py", "a", "b")
    session.reply("Done. I split oauth.py, because it had two jobs.\n\nThe build is now faster.")
    assert why("auth.py").results[0].reason == ""
    assert why("oauth.py").results[0].reason == "I split oauth.py, because it had two jobs."


def test_a_file_has_its_requests_reasons_and_commits_newest_first(claude, why):
    first = claude.session()
    older = first.user("Checkout retries forever when payments are down")
    first.reply("Let me look around.")
    first.reply("I'm capping it at three, because the gateway bans clients that keep trying.")
    first.edit("/work/shop/src/retry.py", "while True", "for _ in range(3)")
    first.reply("Done.")
    first.run("git add README.md && git commit -m 'Tidy'", "[main 1111aaa] Tidy")
    committed = committing(first, "Cap retries", "4f1c9ab")
    second = claude.session(day=1)
    second.turn("Should the retry delay have jitter?", "Yes, to avoid a stampede after an outage.")
    newer = editing(second, "/work/shop/src/retry.py", "yes, do it")

    reply = why("src/retry.py")
    assert turns(reply) == [newer, older]
    assert [(hit.earlier_request, hit.request, hit.reason) for hit in reply.results] == [
        (
            "Should the retry delay have jitter?",
            "yes, do it",
            "Yes, to avoid a stampede after an outage.",
        ),
        (
            None,
            "Checkout retries forever when payments are down",
            "I'm capping it at three, because the gateway bans clients that keep trying.",
        ),
    ]
    followed = [[(c.hash, c.recall_id) for c in hit.commits] for hit in reply.results]
    assert followed == [[], [("4f1c9ab", f"{first.id}:{committed}")]]
    assert turns(why("src/retry.py", since="2026-03-03")) == [newer]
    cut = why("src/retry.py", limit=1)
    assert (cut.count, cut.total_matched) == (1, 2)


def test_reading_mentioning_or_failing_to_edit_is_not_changing(claude, why):
    session, path = claude.session(), "/work/shop/src/retry.py"
    session.user(f"Look at {path}")
    session.result(session.call("Read", file_path=path), "1→pass")
    session.edit(path, "a", "b", failed=True)
    session.result(session.call("Write", file_path=path), "The user doesn't want to proceed", True)
    session.call("Edit", file_path=path, old_string="a", new_string="never answered")
    for other in ("lib/src/retry.py", "src/retry.pyi", "src/no_retry.py"):
        session.edit(f"/work/shop/{other}", "a", "b")
    changed = editing(session, path)
    assert turns(why("src/retry.py")) == [changed]


@pytest.mark.parametrize(
    ("cwd", "branch", "path"),
    [
        ("/work/shop/src", "main", "/work/shop/src/retry.py"),
        ("/work/shop/src", "main", "retry.py"),
        ("/work/shop", "main", "/work/shop/docs/../src/retry.py"),
        ("/work/shop", "main", "/work/shop/.claude/worktrees/agent-1/src/retry.py"),
        ("/work/shop", "main", "/work/shop-hotfix/src/retry.py"),
        ("/work/shop/.worktrees/cap", "other", "/work/shop/.worktrees/cap/src/retry.py"),
        ("/work/shop/.worktrees/cap/src", "fix/cap", "/work/shop/.worktrees/cap/src/retry.py"),
        ("/work/shop/.worktrees/fix/cap", "other", "/work/shop/.worktrees/fix/cap/src/retry.py"),
        ("/work/shop/.worktrees/fix/cap", "fix/cap", "/work/shop/src/retry.py"),
        ("/work/blog", "main", "/work/shop/src/retry.py"),
    ],
)
def test_a_file_is_found_wherever_it_was_edited_from(claude, why, cwd, branch, path):
    claude.session().turn("hello")
    editing(claude.session(), "/work/docs/src/retry.py")
    turn = editing(claude.session(cwd, branch=branch), path)
    for target, folder in [
        ("src/retry.py", "/work/shop"),
        ("./retry.py", "/work/shop/src"),
        ("src/retry.py", "/work/shop/docs"),
        ("/work/shop/src/retry.py", "/work/shop"),
        ("src/", "/work/shop"),
    ]:
        reply = why(target, folder)
        assert (turns(reply), reply.results[0].files) == ([turn], ["src/retry.py"])


def test_windows_spellings_are_one_file(claude, why):
    session = claude.session("D:\\Shop")
    spellings = ["D:\\Shop\\src\\Retry.py", "d:/shop/src/retry.py", "/d/Shop/src/Retry.py"]
    expected = [editing(session, path) for path in spellings][::-1]
    for target in ["src/Retry.py", "src\\retry.py", "D:\\Shop\\src\\Retry.py"]:
        assert turns(why(target, "D:\\Shop")) == expected
    on_linux = editing(claude.session(day=1), "/work/shop/src/retry.py")
    assert turns(why("src/retry.py")) == [on_linux]
    assert turns(why("src/retry.py", sessions="all")) == [on_linux, *expected]


@pytest.mark.parametrize(
    ("prompt", "earlier"),
    [
        ("yes", "The retry policy hammers the gateway"),
        ("sorry, I mistyped, continue", "The retry policy hammers the gateway"),
        ("Make the retry count a setting", None),
    ],
)
def test_a_remark_gets_the_request_that_is_about_the_change(claude, why, prompt, earlier):
    session = claude.session()
    session.turn("The retry policy hammers the gateway")
    session.turn("Can we switch the editor theme first?")
    editing(session, "/work/shop/retry_policy.py", prompt)
    [hit] = why("retry_policy.py").results
    assert (hit.earlier_request, hit.request) == (earlier, prompt)


def test_a_bare_name_will_do_if_one_file_has_it(claude, why):
    session = claude.session()
    turn = editing(session, "/work/shop/src/retry.py")
    assert (turns(why("retry.py")), why("retry.py").target) == ([turn], "src/retry.py")
    editing(session, "/work/shop/lib/retry.py")
    assert turns(why("retry.py")) == []
    assert "lib/retry.py, src/retry.py" in why("retry.py").notes[0]


def test_a_fork_adds_no_turn_and_a_subagent_has_the_users_request(claude, why):
    session = claude.session()
    session.user("Make checkout survive gateway outages")
    task = editing(session.subagent("a1"), "/work/shop/retry.py", "Cap the retry loop")
    own = editing(session, "/work/shop/retry.py")
    session.fork(marked=True).turn("something else")
    reply = why("retry.py")
    assert sorted(turns(reply)) == sorted([task, own])
    assert {hit.session_id for hit in reply.results} == {session.id}
    [delegated] = [hit for hit in reply.results if hit.subagent]
    assert delegated.earlier_request == "Make checkout survive gateway outages"


@needs_git
def test_worktrees_and_clones_on_disk_share_their_files(home, claude, engine, why, shop):
    clone, tree = Repository(home / "copy"), shop.worktree(home / "trees/cap", "fix/cap")
    shop.git("remote", "add", "origin", "git@code.example.com:acme/shop.git")
    clone.git("remote", "add", "origin", "https://code.example.com/acme/shop")
    nested, expected = Repository(shop.folder / "vendor"), []
    editing(claude.session(shop.path), nested.write("src/retry.py", ""))
    for day, checkout in enumerate([shop, clone, tree]):
        file = checkout.write("src/retry.py", RETRY)
        session = claude.session(
            f"{checkout.path}/src", day, branch=checkout.git("branch", "--show-current")
        )
        expected.insert(0, editing(session, file))
    assert turns(why("src/retry.py", tree.path)) == expected
    shutil.rmtree(tree.folder)
    shutil.rmtree(clone.folder)
    assert turns(why("src/retry.py", shop.path)) == expected


@needs_git
def test_a_line_goes_to_the_turn_that_wrote_it(claude, why, shop):
    session = claude.session(shop.path)
    created = session.user("Write the retry helper")
    shop.agent_writes(session, "retry.py", RETRY)
    first_commit = shop.agent_commits(session, "Add retry")
    raised = session.user("Allow more attempts")
    shop.agent_edits(
        session, "retry.py", "def retry():\n    attempts = 3", "def retry():\n    attempts = 5"
    )
    second_commit = shop.agent_commits(session, "Allow five")
    repeated = session.user("Return from the pause")
    shop.agent_edits(session, "retry.py", "while()\n", "while()\n    return None\n")
    session.user("Write the whole file again")
    shop.agent_writes(session, "retry.py", (shop.folder / "retry.py").read_text())

    expected = {1: created, 2: raised, 3: created, 6: created, 7: repeated}
    assert {n: turns(why(f"retry.py:{n}", shop.path)) for n in expected} == {
        n: [turn] for n, turn in expected.items()
    }
    blamed = [why(f"retry.py:{n}", shop.path).results[0].commits[0].hash for n in (1, 2)]
    assert blamed == [first_commit[:7], second_commit[:7]]

    shop.commit("Finish", session.time)
    shop.git("mv", "retry.py", "backoff.py")
    shop.commit("Rename", session.time)
    assert turns(why("backoff.py:2", shop.path)) == [raised]


@needs_git
def test_a_line_written_by_hand_is_not_given_to_a_later_copy_of_it(claude, why, shop):
    session = claude.session(shop.path)
    shop.write("retry.py", RETRY)
    shop.commit("By hand", session.time - timedelta(days=1))
    session.user("Write the whole file again")
    shop.agent_writes(session, "retry.py", RETRY + "extra = 1\n")
    reply = why("retry.py:2", shop.path)
    assert (turns(reply), reply.confident) == ([], False)
    assert f'git blames {shop.head[:7]} "By hand"' in reply.notes[0]
    for line, fault in [(4, "is blank"), (99, "ends at line 7"), (0, "numbered from 1")]:
        with pytest.raises(BadRequest, match=fault):
            why(f"retry.py:{line}", shop.path)


@needs_git
def test_a_shallow_clone_blames_nothing_on_its_oldest_commit(claude, why, shop):
    session = claude.session(shop.path)
    shop.write("by_hand.py", "attempts = 3\n")
    written = session.user("Write the retry helper")
    shop.agent_writes(session, "retry.py", RETRY)
    shop.commit("Add both", session.time + timedelta(seconds=5))
    shop.write("README.md", "A shop")
    shop.commit("Unrelated", session.time + timedelta(seconds=60))
    (shop.folder / ".git/shallow").write_text(f"{shop.head}\n")

    reply = why("by_hand.py:1", shop.path)
    assert turns(reply) == [] and "Unrelated" not in str(reply.notes)
    assert "git fetch --unshallow" in reply.notes[-1]
    for target in ("retry.py:2", "retry.py"):
        reply = why(target, shop.path)
        assert (turns(reply), reply.results[0].commits) == ([written], [])
    assert turns(why(shop.head, shop.path)) == []


def test_a_commit_has_its_maker_then_the_discussion_since_the_one_before(claude, why):
    session = claude.session()
    editing(session, "/work/shop/old.py")
    committing(session, "Older work", "1111aaa")
    asked = session.turn("Why does checkout hang during outages?")
    edited = editing(session, "/work/shop/retry.py")
    made = committing(session, "Cap retries", "4f1c9ab")
    editing(session, "/work/shop/later.py")
    onlooker = claude.session(day=1)
    onlooker.user("What changed lately in retries?")
    onlooker.run("git log --oneline", "4f1c9ab Cap retries\n9e9e9e9 By hand")

    for target in [
        "4f1c9ab",
        "4F1C",
        "4f1c9ab" + "0" * 33,
        "https://example.com/a/b/commit/4f1c9ab",
    ]:
        assert turns(why(target)) == [made, edited, asked]
    assert [hit.role for hit in why("4f1c9ab").results] == ["committed", "led", "led"]
    assert (turns(why("9e9e9e9")), why("9e9e9e9").confident) == ([], False)


def test_a_session_that_only_commits_leads_back_to_the_work(claude, why):
    edited = editing(claude.session(), "/work/shop/retry.py")
    made = committing(claude.session(day=0.1), "Cap retries", "4f1c9ab")
    assert turns(why("4f1c9ab")) == [made, edited]


def test_a_commit_out_of_scope_or_ambiguous_is_said_to_be(claude, why):
    committing(claude.session("/work/blog"), "Post", "7777bbb")
    session = claude.session()
    committing(session, "One", "4f1c9ab")
    committing(session, "Two", "4f1c0cd")
    assert why("7777bbb").notes == [
        "7777bbb was made by a session in another project; try --sessions all."
    ]
    with pytest.raises(BadRequest, match="starts 4f1c9ab and 4f1c0cd"):
        why("4f1c")


@needs_git
def test_after_a_rebase_or_a_squash_the_subject_is_used(claude, why, shop):
    shop.git("checkout", "-b", "cap")
    session, made = claude.session(shop.path, branch="cap"), []
    for name, subject in [("a.py", "Cap retries"), ("b.py", "Add jitter")]:
        made.append(session.user(f"{subject} in checkout"))
        shop.agent_writes(session, name, "pass\n")
        original = shop.agent_commits(session, subject)
    assert why(original, shop.path).notes == []
    later = session.time + timedelta(days=1)

    shop.git("rebase", "--force-rebase", "main", at=later)
    rebased = why("HEAD", shop.path)
    assert turns(rebased) == made[1:]
    assert f"Matched by subject to {original[:7]}" in rebased.notes[0]

    shop.git("reset", "--soft", "main")
    shop.commit("Tame retries (#9)\n\n* Cap retries\n\n* Add jitter", later)
    assert turns(why(shop.head, shop.path)) == made


@needs_git
def test_a_file_keeps_its_history_through_a_rename_but_not_its_old_names_future(claude, why, shop):
    session = claude.session(shop.path)
    wrote = session.user("Cap the checkout retries")
    shop.agent_writes(session, "retry.py", RETRY)
    shop.agent_commits(session, "Cap retries")
    shop.git("mv", "retry.py", "payments.py")
    shop.commit("Rename", session.time + timedelta(days=1))
    later = claude.session(shop.path, day=2)
    later.user("Retry uploads")
    shop.agent_writes(later, "retry.py", "pass\n")
    reply = why("payments.py", shop.path)
    assert turns(reply) == [wrote]
    assert reply.notes == ["Before a rename it was retry.py."]
    assert [commit.subject for commit in reply.results[0].commits] == ["Cap retries"]


@needs_git
def test_a_branch_stands_for_its_last_commit(claude, why, shop):
    shop.git("checkout", "-b", "fix/retries")
    session = claude.session(shop.path, branch="fix/retries")
    made = session.user("Cap the checkout retries")
    shop.agent_writes(session, "retry.py", RETRY)
    shop.agent_commits(session, "Cap retries")
    reply = why("fix/retries", shop.path)
    assert (reply.kind, turns(reply)) == ("commit", [made])


@pytest.mark.parametrize(
    ("command", "is_named"),
    [
        ("sed -i 's/9/3/' src/retry.py", True),
        ("cd src && perl -pi -e 's/9/3/' retry.py", True),
        ("cat > /work/shop/src/retry.py <<'EOF'\npass\nEOF", True),
        ("echo pass >>src/retry.py", True),
        ("git mv src/old.py src/retry.py", True),
        ("sed -n 1,9p src/retry.py > /tmp/top", False),
        ("cp src/retry.py /tmp/retry.py", False),
        ("sed -i 's/9/3/' lib/retry.py", False),
        ("echo 'sed -i x src/retry.py'", False),
        ("cat > notes.md <<'EOF'\nrm src/retry.py\nEOF", False),
    ],
)
def test_a_shell_command_aimed_at_a_file_is_noted_and_not_counted(claude, why, command, is_named):
    session = claude.session()
    turn = session.user("Cap the checkout retries")
    session.run(command)
    reply = why("src/retry.py")
    assert reply.results == []
    note = f"Shell commands may have changed it in {session.id[:8]}:{turn[:8]}."
    assert reply.notes == [note] * is_named
    assert why("src/retry.py", "/elsewhere", sessions="all").notes == reply.notes


def test_without_the_repository_a_printed_log_gives_the_subject(claude, why):
    made = committing(claude.session(), "Cap retries", "4f1c9ab")
    later = claude.session(day=3)
    later.user("rebase it")
    later.run("git log --oneline", "c0ffee1 (HEAD -> main) Cap retries")
    assert turns(why("c0ffee1")) == [made]
    assert "by subject" in why("c0ffee1").notes[0]


@needs_git
def test_a_commit_made_by_hand_leads_to_the_edits_in_it(claude, why, shop):
    session = claude.session(shop.path)
    session.user("Write the retry helper")
    shop.agent_writes(session, "retry.py", RETRY)
    shop.commit("First", session.time + timedelta(minutes=1))
    session = claude.session(shop.path, day=1)
    edited = session.user("Allow more attempts")
    shop.agent_edits(session, "retry.py", "= 3", "= 5")
    shop.commit("Second", session.time + timedelta(minutes=1))

    reply = why(shop.head, shop.path)
    assert (turns(reply), reply.confident) == ([edited], False)
    followed = [hit.commits[0] for hit in why("retry.py", shop.path).results]
    assert [(c.subject, c.recall_id) for c in followed] == [("Second", None), ("First", None)]


def test_a_pull_request_has_its_opener_then_the_work_on_its_branch(claude, why):
    first = claude.session()
    edited = editing(first, "/work/shop/retry.py")
    made = first.user("commit it")
    first.run("git checkout -q -b cap && git commit -qm 'Cap retries'")
    committing(claude.session(day=0.5, branch="other"), "Unrelated", "1111aaa")
    second = claude.session(day=2, branch="cap")
    opened = second.user("open it")
    second.run("gh pr create --title 'Cap retries'", URL)
    for target in ["128", "#128", "PR 128", "acme/shop#128", URL, f"{URL}/files#top"]:
        assert turns(why(target)) == [opened, made, edited]
    assert turns(why("12")) == turns(why(URL.replace("acme", "other"))) == []


def test_a_pull_request_opened_elsewhere_has_the_sessions_linked_to_it(claude, why):
    session = claude.session()
    turn = session.turn("Answer the review")
    session.note("pr-link", prUrl=URL)
    reply = why("128")
    assert (turns(reply), reply.results[0].role, reply.confident) == ([turn], "linked", False)


@needs_git
@pytest.mark.parametrize(
    "name", ["--output=taken", "-L1,1", ":(glob)*", "a b;$(touch taken)'%_.py"]
)
def test_an_awkward_name_is_only_a_name(claude, why, shop, name):
    session = claude.session(shop.path)
    turn = session.user("Write the retry helper")
    shop.agent_writes(session, name, RETRY)
    shop.commit("By hand", session.time)
    for target in (name, f"{name}:2"):
        reply = why(target, shop.path)
        assert (turns(reply), reply.results[0].commits[0].subject) == ([turn], "By hand")
    assert shop.git("status", "--porcelain") == ""


@needs_git
def test_any_target_is_answered_or_refused_with_a_reason(claude, why, shop):
    session = claude.session(shop.path)
    session.user("Write the retry helper")
    shop.agent_writes(session, "a", RETRY)
    shop.agent_commits(session, "Add retry")
    pieces = [*"a1/\\.:#-~^% \0\né", "..", "HEAD", "C:", "https://", "/pull/", "beef", "9" * 300]

    @given(st.lists(st.sampled_from(pieces), max_size=5), st.sampled_from([shop.path, None]))
    def check(target, folder):
        try:
            assert why("".join(target), folder).count <= 1
        except BadRequest as refusal:
            assert str(refusal)

    check()


def test_the_command_and_the_route_agree(recall):
    session = recall.claude.session()
    turn = editing(session, "/work/shop/retry.py")
    committing(session, "Cap retries", "4f1c9ab")
    here = ("--project-dir", "/work/shop")
    reply = recall.json("why", "retry.py", *here)
    with recall.http() as http:
        asked = {"target": "retry.py", "project_dir": "/work/shop"}
        assert http.get("/v1/why", params=asked).json() == reply
        assert http.get("/v1/why", params={"target": " "}).status_code == 422
    searched = recall.json("query", "retry policy", *here)
    assert set(searched) <= set(reply) and set(searched["results"][0]) <= set(reply["results"][0])
    assert recall.run("why", "retry.py", *here).stdout.splitlines()[:3] == [
        f"2026-03-02 09:00  {session.id[:8]}:{turn[:8]}  main",
        "  asked      Tune the retry policy",
        "  commit     4f1c9ab Cap retries",
    ]
    assert "No turn changed nope.py in 1 session" in recall.run("why", "nope.py", *here).stdout


@needs_git
def test_a_range_has_each_turn_with_the_lines_that_it_wrote(claude, why, shop):
    session = claude.session(shop.path)
    first = session.user("Add retries")
    shop.agent_writes(session, "retry.py", RETRY)
    second = session.user("Try five times")
    shop.agent_edits(session, "retry.py", "attempts = 3", "attempts = 5")
    shop.agent_commits(session, "Retry")
    shop.write("retry.py", RETRY.replace("= 3", "= 5") + "by_hand = True\n")

    for target in ("retry.py:1-99", "retry.py#L1-L99"):
        reply = why(target, shop.path)
        assert (turns(reply), reply.confident) == ([second, first], True)
        assert [hit.lines for hit in reply.results] == [[2], [1, 3, 5, 6]]
        assert reply.notes == ["No recorded edit wrote line 7, and no commit holds it."]
    assert [hit.lines for hit in why("retry.py:2:9", shop.path).results] == [[2]]
    for target in ("retry.py:5-2", "retry.py:1-999999999"):
        with pytest.raises(BadRequest):
            why(target, shop.path)


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("a.py", "class Cart:\n    def {0}(\n        self,\n    ) -> int:\n        return {1}\n\n"),
        ("a.go", "func (c *Cart) {0}() int {{\n\treturn {1}\n}}\n\n"),
        ("a.ts", "export const {0} = async (cart: Cart) => {{\n  return {1}\n}}\n"),
        ("a.java", "  public static int {0}(Cart cart) {{\n    return {1};\n  }}\n"),
        ("a.ex", "  defp {0}(%Cart{{}}) do\n    {1}\n  end\n"),
    ],
)
def test_a_function_has_the_turns_that_changed_its_body(claude, why, name, source):
    session, path = claude.session(), f"/work/shop/{name}"
    text = source.format("total", 111) + source.format("total_tax", "total(222)")
    wrote = session.user("Add totals")
    session.result(session.call("Write", file_path=path, content=text), "OK")
    changed = session.user("Round the total")
    session.edit(path, "111", "333")
    session.user("Change its caller")
    session.edit(path, "total(222)", "total(444)")

    for target in ("total", "total()", f"{name}:total", "Cart.total"):
        reply = why(target)
        assert (reply.kind, turns(reply)) == ("function", [changed, wrote])
    assert turns(why("Till.total")) == turns(why("subtotal")) == []


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("a.py", "class {0}({2}):\n# note\n    def total(self, a: {2}):\n        return {1}\n\n"),
        ("a.go", "func (c *{0}) total(a {2}) int {{\n\treturn {1}\n}}\n\n"),
        ("a.ts", "export class {0} extends {2} {{\n  total() {{\n    return {1}\n  }}\n}}\n"),
        ("a.js", "const {0} = {{\n  total() {{\n    return {1}\n  }}\n}}\n"),
        ("a.rs", "impl<T> Sum<{2}> for {0}<T> {{\n  fn total() {{\n    {1}\n  }}\n}}\n"),
        ("a.h", "class {0}\n{{\npublic:\n  int total() {{\n    return {1};\n  }}\n}};\n"),
        ("a.cpp", "int {0}::total({2} a) {{\n  return {1};\n}}\n"),
        ("a.ex", "defmodule Shop.{0} do\n  def total(%{2}{{}}) do\n    {1}\n  end\nend\n"),
    ],
)
def test_a_method_is_told_from_its_namesake_in_another_class(claude, why, name, source):
    session, path = claude.session(), f"/work/shop/{name}"
    text = source.format("Cart", 111, "Order") + source.format("Order", 222, "Cart")
    wrote = session.user("Add totals")
    session.result(session.call("Write", file_path=path, content=text), "OK")
    of_order = session.user("Tax the orders")
    session.edit(path, "222", "444")
    of_cart = session.user("Round the carts")
    session.edit(path, "111", "333")
    for target, changed in [("Cart.total", [of_cart]), ("Order.total", [of_order])]:
        assert (turns(why(target)), why(target).confident) == ([*changed, wrote], True)
    assert turns(why("total")) == [of_cart, of_order, wrote]


def test_a_function_outside_the_class_is_the_modules(claude, why):
    session = claude.session()
    text = "class Cart:\n    def total(self):\n        pass\ndef total(a: Cart):\n    return 1\n"
    changed = session.user("Double it")
    session.edit("/work/shop/sums.py", "def total(a: Cart)", "def total(b: Cart)", found=text)
    assert turns(why("sums.total")) == [changed]
    reply = why("Cart.total")
    assert (turns(reply), reply.notes) == ([], ["No recorded edit changed Cart.total in sums.py."])


@pytest.mark.parametrize("header", ["", "class Order:\n    "])
def test_a_method_whose_class_was_never_shown_is_only_a_guess(claude, why, header):
    session = claude.session()
    changed = session.user("Tax it")
    session.edit("/work/shop/a.py", f"{header}def total(self):", f"{header}def total(self, tax):")
    assert (turns(why("Order.total")), why("Order.total").confident) == ([changed], bool(header))
    reply = why("Cart.total")
    assert (turns(reply), reply.confident) == ([] if header else [changed], False)


@pytest.mark.parametrize("name", ["total", "grand_total"])
def test_a_functions_reason_is_the_line_that_names_it(claude, why, name):
    session, path = claude.session(), "/work/shop/cart.py"
    session.user("Address the review")
    text = f"def {name}():\n    return 1\n\ndef sales_tax():\n    return 2\n"
    session.result(session.call("Write", file_path=path, content=text), "OK")
    of_tax = "`sales_tax` is kept out of the total, because some states have none."
    of_total = f"`{name}` now rounds once, at the very end."
    session.reply(f"- {of_tax}\n- {of_total}")
    assert [why(asked).results[0].reason for asked in (name, "sales_tax")] == [of_total, of_tax]


def test_a_reason_leaves_out_what_the_agent_will_look_at_next(claude, why):
    session = claude.session()
    session.user("The pool runs dry")
    session.reply("Five is too few for the export. Let me check if `settings` has a size.")
    session.edit("/work/shop/db.py", "5", "50")
    assert why("db.py").results[0].reason == "Five is too few for the export."


def test_an_amended_commit_is_listed_once_and_still_found_by_its_first_hash(claude, why):
    session = claude.session(branch="cap")
    editing(session, "/work/shop/retry.py")
    session.run("git commit -m 'Cap retries'", "[cap 1111aaa] Cap retries")
    session.edit("/work/shop/retry.py", "b", "c")
    session.run("git commit --amend --no-edit", "[cap 2222bbb] Cap retries")
    session.run("gh pr create --title 'Survive outages'", URL)
    for target, hash in [("retry.py", "2222bbb"), ("128", "2222bbb"), ("1111aaa", "1111aaa")]:
        assert [commit.hash for commit in why(target).results[0].commits] == [hash]


@needs_git
def test_a_merge_and_its_pull_request_lead_to_the_commits_in_them(claude, why, shop):
    shop.git("remote", "add", "origin", "git@code.example.com:acme/shop.git")
    shop.git("switch", "-c", "retries")
    session, made = claude.session(shop.path, branch="retries"), []
    for name in ("a", "b"):
        made.append(session.user(f"Write the module {name}"))
        shop.agent_writes(session, f"{name}.py", "x = 1\n")
        shop.agent_commits(session, f"Add {name}")
    shop.git("switch", "main")
    subject = "Merge pull request #128 from acme/retries"
    shop.git("merge", "--no-ff", "retries", "-m", subject, at=session.time)

    for target in (shop.head, "128", URL):
        reply = why(target, shop.path)
        assert (sorted(turns(reply)), reply.confident) == (sorted(made), True)
    assert turns(why("12", shop.path)) == turns(why(URL.replace("acme", "x"), shop.path)) == []


def test_without_the_repository_a_log_or_a_mention_leads_to_a_pull_request(claude, why):
    made = committing(claude.session(branch="retries"), "Cap retries", "4f1c9ab")
    later = claude.session(day=1)
    later.user("What is new?")
    later.run("git log --oneline", "77aa001 Merge pull request #128 from acme/retries")
    reviewed = later.user("Answer the review")
    later.run("gh pr view 130 --comments; head -n 131 a.py", "Looks fine.")
    assert (turns(why("128")), why("128").confident) == ([made], True)
    assert (turns(why("130")), why("130").confident) == ([reviewed], False)
    assert turns(why("131")) == []
