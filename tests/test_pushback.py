"""The user's own words, and the turns in which they pushed back."""

import pytest

from recalld.language.statements import is_correction

REFUSED = "The user doesn't want to proceed with this tool use. The tool use was rejected."
STOPPED = "[Request interrupted by user]"


def reject(session, tool="Bash", reason=""):
    said = f" To tell you how to proceed, the user said:\n{reason}" if reason else ""
    session.result(session.call(tool, command="make"), REFUSED + said, failed=True)


def test_prompt_holds_only_what_the_user_typed(claude, engine):
    session = claude.session()
    typed = session.turn("Is the kiln hot?")
    rejected = session.user("Build it")
    reject(session, reason="leave the kiln alone")
    session.turn("Report", "The kiln is cold.")
    session.run("kiln --check", "kiln ok")
    session.subagent("a1").turn("Inspect the kiln")
    session.user("Implement the following plan:\n# Fire the kiln")
    session.user("<task-notification><result>kiln done</result></task-notification>")
    session.compact("We spoke of the kiln.")
    assert set(engine.turns("kiln", fields=["prompt"])) == {typed, rejected}


def test_pushback_keeps_rejections_interruptions_and_corrections(claude, engine):
    session = claude.session()
    session.turn("Don't let the kiln cool")
    rejected = session.user("Fire the kiln")
    reject(session)
    session.reply("Understood.")
    session.turn("Thanks, the kiln looks good")
    corrected = session.turn("No, I meant the small kiln")
    interrupted = session.user("Clean the kiln")
    session.user(STOPPED)
    explained = session.user("Use a brush on the kiln")
    session.user(STOPPED)
    session.turn("continue", "The kiln is clean.")
    found = engine.turns("kiln", pushback=True)
    assert set(found) == {rejected, corrected, interrupted, explained}


def test_pushback_with_no_text_lists_the_turns(claude, recall):
    session = claude.session()
    session.turn("Fire the kiln")
    session.turn("No, I meant the small kiln")
    recall.run("status", "--wait")
    listed = recall.run("query", "--pushback").stdout
    assert ("the small kiln" in listed, "Fire" in listed) == (True, False)


def test_taking_a_plan_to_a_fresh_session_is_no_pushback(claude, engine):
    planning = claude.session()
    planning.user("Plan the kiln")
    reject(planning, "ExitPlanMode")
    planning.user(STOPPED)
    doing = claude.session(day=0.01)
    doing.user(STOPPED)
    doing.turn("Implement the following plan:\n# Fire the kiln")
    assert (len(engine.turns("kiln")), engine.sessions(pushback=True)) == (2, [])


@pytest.mark.parametrize(
    ("prompt", "expected"),
    [
        ("hmm, no. Keep the old name", True),
        ("That’s not what I asked for", True),
        ("please don't touch the lockfile", True),
        ("Can you undo that?", True),
        ("You forgot the migration", True),
        ("No tests cover the parser; add some", False),
        ("Wait for the build, then deploy", False),
        ("Stop the server when idle", False),
        ("Don't forget the changelog", False),
        ("What is wrong with the parser?", False),
        ("Why did you choose SQLite?", False),
    ],
)
def test_corrections(prompt, expected):
    assert is_correction(prompt) == expected


def test_the_flag_reaches_the_daemon(recall):
    session = recall.claude.session()
    session.turn("Fire the kiln")
    corrected = session.turn("No, the other kiln")
    hits = recall.json("query", "--pushback", "kiln")["results"]
    assert [hit["recallId"] for hit in hits] == [f"{session.id}:{corrected}"]
