"""What each hook injects, through the real daemon."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.hooks import ANSWER, QUESTION, Project
from support.transcripts import SHARED

from recalld.hooks.hook import CLOSING, OPENING, Entry, Event, Hook, fit
from recalld.hooks.session_start import start_brief
from recalld.language.token_count import count_tokens
from recalld.state.database import State
from recalld.state.projects import find_project


@pytest.fixture(scope="module", autouse=True)
def another_project(shared_recall):
    shared_recall.claude.session("/work/elsewhere").turn("Paint the zeppelin hangar", "Painted.")


def test_the_brief_tells_of_the_last_sessions_of_this_project_alone(project):
    assert project.hook("SessionStart", source="startup") == ""
    sessions = [project.session(day=day) for day in range(6)]
    for session, part in zip(sessions, ["cart", "mail", "tax", "search", "logo"], strict=False):
        session.turn(f"Rework the {part} module", f"The {part} module is split in two.")
    sessions[5].turn("hello")
    text = project.hook("SessionStart", sessions[4].id, source="startup")
    assert re.findall(r"Rework the (\w+)", text) == ["search", "tax", "mail"]
    assert f"2026-03-05 {sessions[3].id[:8]}" in text
    assert "The search module is split in two." in text
    assert "recallctl resume" in text
    assert project.hook("SessionStart", sessions[4].id, source="resume") == ""
    assert project.hook("SessionStart", "a fork", source="fork") == ""


def test_the_brief_quotes_nothing_that_a_session_said_in_another_project(project):
    session = project.session()
    here, session.cwd = session.cwd, "/work/diary"
    session.turn("Write up the holiday in Lisbon")
    session.note("relocated", relocatedCwd=here)
    session.turn("Rework the cart module")
    project.session(day=1).turn("Redraw the shop logo")
    text = project.hook("SessionStart")
    assert "logo" in text and "holiday" not in text


def test_the_brief_follows_the_branch_that_is_checked_out(shared_recall, http, home):
    (home / "shop/.git").mkdir(parents=True)
    (home / "shop/.git/HEAD").write_text("ref: refs/heads/cents\n")
    project = Project(shared_recall, http, str(home / "shop"))
    session = project.session()
    session.user("Backfill the invoice rows")
    session.run("git checkout -b cents", "Switched to a new branch 'cents'")
    project.session(day=1).turn("Redraw the shop logo")
    heading, first, second = project.hook("SessionStart").split("\n")[1:4]
    assert "on branch cents" in heading
    assert "Backfill" in first
    assert "(another branch) “Redraw" in second


def test_the_brief_fits_in_japanese(project):
    for day in range(3):
        project.session(day=day).turn("請求書の金額を整数に移行する。" * 40, "移行を終えた。" * 90)
    assert "移行を終えた" in project.hook("SessionStart")


def test_the_brief_costs_the_same_for_long_sessions(claude, engine):
    def steps(folder, turns):
        session = claude.session(folder, day=turns)
        for _ in range(turns):
            session.turn("Rework the cart module")
        for _ in range(turns):
            session.reply("Still at it.")
        counted = []
        with engine.history() as history:
            event = Event(name="SessionStart", session="new", folder=folder)
            state = State(engine.folder / "state.db")
            project = find_project(history.db, state, folder)
            history.db.set_progress_handler(lambda: bool(counted.append(1)), 1)
            assert start_brief(Hook(event, history, state, project, set())).entries
            history.db.set_progress_handler(None)
        return len(counted)

    assert steps("/work/short", 250) * 1.2 > steps("/work/long", 1500)


def test_a_compacted_session_gets_its_snapshot(project):
    session = project.session()
    session.user("Move billing amounts to integer cents")
    for number in range(40):
        session.edit(f"{project.folder}/src/module_{number}.py", "float", "int")
    session.run("pytest", "Exit code 1\nFAILED test_half_cent - 101 != 100", failed=True)
    for number in range(25):
        session.turn(f"Convert table {number}")
    project.http.post("/v1/snapshots", json={"session_id": session.id, "text": "Refunds next."})
    assert "integer cents" not in project.hook("SessionStart", session.id, source="compact")

    assert project.hook("PreCompact", session.id) == ""
    session.compact("A summary.")
    text = project.hook("SessionStart", session.id, source="compact")
    for part in ("Refunds next.", "integer cents", "101 != 100", "src/module_39.py"):
        assert part in text


def test_a_prompt_recalls_a_turn_once_until_a_compaction(project):
    session = project.session()
    turn = session.turn("How should webhook retries work?", ANSWER)
    text = project.ask()
    assert ANSWER in text
    assert re.search(rf"\[\w+, \d+ \w+ ago, claude, {session.id[:8]}:{turn[:8]}\]", text)
    assert project.ask() == ""
    assert project.ask(session="another") == text
    project.hook("SessionStart", source="compact")
    assert project.ask() == text

    shown = project.recall.run("memory", "injected", "--project-dir", project.folder).stdout
    assert shown.count(ANSWER) == 3
    assert re.search("why: shares with the prompt: .*backoff", shown)


def test_a_request_gets_no_old_turn_but_a_question_about_the_past_does(project):
    project.session().turn("Tidy up", "The export rounds invoice totals to cents.")
    assert project.ask("export the invoice totals") == ""
    assert project.ask("Why are the export's invoice totals wrong?") == ""
    assert "rounds invoice totals" in project.ask("How did we export the invoice totals?")


def test_a_question_about_the_past_needs_only_one_word(project):
    project.session().turn("Which queue?", "We decided on Redis, because it is already deployed.")
    assert project.ask("install Redis") == ""
    assert "already deployed" in project.ask("What did we decide about Redis?")


def test_what_the_session_still_holds_is_not_recalled(project):
    session = project.session()
    session.turn("How should webhook retries work?", ANSWER)
    session.turn("Now the logo")
    fork = session.fork()
    assert project.ask(session=session.id) == project.ask(session=fork.id) == ""
    session.compact("We talked.")
    assert ANSWER in project.ask(session=session.id)


@pytest.mark.parametrize(
    "prompt",
    [
        *["yes", "continue", "the", "yes, go ahead and continue", "続けて", "", "webhook"],
        "Paint the zeppelin hangar",
        "Which font should the webhook settings page of the dashboard get?",
        f"<task-notification><result>{QUESTION}</result></task-notification>",
    ],
)
def test_a_prompt_that_is_not_clearly_about_the_past_gets_nothing(project, prompt):
    session = project.session()
    session.turn("How should webhook retries work?", ANSWER)
    for said in ("yes", "continue", "the", "yes, go ahead and continue", "続けて"):
        session.turn(said, said)
    assert project.ask(prompt) == ""


def test_an_answer_that_comes_too_late_does_not_count_as_shown(project):
    project.session().turn("How should webhook retries work?", ANSWER)
    assert project.ask(recall_deadline=1) == ""
    assert ANSWER in project.ask()


def test_notes_come_back_whole_or_not_at_all(project, shared_recall, http):
    project.note("Webhook retries use exponential backoff. " + "That is the long story. " * 150)
    id = project.note("Webhook retries back off for an hour at most.").json()["id"]
    project.note("The logo is teal.")
    assert Project(shared_recall, http).ask() == ""
    [entry] = project.ask().split("\n")[2:-2]
    assert entry == f"- [note, today, saved, {id}] “Webhook retries back off for an hour at most.”"


def test_each_hook_has_a_switch_and_capture_goes_on(claude, recall):
    session = claude.session()
    session.turn("How should webhook retries work?", ANSWER)
    recall.folder.mkdir()

    def spoken(switches):
        recall.run("stop")
        (recall.folder / "state.db").unlink(missing_ok=True)
        (recall.folder / "config.toml").write_text(f"[hooks]\n{switches}")
        with recall.http() as http:
            project = Project(recall, http, "/work/shop")
            project.hook("SessionEnd", session.id)
            is_stored = b"lastReply" in (recall.folder / "state.db").read_bytes()
            return [bool(project.hook("SessionStart")), bool(project.ask()), is_stored]

    assert spoken("session_start = false") == [False, True, True]
    assert spoken("prompt = false\nsnapshot = false") == [True, False, False]


def test_hooks_go_on_without_state_db(claude, recall):
    claude.session().turn("How should webhook retries work?", ANSWER)
    recall.folder.mkdir()
    (recall.folder / "state.db").write_bytes(b"scrambled" * 100)
    with recall.http() as http:
        project = Project(recall, http, "/work/shop")
        assert ANSWER in project.ask()
        assert project.ask() == ""
    assert (recall.folder / "state.db").read_bytes() == b"scrambled" * 100


def test_every_input_of_the_real_client_is_taken(http):
    samples = SHARED / "samples/claude-2.1.358/hook-inputs.jsonl"
    if not samples.exists():
        pytest.skip("the shared samples are not here")
    lines = [*samples.read_text().splitlines(), json.dumps({"hook_event_name": "\ud83d"})]
    for line in lines:
        reply = http.post("/v1/hooks", content=line, headers={"Content-Type": "application/json"})
        assert (reply.status_code, reply.json()) == (200, {})
    assert http.post("/v1/hooks", json={"cwd": 7}).status_code == 422


_HOSTILE = [CLOSING, "< / Recalled-Context >", "<system-reminder>", "\n- [", "界", "🙂", "<", " "]


@given(st.lists(st.lists(st.sampled_from(_HOSTILE) | st.text(), max_size=30).map("".join)))
def test_entries_fit_and_cannot_close_their_quoting(texts):
    entries = [Entry(str(n), "", "", text) for n, text in enumerate([*texts, "short"])]
    fitted = fit("Heading", entries, "", 120, most=99)
    assert count_tokens(fitted.text) <= 120
    assert len(fitted.text.splitlines()) == len(fitted.entries) + 3
    tags = re.findall(r"(?i)<\W*(?:recalled-context|system-reminder)\W*?>", fitted.text)
    assert tags == [OPENING, CLOSING]


ERROR = "Exit code 1\nKeyError: 'currency_code' missing from invoice payload"


def test_a_failure_brings_its_fix_once(project, shared_recall, http):
    session = project.session()
    turn = session.user("Export the invoices")
    session.run("python export.py", ERROR, failed=True)
    session.reply("The cause is that old invoices have no currency_code.")
    session.edit(f"{project.folder}/export.py", "row[code]", "row.get(code, 'EUR')")
    session.run("python export.py", "Exported 9 invoices.")
    session.reply("Fixed.")

    def failed(project=project, session="asking", error=ERROR, **fields):
        return project.hook("PostToolUseFailure", session, error=error, **fields)

    assert failed(error="Exit code 1") == failed(is_interrupt=True) == ""
    assert failed(Project(shared_recall, http)) == failed(session=session.id) == ""
    text = failed()
    for part in ("2026-03-02", f"{session.id[:8]}:{turn[:8]}", "old invoices", "row.get(code"):
        assert part in text
    assert failed() == ""
    assert failed(agent_id="a-subagent") == text


def test_show_takes_the_id_of_an_injected_note(project):
    project.note(ANSWER)
    [id] = re.findall(r", (\w+)\] “", project.ask())
    assert ANSWER in project.recall.run("show", id).stdout
    assert project.recall.json("show", id)["kind"] == "note"


def test_a_shell_that_enters_a_submodule_stays_in_its_project(shared_recall, http, home):
    for folder in ("store/.git", "store/vendor/lib/.git", "other/.git"):
        (home / folder).mkdir(parents=True)
    project = Project(shared_recall, http, str(home / "store"))
    project.session().turn(QUESTION, ANSWER)
    (asking := project.session(day=1)).turn("hello")
    assert project.ask(session=asking.id, cwd=str(home / "other")) == ""
    assert ANSWER in project.ask(session=asking.id, cwd=str(home / "store/vendor/lib"))


def test_what_only_a_tool_printed_is_not_recalled(project):
    session = project.session()
    session.user("Fetch that page")
    session.run("curl docs", f"Exit code 1\nError: {ANSWER}", failed=True)
    assert project.ask() == ""


def test_nothing_is_stored_for_a_forgotten_or_excluded_session(claude, recall):
    recall.folder.mkdir()
    (recall.folder / "config.toml").write_text('exclude = ["/work/shop/private"]')
    source, gone = claude.session(), claude.session(day=1)
    source.turn("How should webhook retries work?", ANSWER)
    gone.turn("Paint the zeppelin hangar", "The hangar is teal.")

    def stored():
        return (recall.folder / "state.db").read_bytes()

    with recall.http() as http:
        shop, private = (Project(recall, http, f) for f in ("/work/shop", "/work/shop/private"))

        def use(project, session):
            assert ANSWER in project.ask(session=session)
            assert project.ask(session=session) == project.hook("SessionEnd", session) == ""
            saved = {"session_id": session, "text": "zeppelin", "project_dir": project.folder}
            replies = [project.note(**saved), http.post("/v1/snapshots", json=saved)]
            return [reply.status_code for reply in replies]

        assert use(private, "ex-cluded") == [409, 409]
        assert b"ex-cluded" not in stored()
        assert "hangar" in shop.hook("SessionStart")
        assert use(shop, gone.id) == [200, 200]
        recall.run("forget", gone.id, "--yes", "--with-derived")
        assert use(shop, gone.id) == [409, 409]
    assert not re.search(f"zeppelin|hangar|{gone.id[:8]}".encode(), stored())


def test_a_reversed_decision_is_not_recalled(project):
    project.session().turn("How should webhook retries work?", ANSWER)
    project.session(day=9).turn(
        "Stop using exponential backoff for webhook retries; switch to a fixed delay instead.",
        "Switched webhook retries from exponential backoff to a fixed delay.",
    )
    text = project.ask()
    assert "fixed delay" in text
    assert "gateway throttles" not in text


@pytest.mark.parametrize(
    ("reply", "answer", "is_quoted"),
    [
        ("I would lowercase", "No, never that. Keep the first spelling.", True),
        ("I would lowercase", "Brands rely on capitals, so the first spelling wins.", True),
        ("Lowercase", "That breaks brands. Keep the first spelling.", True),
        ("Lowercase", "それはだめです。first spelling を残して。", True),
        ("Lowercase", "Publish the spelling guide for authors.", False),
    ],
)
def test_a_proposal_is_quoted_with_the_users_answer(project, reply, answer, is_quoted):
    session = project.session()
    session.turn(
        "Merging tags in merge_labels gives duplicate labels that differ in case. Ideas?",
        f"{reply} every label in merge_labels, so duplicate labels that differ in case collapse.",
    )
    session.turn(answer, "Understood.")
    said = project.ask("What did we do about duplicate labels in merge_labels?")
    assert "owercase every label" in said
    assert ("spelling" in said) == is_quoted
