"""A period's work, by project and branch."""

import re
from datetime import UTC, datetime, timedelta

import pytest
from support.transcripts import START

from recallctl.views.digest import SCREEN_LINES, digest_lines
from recalld.digest import summary
from recalld.errors import BadRequest
from recalld.history.scope import Filters

WEEK = {"since": "2026-03-02", "until": "2026-03-09", "tz": "UTC"}


@pytest.fixture
def digest(engine):
    def ask(**filters):
        with engine.history() as history:
            return summary.digest(history, Filters(**{**WEEK, **filters}), 0)

    return ask


def branches(reply):
    return {branch.branch: branch for project in reply.projects for branch in project.branches}


def texts(items):
    return [item.text for item in items]


def commit(session, subject, hash, branch=None, options=""):
    output = f"[{branch or session.branch} {hash}] {subject}"
    session.run(f"git commit {options} -m '{subject}'", output)


def todos(session, **statuses):
    items = [{"content": text, "status": status} for text, status in statuses.items()]
    session.result(session.call("TodoWrite", todos=items), "OK")


def test_a_branch_tells_what_was_asked_decided_committed_opened_and_left(claude, digest):
    first = claude.session()
    asked = first.turn("ok, can you cap the checkout retries?", "In the client or the runner?")
    first.turn("Let's use the job runner for backoff")
    first.edit("/work/shop/retry.py", "a", "b")
    first.user("commit it")
    first.run("git checkout -q -b fix/retries")
    commit(first, "Bound the payment loop", "1111aaa", "fix/retries")
    commit(first, "Bound the payment loop", "4f1c9ab", "fix/retries", "--amend")
    second = claude.session(day=1, branch="fix/retries")
    second.user("open it")
    second.run("gh pr create -t 'Survive outages'", "https://code.example.com/acme/shop/pull/128")
    last = second.user("go on")
    todos(second, Cap="completed", Document="pending")
    second.edit("/work/shop/docs/retries.md", "a", "b")
    first.fork(marked=True)
    claude.session(day=-1).turn("Add a wishlist page before the week")
    claude.session(day=7).turn("Add a wishlist page after the week")

    reply = digest()
    assert list(branches(reply)) == ["fix/retries"]
    assert branches(reply)["fix/retries"].asked[0].recall_id == f"{first.id}:{asked}"
    lines = shown(reply)
    decided = branches(reply)["fix/retries"].decided[0].recall_id.split(":")[1]
    assert lines[:-2] == [
        "2026-03-02 to 2026-03-08: 2 sessions, 1 commit, 1 pull request",
        "",
        "shop",
        "fix/retries (2 sessions, 1 commit, 1 pull request)",
        f"asked Cap the checkout retries [{first.id[:8]}]",
        f"decided Use the job runner for backoff [{first.id[:8]}:{decided[:8]}]",
        "committed Bound the payment loop [4f1c9ab]",
        f"opened #128 Survive outages [{second.id[:8]}]",
        f"unfinished Document [{second.id[:8]}:{last[:8]}]",
    ]


def test_musing_is_no_decision_but_a_chosen_option_is(claude, digest):
    session = claude.session()
    session.turn("Maybe let's use Redis for the session cache?")
    session.turn("let's go with that one, looks cleaner overall")
    answers = '"Where should the cache live?"="In SQLite (Recommended)"'
    session.result(session.call("AskUserQuestion"), f"User has answered your questions: {answers}")
    assert texts(branches(digest())["main"].decided) == ["Where should the cache live? → In SQLite"]


def shown(reply):
    return [" ".join(line.split()) for line in digest_lines(reply)]


@pytest.mark.parametrize("day", [2, 20])
def test_an_abandoned_decision_is_marked_and_followed_by_what_replaced_it(claude, digest, day):
    old, new = claude.session(), claude.session(day=day)
    chose = old.turn("Where do uploads go?", "We decided to store uploads on local disk.")
    claude.session(day=1).turn("Which queue?", "We chose Celery for the task queue.")
    undid = new.turn("Put uploads in S3", "Uploads are now stored in S3 instead of local disk.")
    lines = shown(digest())
    at = lines.index(
        f"abandoned We decided to store uploads on local disk [{old.id[:8]}:{chose[:8]}]"
    )
    assert lines[at + 1] == (
        f"instead Uploads are now stored in S3 instead of local disk [{new.id[:8]}:{undid[:8]}]"
    )
    assert lines[at - 1].startswith("decided We chose Celery for the task queue")


