"""What a failure is told, and what a project's sessions show when they are compared."""

import json
import re
from datetime import UTC, datetime

import pytest
from support.hooks import Project

UNKNOWN = "error: unrecognized subcommand 'mix'"
NO_MATCH = "zsh: no matches found: app/[{}]/page.tsx"
MODULE = "ModuleNotFoundError: No module named '{}'"
NO_SCRIPT = 'npm error Missing script: "lint"'
LOCKED = "fatal: Unable to create '.git/index.lock': File exists."
STYLE = "src/cart.js:3:1 error Strings must use single quotes in this project"


def lived(project, command, error, *then, day=0, prompt="Get it working"):
    """A session in which a command failed. Each of `then` passes, or is a pair that fails."""
    session = project.session(day=day)
    session.user(prompt)
    for step in [(command, error), *then]:
        if isinstance(step, str):
            session.run(step.replace("ROOT", project.folder), "ok")
        else:
            session.run(step[0], f"Exit code 1\n{step[1]}", failed=True)
    return session


def cures(project):
    return [lesson for lesson in project.lessons() if lesson["kind"] == "fix"]


@pytest.mark.parametrize(
    ("command", "error", "then", "cure"),
    [
        ("wrap mix test", UNKNOWN, ["mix test 2>&1 | tail"], "works without `wrap`: `mix test`"),
        ("tar -A x.tar", "tar: illegal option -- A", ["tar -t x.tar"], "`-t` in place of `-A`"),
        ("npm run lint", STYLE, ["npm run lint:fix"], "`npm run lint:fix`"),
        ("npm run lint", NO_SCRIPT, ["cd ROOT && npm run lint"], "from the repository root"),
        ("npm run lint", NO_SCRIPT, ["cd web", "npm run lint"], "after `cd web`"),
        ("git pull", LOCKED, ["git pull"], "on a retry"),
        (
            "make report",
            MODULE.format("yaml"),
            ["ls", "pip install pyyaml", "make report"],
            "passed after `pip install pyyaml`",
        ),
    ],
)
def test_the_difference_between_failing_and_passing_is_the_cure(
    project, command, error, then, cure
):
    lived(project, command, error, *then)
    told = project.failed(command, error)
    assert cure in told and "worked 1 of 1 time" in told
    assert project.failed(command, error) == ""


@pytest.mark.parametrize(
    ("command", "error", "then"),
    [
        ("git commit -m x", "error: the hook refused the commit", ["git commit --no-verify -m x"]),
        ("git push", "error: failed to push some refs", ["git push --force"]),
        ("pytest", "FAILED tests/test_tax.py::test_vat - assert 1 == 2", ["pytest tests/cart.py"]),
        ("cat a/one.py", "cat: a/one.py: No such file or directory", ["cat a/two.py"]),
        ("make report", MODULE.format("yaml"), ["pip install pyyaml"]),
        ("wrap mix test", UNKNOWN, [("mix test", "error: could not find the project file")]),
    ],
)
def test_what_only_avoids_an_error_or_was_not_seen_to_work_is_no_cure(
    project, command, error, then
):
    lived(project, command, error, *then)
    assert project.failed(command, error) == ""


def test_errors_are_compared_by_their_kind_and_not_their_files(project):
    lived(
        project,
        "git add app/[slug]/page.tsx",
        NO_MATCH.format("slug"),
        "git add 'app/[slug]/page.tsx'",
    )
    assert "quoted" in project.failed("git add app/[id]/page.tsx", NO_MATCH.format("id"))


def test_a_cure_is_told_for_another_name_only_once_it_has_worked_for_two(project):
    for day in range(2):
        lived(
            project,
            "make report",
            MODULE.format("yaml"),
            "pip install yaml",
            "make report",
            day=day,
        )
    assert project.failed("make report", MODULE.format("numpy")) == ""
    for day, name in enumerate(["rich", "httpx"], 2):
        lived(project, "make report", MODULE.format(name), "uv sync", "make report", day=day)
    assert "`uv sync`" in project.failed("make report", MODULE.format("numpy"))


