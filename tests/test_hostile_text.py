"""No transcript freezes the daemon. At these sizes, time that grew with the square of a text's
length would outlast the client's patience many times over."""

import pytest
from support.other_transcripts import Cursor, LegacyGemini

from recalld.archive.repositories import find_repository
from recalld.codemap.summaries import first_sentence

CHARS = 400_000


@pytest.fixture(scope="module")
def http(shared_recall):
    with shared_recall.http() as http:
        yield http


@pytest.mark.parametrize("piece", ["\n", " ", "1", ".", "ではなく", '"a ', "<pasted_content>"])
def test_a_long_run_passes_through_everything(shared_recall, http, piece):
    run, folder = piece * (CHARS // len(piece)), f"/work/{piece.encode().hex()}"
    session = shared_recall.claude.session(folder)
    session.user(f"Fix the ledger export {run} done")
    session.run(f"pytest {run} x", f"error: the ledger {run} x", failed=True)
    session.edit(f"{folder}/ledger.py", "old", f"new {run} x")
    question = f'User has answered your questions: "Which ledger?"="A{run}b"'
    session.result(session.call("AskUserQuestion"), question)
    session.reply(f"I fixed the ledger export in ledger.py {run} x")

    def get(path, **asked):
        return http.get(path, params=asked).raise_for_status()

    def hook(name, **fields):
        given = {"hook_event_name": name, "cwd": folder, "session_id": "new", **fields}
        return http.post("/v1/hooks", json=given).raise_for_status().text

    get("/v1/status", wait=True)
    distilled = http.post("/v1/memory/distil", json={"project_dir": folder})
    assert distilled.is_success
    hook("PostToolUseFailure", error=f"error: the ledger {run[:100_000]} x")
    hook("UserPromptSubmit", prompt=f"why the ledger export {run[:100_000]} x")
    told = [
        hook("SessionStart", source="startup"),
        get("/v1/search", q="ledger export", project_dir=folder).text,
        get("/v1/resume", id=session.id).text,
        get("/v1/why", target=f"{folder}/ledger.py", project_dir=folder).text,
        get("/v1/digest", since="2026-01-01", project_dir=folder).text,
        get("/ui/session", id=session.id).text,
    ]
    assert all("ledger" in text for text in told)


def test_so_do_other_agents_marks(home, engine):
    (home / "shop/.git").mkdir(parents=True)
    cursor, gemini = Cursor(home, home / "shop"), LegacyGemini(home, home / "shop")
    cursor.turn("wombat </user_query>" + "<user_query>" * CHARS)
    gemini.turn("numbat")
    gemini.path.write_text(gemini.path.read_text() + '{"\n' * CHARS)
    assert engine.turns("wombat") and engine.turns("numbat")


def test_so_do_a_projects_own_files(home):
    (home / "shop/.git").mkdir(parents=True)
    config = '[remote "spare"]' + "\n" * CHARS + '[remote "origin"]\n\turl = git@host:a/shop.git'
    (home / "shop/.git/config").write_text(config)
    assert "a/shop" in find_repository(str(home / "shop")).remote
    assert first_sentence("Counts coins." + " \n" * CHARS + "{@link " + "a" * CHARS) == (
        "Counts coins."
    )
