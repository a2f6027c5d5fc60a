"""Lessons through the real daemon: when they are distilled, and where they are recalled."""

import os
import pty
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest
from support.daemon import eventually

from recallctl.protocol.config import Config
from recallctl.protocol.paths import Home
from recalld.index.text import Cleaner
from recalld.lessons import distiller
from recalld.memory import service

SHOP = "/work/shop"
RULE = "Always run the ledger migrations before the seed script."


def hook(client, event, session="asking", **fields):
    said = client.hook({"hook_event_name": event, "cwd": SHOP, "session_id": session, **fields})
    return said.hook_specific_output.additional_context if said.hook_specific_output else ""


def texts(client):
    return [lesson.text for lesson in client.lessons().results]


def configure(recall, text):
    recall.folder.mkdir(exist_ok=True)
    (recall.folder / "config.toml").write_text(f"[memory]\n{text}\n")


def current_session(claude):
    session = claude.session()
    session.time = datetime.now(UTC)
    return session


def test_old_history_is_distilled_unasked_and_a_live_session_only_at_its_end(claude, recall):
    claude.session().turn(RULE)
    live = current_session(claude)
    live.turn("Never log card numbers.")
    with recall.client() as client:
        eventually(lambda: client.status().memory.approved)
        hook(client, "Stop", live.id)
        claude.session(day=1).turn("Always sign the release tags.")
        client.status(wait=True)
        eventually(lambda: not client.lessons().distilling)
        assert texts(client) == ["Always sign the release tags.", RULE]
        hook(client, "SessionEnd", live.id)
        eventually(lambda: "Never log card numbers." in texts(client))


def test_a_session_is_distilled_once_it_is_idle(claude, recall):
    configure(recall, "idle_minutes = 0.1")
    current_session(claude).turn(RULE)
    with recall.client() as client:
        eventually(lambda: client.status().memory.approved)


def test_distilling_waits_for_the_index_and_reads_a_session_once(claude, engine, monkeypatch):
    monkeypatch.setattr(service, "SETTLE_SECONDS", 0.01)
    monkeypatch.setattr(service, "LOOK_SECONDS", 0.01)
    claude.session().turn(RULE)
    engine.sync()
    indexed, looks = threading.Event(), []

    def is_indexed():
        looks.append(engine.index.reads)
        return indexed.is_set()

    def is_observed():
        with memory.state.read() as db:
            return not db.execute("SELECT count(*) FROM unobserved").get

    home = Home(str(engine.folder))
    memory = service.Memory(home, Config(), engine.archive, engine.index, Cleaner(), is_indexed)
    try:
        eventually(lambda: len(looks) >= 3)
        assert looks[0] == looks[2] and not memory.state.path.exists()
        indexed.set()
        eventually(lambda: memory.status().approved)
        eventually(is_observed)
        written, seen = memory.state.path.read_bytes(), len(looks)
        eventually(lambda: len(looks) >= seen + 3)
        assert memory.state.path.read_bytes() == written
    finally:
        memory.stop()


def test_a_request_to_distil_reads_nothing_that_the_background_is_reading(
    claude, engine, monkeypatch
):
    monkeypatch.setattr(service, "SETTLE_SECONDS", 0.01)
    sessions = [claude.session(day=day) for day in range(3)]
    for session in sessions:
        session.turn(RULE)
    engine.sync()
    distil_turn, read, asked = distiller.distil_turn, [], threading.Event()

    def waiting_at_first(history, cited):
        read.append(cited.session_id)
        if len(read) == 1:
            asked.wait()
        return distil_turn(history, cited)

    monkeypatch.setattr(distiller, "distil_turn", waiting_at_first)
    home = Home(str(engine.folder))
    memory = service.Memory(home, Config(), engine.archive, engine.index, Cleaner(), lambda: True)
    try:
        eventually(lambda: read)
        with ThreadPoolExecutor() as threads:
            request = threads.submit(memory.distil_now, None)
            eventually(lambda: memory._hurry.locked() or len(read) > 1)
            asked.set()
            assert request.result().sessions == 2
        assert read == [session.id for session in sessions]
    finally:
        asked.set()
        memory.stop()