def test_a_cure_that_is_applied_already_is_not_told(project):
    lived(project, "npm run lint", STYLE, "npm run lint:fix")
    assert project.failed("npm run lint:fix", STYLE) == ""


def test_a_recurring_error_becomes_a_lesson_until_its_cure_stops_working(project):
    cured = "make report", MODULE.format("yaml"), "uv sync", "make report"
    first = lived(project, *cured)
    assert cures(project) == []
    lived(project, *cured, day=1)
    [lesson] = cures(project)
    assert (lesson["origin"], lesson["kind"]) == ("behaviour", "fix")
    assert lesson["sources"][0]["recallId"].startswith(first.id)
    assert "passed after `uv sync`" in project.hook("SessionStart")
    assert project.failed(*cured[:2]) == ""  # the brief has said it
    assert "worked 2 of 2 times" in project.failed(*cured[:2], session="another")

    lived(project, *cured[:3], cured[:2], day=2)
    assert cures(project) == []
    assert project.failed(*cured[:2], session="a third") == ""
    lived(project, *cured, day=3)
    assert [again["id"] for again in cures(project)] == [lesson["id"]]


@pytest.mark.parametrize(
    ("command", "error", "then"),
    [
        ("make report", "error: the lock file is stale; run uv sync", ["uv sync", "make report"]),
        (
            "git add src/cart.js",
            "fatal: pathspec 'src/cart.js' did not match any files",
            ["cd ROOT && git add src/cart.js"],
        ),
    ],
)
def test_a_cure_that_goes_without_saying_is_told_only_with_its_error(project, command, error, then):
    for day in range(2):
        lived(project, command, error, *then, day=day)
    assert cures(project) == []
    assert "worked 2 of 2 times" in project.failed(command, error)


def test_friction_ranks_what_keeps_going_wrong_and_offers_to_promote_it(shared_recall, http, home):
    (home / "shop/.git").mkdir(parents=True)
    project = Project(shared_recall, http, str(home / "shop"))
    for day in range(3):
        last = lived(project, "wrap mix test", UNKNOWN, "mix test", day=day)
    for day in range(2):
        lived(project, "deploy", "error: the staging host refused the connection", day=day)
    lived(project, "git pull", LOCKED, "git pull")
    where = "--project-dir", project.folder
    cured, uncured = json.loads(project.memory("friction", "--json", *where))["results"]
    assert [cured[name] for name in ("count", "sessions", "worked", "tried")] == [3, 3, 3, 3]
    assert cured["sources"][0].startswith(last.id)
    assert (uncured["count"], uncured["cure"], uncured["lesson"]) == (2, None, None)
    [offer] = re.findall(r"recallctl memory (promote .*)", project.memory("friction", *where))
    project.memory(*offer.split(), "--yes")
    assert "without `wrap`" in (home / "shop/CLAUDE.md").read_text()
    assert "wrap" not in project.hook("SessionStart")  # the agent has loaded it


@pytest.mark.parametrize("action", ["silence", "drop", "invalidate"])
def test_a_cure_that_a_person_turned_down_is_never_told(project, action):
    for day in range(2):
        lived(project, "wrap mix test", UNKNOWN, "mix test", day=day)
    [lesson] = cures(project)
    project.memory(action, lesson["id"][:8])
    lived(project, "wrap mix test", UNKNOWN, "mix test", day=2)
    cures(project)
    assert project.failed("wrap mix test", UNKNOWN) == ""
    assert "`wrap" not in project.hook("SessionStart")


def test_an_entry_is_silenced_by_the_id_that_was_printed(project):
    lived(project, "wrap mix test", UNKNOWN, "mix test")
    project.failed("wrap mix test", UNKNOWN)
    [id] = re.findall(r"\((\w+)\)\n", project.memory("injected", "--project-dir", project.folder))
    assert id in project.memory("silence", id)
    assert project.failed("wrap mix test", UNKNOWN, session="second") == ""
    assert id not in project.memory("silence", id, "--undo")
    assert project.failed("wrap mix test", UNKNOWN, session="second")
    assert "no entry has the id" in project.recall.error("memory", "silence", "nothing")