def test_a_retold_decision_is_not_made_again(claude, digest):
    old = "We decided to move retries to the job runner."
    claude.session(day=-30).turn("Where should retries live?", old)
    searching = claude.session()
    searching.user("Look up the history of retries")
    searching.run("recallctl query retries", old)
    searching.reply(old)
    claude.session(day=1).turn("What did we decide about retries?", old)
    assert branches(digest())["main"].decided == []
    assert texts(branches(digest(since="2026-01-01"))["main"].decided) == [old[:-1]]


def test_a_session_that_only_talked_has_its_request_and_id(claude, digest):
    session = claude.session()
    session.turn("why is lint failing on https://ci.example.com/7", "A stale cache.")
    assert shown(digest())[3:5] == [
        "main (1 session)",
        f"asked Why is lint failing on https://ci.example.com/7 [{session.id[:8]}]",
    ]


def test_a_request_ends_with_a_sentence_and_commits_left_out_are_counted(claude, digest):
    session = claude.session(branch="cap")
    first = "Cap the checkout retries " + "and the refund retries " * 5 + "at three"
    session.user(f"{first}. The gateway " + "really " * 40 + "bans us.")
    for number in range(70):
        commit(session, f"Bound loop{number}", f"{number:04}abc")
    lines = shown(digest())
    assert f"asked {first} [{session.id[:8]}]" in " ".join(lines)
    listed = [line for line in lines if "Bound loop" in line]
    assert listed[-1].endswith(f"(+{70 - len(listed)} more)")


def test_a_subject_committed_twice_is_listed_once_and_counted_twice(claude, digest):
    session = claude.session()
    session.user("commit it")
    for hash in ("1111aaa", "2222bbb"):
        commit(session, "Cap retries", hash)
    assert shown(digest())[3:-2] == [
        "main (1 session, 2 commits)",
        "committed Cap retries [2222bbb] (+1 more)",
    ]


@pytest.mark.parametrize(
    ("prompt", "asked"),
    [
        ("Can you cap the checkout retries? Thanks", ["Cap the checkout retries"]),
        ("The gateway bans us. Limit the checkout retries.", ["Limit the checkout retries"]),
        (
            "Checkout retries forever when payments fail",
            ["Checkout retries forever when payments fail"],
        ),
        (
            "決済のリトライを三回までに制限してください。",
            ["決済のリトライを三回までに制限してください"],
        ),
        ("障害がありました。決済のリトライを制限して", ["決済のリトライを制限して"]),
        ("Fix this in the checkout module too", []),
        ("fix the failing tests and lint errors", []),
        ("rebase onto origin/main and push the payments branch", []),
        ("Add tracing to the checkout to find out why", []),
        ("/review the checkout retries", []),
        ("Look at /home/me/notes/retries.md and start", []),
        ("Change the checkout output to:\n```\nok\n```", []),
        ("what does the checkout command print?", []),
        ("これも同じように直してください", []),
        ("コミットしてプッシュしてください", []),
    ],
)
def test_a_request_is_told_only_if_it_stands_alone(claude, digest, prompt, asked):
    session = claude.session()
    session.user(prompt)
    session.edit("/work/shop/retry.py", "a", "b")
    reply = digest()
    assert texts(branches(reply)["main"].asked) == asked
    if not asked:
        assert shown(reply)[3:-2] == [f"main (1 session, 1 file changed) [{session.id[:8]}]"]


def test_an_opening_remark_is_kept_beside_commits_that_bear_it_out(claude, digest):
    for branch, remark in [
        ("retries", "Checkout retries never stop"),
        ("cap", "Lunch ran late today"),
    ]:
        session = claude.session(branch=branch)
        session.user(remark)
        commit(session, "Bound the payment loop", "4f1c9ab")
    asked = {name: texts(branch.asked) for name, branch in branches(digest()).items()}
    assert asked == {"retries": ["Checkout retries never stop"], "cap": []}


def test_japanese_is_told_beside_english_commits_and_wrapped_by_its_width(claude, digest):
    session = claude.session(branch="cap")
    prompt = "決済と返金と配送の" * 8 + "リトライを制限して"
    session.user(prompt)
    commit(session, "Bound the payment loop", "4f1c9ab")
    lines = list(digest_lines(digest()))
    assert prompt in "".join("".join(lines).split())
    assert max(len(line.encode("shift_jis")) for line in lines) <= 120  # a byte for each column