def test_distilling_is_not_over_until_the_sessions_are_compared(claude, engine, monkeypatch):
    monkeypatch.setattr(service, "SETTLE_SECONDS", 0.01)
    claude.session().turn(RULE)
    engine.sync()
    comparing, may_end = threading.Event(), threading.Event()

    def slowly(history, project):
        comparing.set()
        may_end.wait()
        return []

    monkeypatch.setattr(distiller, "observations", slowly)
    home = Home(str(engine.folder))
    memory = service.Memory(home, Config(), engine.archive, engine.index, Cleaner(), lambda: True)
    try:
        eventually(comparing.is_set)
        assert (memory.backlog(None), memory.backlog(["/work/elsewhere"])) == (1, 0)
        may_end.set()
        eventually(lambda: not memory.backlog(None))
    finally:
        may_end.set()
        memory.stop()


def test_a_project_that_cannot_be_compared_holds_up_no_other(claude, engine, monkeypatch):
    claude.session("/work/a").turn(RULE)
    claude.session("/work/b").turn(RULE)
    engine.sync()
    compared = []

    def failing(history, project):
        compared.append(project.path)
        raise ValueError("an observer's bug")

    monkeypatch.setattr(distiller, "observations", failing)
    home = Home(str(engine.folder))
    memory = service.Memory(home, Config(), engine.archive, engine.index, Cleaner(), lambda: False)
    try:
        memory.distil_now(None)
        assert (compared, memory.backlog(None)) == (["/work/a", "/work/b"], 0)
    finally:
        memory.stop()


def test_a_session_that_cannot_be_distilled_is_tried_again_only_when_it_goes_on(
    claude, engine, monkeypatch
):
    monkeypatch.setattr(service, "SETTLE_SECONDS", 0.01)
    monkeypatch.setattr(service, "LOOK_SECONDS", 0.01)
    odd, distil_turn, tries, looks = claude.session(), distiller.distil_turn, [], []
    odd.turn("Never log card numbers.")
    claude.session(day=1).turn(RULE)
    engine.sync()

    def failing_once(history, cited):
        tries.append(cited.session_id)
        if tries == [odd.id]:
            raise ValueError("a finder's bug")
        return distil_turn(history, cited)

    def is_indexed():
        looks.append(None)
        return True

    monkeypatch.setattr(distiller, "distil_turn", failing_once)
    home = Home(str(engine.folder))
    memory = service.Memory(home, Config(), engine.archive, engine.index, Cleaner(), is_indexed)
    try:
        eventually(lambda: memory.status().approved)
        seen = len(looks)
        eventually(lambda: len(looks) >= seen + 5)
        assert (tries.count(odd.id), memory.status().approved, memory.backlog(None)) == (1, 1, 0)
        odd.turn("carry on")
        engine.sync()
        eventually(lambda: memory.status().approved == 2)
    finally:
        memory.stop()


def test_a_lesson_is_masked_outlives_a_reindex_and_goes_with_its_session(claude, recall):
    session, secret = claude.session(), "ghp_" + "a1B2c3D4e5F6" * 3
    session.turn(f"Never paste {secret} into the ledger config.")
    claude.session(day=1).turn(RULE)
    with recall.client() as client:
        client.distil()
        kept, masked = client.lessons().results
        assert masked.text.startswith("Never paste") and masked.text.endswith("ledger config.")
        assert secret.encode() not in (recall.folder / "state.db").read_bytes()
        client.pin_lessons(kept.id)

        recall.run("reindex")
        client.distil()
        assert [(n.id, n.pinned) for n in client.lessons().results] == [
            (kept.id, True),
            (masked.id, False),
        ]
        assert client.search("paste ledger config").results[0].lesson.id == masked.id

        recall.run("forget", session.id, "--yes")
        client.distil()
        assert texts(client) == [RULE]
        assert b"Never paste" not in (recall.folder / "state.db").read_bytes()