@pytest.mark.parametrize(
    ("then", "outcome"), [("mix test", "worked"), ("wrap exec mix test", "unused"), ("ls", None)]
)
def test_the_log_says_whether_the_cure_then_worked(project, then, outcome):
    lived(project, "wrap mix test", UNKNOWN, "mix test")
    session = project.session()
    session.time = datetime.now(UTC)
    session.user("Run the tests")
    assert project.failed("wrap mix test", UNKNOWN, session.id)
    session.run("wrap mix test", f"Exit code 1\n{UNKNOWN}", failed=True)
    session.run(then, "ok")
    project.recall.run("status", "--wait")
    [entry] = json.loads(project.memory("injected", "--json", "--session", session.id))["results"]
    assert entry["outcome"] == outcome


def test_forgetting_a_session_takes_its_words_out_of_what_was_observed(project):
    for day, name in enumerate(["alpha", "bravo", "zulu"]):
        last = lived(project, f"wrap mix test {name}", UNKNOWN, f"mix test {name}", day=day)
    assert "zulu" in cures(project)[0]["text"]
    project.recall.run("forget", last.id, "--yes")
    assert "bravo" in cures(project)[0]["text"]
    assert b"zulu" not in (project.recall.folder / "state.db").read_bytes()


def test_the_checks_that_pass_are_known_with_their_folders(project):
    for day in range(2):
        session = project.session(day=day)
        session.user("Check it")
        session.run("make test", "Exit code 2\nmake: *** No rule to make target", failed=True)
        session.run("uv run pytest 2>&1 | tail -3", "12 passed")
        session.run("cd web", "")
        session.run("npm run lint", "")
    [text] = project.texts()
    assert text.endswith("pass: `npm run lint` (in web), `uv run pytest`.")


def test_a_routine_comes_up_with_the_request_that_it_answers(project):
    for day, prompt in enumerate(["ship to canary please", "the canary needs this too"]):
        session = project.session(day=day)
        session.user(prompt)
        session.run("git status", "clean")
        session.run("nl -ba fleet.toml | sed -n 1,40p", "[canary]")
        session.run(f"fleet roll canary --build {day + 41}", "rolled")
    assert project.texts() == [
        "Often run after requests such as “ship to canary please”: `fleet roll canary --build N`."
    ]
    assert project.ask("roll the dice and build it") == ""
    assert "fleet roll" in project.ask("put that on canary")


def test_a_long_routine_is_told_whole_without_that_days_text(project):
    for day in range(2):
        session = project.session(day=day)
        session.user("answer the tickets")
        reply = f"Thank you, this was mended on day {day}, and | it's in the next build " * 2
        session.run(f'desk tickets reply {day + 41} --body "{reply}" --close | tail -1', "sent")
    [text] = project.texts()
    assert text.endswith(': `desk tickets reply N --body "…" --close`.')


@pytest.mark.parametrize(
    ("written", "is_a_cure"),
    [("name = 'cart'", True), ('name = "cart" // eslint-disable-line', False)],
)
def test_an_edit_that_switches_the_check_off_is_no_cure(project, written, is_a_cure):
    for day in range(2):
        session = lived(project, "npm run lint", STYLE, day=day)
        session.reply("The linter wants single quotes for strings.")
        session.edit(f"{project.folder}/src/cart.js", 'name = "cart"', written)
        session.run("npm run lint", "ok")
    assert bool(project.failed("npm run lint", STYLE)) == is_a_cure
    trouble = project.http.get("/v1/memory/friction", params={"project_dir": project.folder})
    assert ("It passed after an edit" in trouble.text) == is_a_cure


@pytest.mark.parametrize(
    ("agent", "name", "is_loaded"),
    [("gemini", "GEMINI.md", True), ("gemini", "AGENTS.md", False), ("toy", "AGENTS.md", True)],
)
def test_an_agent_is_not_told_what_its_own_rules_file_says(
    shared_recall, http, home, agent, name, is_loaded
):
    project, rule = Project(shared_recall, http, str(home)), "Refunds go into the ledger."
    (home / name).write_text(rule)
    project.note(rule)
    assert (rule in project.hook("SessionStart", recall_agent=agent)) != is_loaded