@pytest.mark.parametrize(
    ("reply", "changed"),
    [
        (
            "Done. I've increased the gateway timeout to 45m.",
            ["Increased the gateway timeout to 45m"],
        ),
        ("決済のタイムアウトを延長しました。", ["決済のタイムアウトを延長しました"]),
        ("Done. The checkout page now shows:\n```\nok\n```", []),
        ("Fixed the lint errors. All tests now pass.", []),
    ],
)
def test_the_agents_report_tells_work_that_has_no_request_or_commit(claude, digest, reply, changed):
    session = claude.session()
    session.user("can you fix this?")
    session.edit("/work/shop/retry.py", "a", "b")
    session.reply(reply)
    assert texts(branches(digest())["main"].changed) == changed
    commit(session, "Wait longer", "4f1c9ab")
    assert branches(digest())["main"].changed == []


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("How should I bring the payments branch up to date?", "Rebase"),
        ("Which payment module do you want me to review?", "Checkout"),
        ("Who should get the payment scripts?", "Just me"),
        ("When should the payment import happen?", "Start now"),
        ("Where should the refund button live?", "Both"),
    ],
)
def test_procedure_and_unseen_options_are_no_decisions(claude, digest, question, answer):
    session = claude.session()
    session.user("go on")
    answers = f'User has answered your questions: "{question}"="{answer}"'
    session.result(session.call("AskUserQuestion"), answers)
    assert branches(digest())["main"].decided == []


def test_edits_are_not_called_uncommitted_when_the_transcript_stops_in_a_commit(claude, digest):
    session = claude.session(branch="cap")
    session.user("Cap the checkout retries")
    commit(session, "Cap retries", "4f1c9ab")
    session.edit("/work/shop/jitter.py", "a", "b")
    session.call("Bash", command="git commit -am 'Add jitter'")
    assert branches(digest())["cap"].unfinished == []


def test_a_task_to_deliver_is_done_by_delivering(claude, digest):
    session = claude.session(branch="cap")
    session.user("Cap the checkout retries")
    todos(session, **{"Measure the speedup and open a PR": "in_progress", "Add jitter": "pending"})
    session.run("gh pr create -t 'Cap retries'", "https://code.example.com/acme/shop/pull/128")
    assert texts(branches(digest())["cap"].unfinished) == ["Add jitter"]


def test_a_failure_is_unfinished_until_a_commit_follows_it(claude, digest):
    session = claude.session(branch="cap")
    session.user("Cap the checkout retries")
    failure = "Exit code 1\nFAILED tests/test_retry.py::test_cap - AssertionError"
    session.run("pytest", failure, failed=True)
    assert texts(branches(digest())["cap"].unfinished) == ["Still failing: `pytest`"]
    commit(session, "Cap retries", "4f1c9ab")
    assert branches(digest())["cap"].unfinished == []


def test_what_is_left_belongs_to_the_branch_on_which_the_session_stopped(claude, digest):
    session = claude.session(branch="one")
    session.user("Fix each audit finding on its own branch")
    commit(session, "Fix one", "1111aaa")
    session.run("git switch -c two")
    session.edit("/work/shop/two.py", "a", "b")
    left = {name: texts(branch.unfinished) for name, branch in branches(digest()).items()}
    assert left == {"one": [], "two": ["Edits since the last commit: two.py"]}


@pytest.mark.parametrize(("edits_again", "told_under"), [(False, "two"), (True, "one")])
def test_work_goes_with_the_new_branch_that_only_commits_it(
    claude, digest, edits_again, told_under
):
    session = claude.session(branch="one")
    session.user("Add a ceiling for checkout retries")
    session.edit("/work/shop/retry.py", "a", "b")
    session.user("On a new branch, please")
    session.run("git switch -c two")
    if edits_again:
        session.edit("/work/shop/other.py", "a", "b")
    commit(session, "Bound the loop", "1111aaa", branch="two")
    told = {
        name: texts(branch.asked) for name, branch in branches(digest()).items() if branch.asked
    }
    assert told == {told_under: ["Add a ceiling for checkout retries"]}


def test_namesakes_that_once_changed_the_same_file_are_clones(claude, digest):
    for folder in ("/a/api", "/b/api"):
        earlier = claude.session(folder, day=-30)
        earlier.user("go on")
        earlier.edit(f"{folder}/src/payments/retry.py", "a", "b")
        claude.session(folder).turn("Cap the checkout retries")
    assert len(digest().projects) == 1


def test_thanks_does_not_finish_the_next_step(claude, digest):
    session = claude.session()
    session.turn("Plan the invoice export", "Next step: add the header row.")
    session.turn("thanks", "You are welcome.")
    assert texts(branches(digest())["main"].unfinished) == ["Next step: add the header row"]