@pytest.mark.usefixtures("waiting")
def test_a_lesson_that_waits_is_not_recalled_until_it_is_approved(recall):
    with recall.client() as client:

        def recalled(session):
            hits = client.search("short branch names").results
            return [
                any(hit.lesson for hit in hits),
                "[preference," in hook(client, "UserPromptSubmit", session, prompt="branch names"),
                "I prefer short"
                in recall.run("memory", "search", "branch", "--project-dir", SHOP).stdout,
            ]

        assert recalled("before") == [False] * 3
        client.approve_lessons(client.lessons().results[-1].id)
        assert recalled("after") == [True] * 3
        assert client.status().memory.model_budget is None


def test_a_lesson_is_recalled_and_strengthened_until_it_is_contradicted(claude, recall):
    session, prompt = claude.session(), "seed the ledger and apply migrations"
    turn = session.turn(RULE)
    with recall.client() as client:
        assert client.distil().sessions <= 1
        [lesson] = client.lessons().results
        [hit] = client.search("ledger migrations seed", session_id="a", sessions="all").results
        assert (hit.recall_id, hit.lesson.id) == (f"{session.id}:{turn}", lesson.id)
        client.search("ledger migrations seed", session_id="a", sessions="all")
        given = hook(client, "UserPromptSubmit", "b", prompt=prompt)
        assert given.count(RULE) == 1 and lesson.id in given
        assert hook(client, "UserPromptSubmit", "b", prompt=prompt) == ""
        used = client.lesson(lesson.id)
        assert used.uses == 2 and used.strength > lesson.strength + 1.9

        client.invalidate_lessons(lesson.id)
        assert hook(client, "UserPromptSubmit", "c", prompt=RULE) == ""
        assert client.search("ledger migrations seed").results[0].lesson is None
        assert client.search_memory("ledger", project_dir=SHOP).count == 0
        client.approve_lessons(lesson.id)
        assert client.search_memory("ledger", project_dir=SHOP).results[0].id == lesson.id


def test_a_preference_is_recalled_by_the_tool_or_the_step_that_it_governs(claude, recall):
    pnpm, main = "Always use pnpm, never npm.", "Never push directly to main."
    session = claude.session()
    session.turn(pnpm), session.turn(main)
    with recall.client() as client:
        client.distil()
        for prompt, rules in [
            ("install lodash with npm", [pnpm]),
            ("ok, push it", [main]),
            ("go and rename the cart page", []),
        ]:
            given = hook(client, "UserPromptSubmit", prompt, prompt=prompt)
            assert [rule for rule in (pnpm, main) if rule in given] == rules
        assert [m.text for m in client.search_memory("push", project_dir=SHOP).results] == [main]


def test_a_reversed_preference_leaves_the_digest_and_is_marked_in_search(claude, recall):
    old, new = "Always use pnpm, never npm.", "From now on always use npm, never pnpm."
    claude.session().turn(old, "I will stick to pnpm.")
    with recall.client() as client:
        client.distil()
        assert old in hook(client, "SessionStart", "before", source="startup")
        claude.session(day=1).turn(new)
        client.status(wait=True)
        client.distil()
        digest = hook(client, "SessionStart", "after", source="startup")
        assert new in digest and old not in digest
        current, stale = client.search("pnpm or npm").results
        assert (current.lesson.text, current.superseded_by, stale.lesson) == (new, None, None)
        assert (stale.superseded_by.recall_id, stale.superseded_by.text) == (current.recall_id, new)


def test_a_note_ranks_in_its_own_project_and_time(claude, recall):
    claude.session().turn("the deploy is slow", "The VPN is not why.")
    claude.session("/work/blog").turn("deploy the blog")
    with recall.client() as client:
        note = client.add_note("Deploys need the office VPN.", project_dir=SHOP)

        def found(**options):
            return [hit.recall_id for hit in client.search("deploy vpn", **options).results]

        assert found(project_dir=SHOP)[0] == found()[0] == note.id
        assert found(limit=1) == [note.id]
        for elsewhere in ({"project_dir": "/work/blog"}, {"until": "1h ago"}, {"branch": "main"}):
            assert note.id not in found(**elsewhere)
        assert note.text in recall.run("query", "deploy vpn").stdout
        assert recall.json("query", "--id", note.id)["results"][0]["text"] == note.text

        later = client.add_note("Deploys no longer need the office VPN.", project_dir=SHOP)
        assert [(old.id, old.invalidated_by) for old in later.replaced] == [(note.id, later.id)]
        assert found()[0] == later.id and note.id not in found()