@pytest.mark.parametrize(
    ("descriptions", "told"),
    [
        (["Look for cart duplicates", "Look for duplicated invoice totals"], ""),
        (["Look for cart duplicates", "Find duplicates"], " (Find duplicates)"),
    ],
)
def test_a_routine_is_not_described_by_one_days_work(project, descriptions, told):
    for day, description in enumerate(descriptions):
        session = project.session(day=day)
        session.user("tidy the canary")
        call = session.call("Bash", command="fleet scan canary", description=description)
        session.result(call, "clean")
    [text] = project.texts()
    assert text.endswith(f": `fleet scan canary`{told}.")


def test_a_file_that_is_often_worked_on_is_no_wish(project):
    for day, verb in enumerate(["adjust", "extend", "sort"]):
        project.session(day=day).turn(f"{verb} german-glossary")
    assert project.texts() == []


def test_what_the_user_keeps_asking_for_is_a_lesson_and_a_subject_is_not(project):
    asked = ["commit and update the German glossary", "then update the German glossary too"]
    for day, prompt in enumerate([*asked, "fix the typo, and the German glossary"]):
        assert project.texts() == []
        session = project.session(day=day)
        session.turn(prompt)
        session.turn("is the tax table cached?")
    [text] = project.texts()
    assert text.startswith("Asked for in 3 sessions") and "German glossary" in text
    assert "German glossary" in project.hook("SessionStart").split("\n")[2]


def test_a_proposal_that_got_a_plain_yes_is_a_decision(project):
    proposal = "I recommend keeping refunds in `ledger.py` rather than a second table of credits."
    for day, answer in enumerate(["no, not like that", "OK, go ahead"]):
        assert project.texts() == []
        session = project.session(day=day)
        proposed = session.turn("Where should refunds go?", f"There are two ways. {proposal}")
        session.user(answer)
        session.edit(f"{project.folder}/ledger.py", "a", "b")
    [lesson] = project.lessons()
    assert lesson["text"] == f"The user agreed to: {proposal}"
    assert [source["quote"] for source in lesson["sources"]] == [proposal, answer]
    assert lesson["sources"][0]["recallId"].endswith(proposed)


def test_a_commit_message_that_names_the_way_not_taken_is_a_decision(project):
    reason = "Use `npm install` instead of `npm ci`\nbecause the image has no lock file."
    for day, output in enumerate(
        ["Exit code 1\nnothing to commit", "[main 1a2b3c4] Mend the image"]
    ):
        assert project.texts() == []
        session = project.session(day=day)
        session.user("commit")
        session.run(f"git commit -m 'Mend the image\n\n{reason}'", output, failed=not day)
    assert project.texts() == [f"Committed as “Mend the image”: {' '.join(reason.split())}"]


@pytest.mark.parametrize(("name", "is_loaded"), [("CLAUDE.md", True), ("api/AGENTS.md", False)])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_written_rule_lasts_as_long_as_its_line(
    shared_recall, http, home, name, is_loaded, ending
):
    for folder in ("shop/.git", "shop/api"):
        (home / folder).mkdir(parents=True)
    project, path = Project(shared_recall, http, str(home / "shop")), home / "shop" / name
    rule = f"- Never call the payment gateway from tests;{ending}  use `FakeGateway` there."
    path.write_bytes(f"# Rules{ending}{rule}{ending}".encode())
    session = project.session()
    session.user("note that down")
    session.edit(str(path), "# Rules", f"# Rules{ending}{rule}")
    assert project.texts() == [" ".join(rule.split()[1:])]
    assert bool(project.ask("add tests for the payment gateway")) != is_loaded
    path.write_text("# Rules\n")
    project.session(day=1).turn("Redraw the logo")
    assert project.texts() == []


def test_the_brief_has_the_settled_things_first_and_keeps_to_its_budget(project):
    project.session().turn("Rework the cart module", "The cart is split in two.")
    ids = [
        project.note(f"Depot {n} ships parcel size {n * 7} on day {n}.").json()["id"]
        for n in range(60)
    ]
    project.memory("pin", ids[0])
    lines = project.hook("SessionStart").split("\n")
    assert ids[0] in lines[2] and "The cart is split in two." in lines[-3]
    assert 5 < len(lines) < 25