def test_what_later_work_overtook_is_not_unfinished(claude, digest):
    session = claude.session(branch="cap")
    session.user("Cap the checkout retries")
    todos(session, Cap="in_progress")
    session.edit("/work/shop/retry.py", "a", "b")
    session.user("commit it")
    commit(session, "Cap retries", "4f1c9ab")
    assert branches(digest())["cap"].unfinished == []
    session.edit("/work/shop/jitter.py", "a", "b")
    assert texts(branches(digest())["cap"].unfinished) == ["Edits since the last commit: jitter.py"]
    claude.session(day=1, branch="cap").turn("Review the jitter code")
    assert branches(digest())["cap"].unfinished == []


def test_one_turn_can_deliver_to_several_branches(claude, digest):
    session = claude.session()
    session.user("Fix each audit finding on its own branch")
    for name, hash in [("one", "1111aaa"), ("two", "2222bbb")]:
        session.edit(f"/work/shop/{name}.py", "a", "b")
        session.run(
            f"git switch -c {name} && git commit -qm 'Fix {name}'; git log --oneline",
            f"{hash} Fix {name}",
        )
    found = {
        name: ([c.hash for c in b.commits], b.files_changed)
        for name, b in branches(digest()).items()
    }
    assert found == {"one": (["1111aaa"], ["one.py"]), "two": (["2222bbb"], ["two.py"])}


def test_clones_are_one_project_but_namesakes_are_not(claude, digest):
    for folder, branch in [
        ("/a/api", "cap"),
        ("/a/api", "main"),
        ("/b/api", "cap"),
        ("/c/api", "main"),
    ]:
        claude.session(folder, branch=branch).turn("Cap the checkout retries")
    assert [project.project_path for project in digest().projects] == ["/a/api", "/c/api"]


def test_a_week_of_35_sessions_fits_a_screen_and_names_every_branch(claude, digest):
    for number in range(35):
        session = claude.session(f"/work/app{number % 2}", number / 6, branch=f"part-{number % 18}")
        session.user(f"Add widget{number} to the settings page " + "with care " * 30)
        for step in range(3):
            commit(
                session,
                f"Draw shape{step} on panel{number} " + "neatly " * 9,
                f"{number:04}ab{step}",
            )
    reply = digest()
    lines = list(digest_lines(reply))
    assert len(lines) <= SCREEN_LINES and max(map(len, lines)) <= 120
    assert all(re.search(rf" part-{number} [(\[]", "\n".join(lines)) for number in range(18))
    headings = [line for line in lines if re.match(r"  \S", line)]
    assert all(re.fullmatch(r"  .+ \(\d+ sessions?, \d+ commits\)", line) for line in headings)
    assert sum(int(line.split()[-2]) for line in headings) == 3 * 35
    everything = "\n".join(digest_lines(reply, full=True))
    assert all(f"[{number:04}ab{step}]" in everything for number in range(35) for step in range(3))


@pytest.mark.parametrize("tz", ["Asia/Tokyo", "America/New_York"])
def test_the_period_may_reach_the_ends_of_the_calendar(claude, digest, tz):
    claude.session().turn("Add a wishlist page")
    assert digest(since="0001-01-01", until="9999-12-31T23:59", tz=tz).sessions == 1


def test_the_period_is_a_week_unless_given(claude, digest):
    for day in (0, 8):
        claude.session(day=day).turn("Add a wishlist page")
    assert digest(since=None, until="2026-03-11").sessions == 1
    assert digest(until="2026-03-11").sessions == 2
    with pytest.raises(BadRequest, match="since must come before until"):
        digest(until="2026-03-01")


def test_the_command_covers_last_week_in_the_project_or_else_in_all(recall):
    today = (datetime.now(UTC) - START) / timedelta(days=1)
    for folder, age in [(recall.cwd, 1), ("/work/blog", 2), ("/work/old", 8)]:
        recall.claude.session(folder, today - age).turn("Add a wishlist page")

    def projects(reply):
        return {project["projectPath"] for project in reply["projects"]}

    assert projects(recall.json("digest")) == {recall.cwd}
    assert projects(recall.json("digest", cwd="/")) == {recall.cwd, "/work/blog"}
    assert projects(recall.json("digest", "--project-dir", "/work/blog")) == {"/work/blog"}
    with recall.http() as http:
        assert len(projects(http.get("/v1/digest", params={"since": "2w"}).json())) == 3
    assert "no sessions" in recall.run("digest", "--since", "1h ago").stdout