def test_a_note_on_an_error_answers_its_failure(recall):
    with recall.client() as client:
        client.add_note("On ECONNREFUSED from the ledger gateway, start docker.", project_dir=SHOP)
        error = "Error: connect ECONNREFUSED ledger gateway"
        assert "start docker" in hook(client, "PostToolUseFailure", error=error)
        other = "Error: ledger schema version mismatch"
        assert hook(client, "PostToolUseFailure", "other", error=other) == ""


def test_a_past_turn_is_captured_with_its_provenance_and_forgotten(claude, recall):
    session, answer = claude.session(), "Webhook retries back off, as the gateway throttles."
    turn = session.turn("Slow down webhook retries", answer)
    add = "memory", "add", "--project-dir", SHOP
    captured = recall.json(*add, "--query", "webhook retries gateway")
    [source] = captured["sources"]
    assert (captured["kind"], source["recallId"]) == ("excerpt", f"{session.id}:{turn}")
    assert answer in source["quote"] == captured["text"]
    assert (
        "found by “webhook retries gateway”" in recall.run("memory", "show", captured["id"]).stdout
    )
    own = recall.json(*add, "Mind the limit.", "--source", turn)
    assert own["sources"][0]["quote"] == f"Slow down webhook retries → {answer}"
    assert "looks like an answer" in recall.error(*add, "--query", "zeppelin hangar")

    recall.run("forget", session.id, "--yes")
    assert [n["text"] for n in recall.json("memory", "list", "--all")["results"]] == [own["text"]]
    assert b"gateway" not in (recall.folder / "state.db").read_bytes()


@pytest.fixture
def waiting(claude, recall):
    session = claude.session()
    for liked in ("short branch names", "tables in reports", "metric units", "dark charts"):
        session.turn(f"I prefer {liked}")
    recall.run("memory", "distil", "--all")


@pytest.mark.parametrize("action", ["list", "distil"])
def test_an_empty_answer_names_its_project(recall, action):
    assert f"for {recall.cwd}; --all" in recall.run("memory", action).stdout
    assert "--all" not in recall.run("memory", action, "--all").stdout


@pytest.mark.usefixtures("waiting")
def test_review_asks_on_a_terminal_and_lists_elsewhere(recall):
    review = "memory", "review", "--all"
    assert recall.run(*review).stdout.count("I prefer") == 4
    ours, theirs = pty.openpty()
    os.write(ours, b"what\na\nd\ne\nUse tables.\nq\n")
    command, environment = recall.command(*review), recall.environment
    subprocess.run(command, stdin=theirs, stdout=theirs, env=environment, check=True, timeout=60)
    os.close(ours)
    os.close(theirs)
    assert [
        (n["text"], n["status"]) for n in recall.json("memory", "list", "--all")["results"]
    ] == [
        ("I prefer dark charts.", "approved"),
        ("Use tables.", "approved"),
        ("I prefer short branch names.", "pending"),
    ]


@pytest.mark.usefixtures("waiting")
def test_prune_names_what_goes_first_and_removes_it_only_when_told(recall):
    oldest, second, third, newest = (
        n["id"] for n in recall.json("memory", "list", "--all")["results"][::-1]
    )
    recall.run("memory", "pin", oldest)
    recall.run("memory", "approve", second)
    prune = "memory", "prune", "--project-dir", SHOP
    assert [n["id"] for n in recall.json(*prune)["results"]] == [third, newest, second]
    assert "Would prune 2 of 4" in recall.run(*prune, "--keep", "2").stdout
    assert "Pruned 3 of 4" in recall.run(*prune, "--keep", "0", "--yes").stdout
    assert [n["id"] for n in recall.json("memory", "list", "--all")["results"]] == [oldest]


def test_status_shows_the_models_budget(claude, recall):
    command = [sys.executable, "-c", "pass"]
    configure(recall, f"distil = false\nmodel_command = {command}\nmodel_calls_per_day = 3")
    claude.session().turn(RULE)
    assert recall.json("memory", "distil", "--all") == {"sessions": 1, "approved": 1, "pending": 0}
    assert "1 of today's 3" in recall.run("status").stdout
