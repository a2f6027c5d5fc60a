"""`forget` leaves none of a session's text in any file, and keeps it out."""

import io
import json
import os
import shutil
import subprocess
from functools import partial

import pytest
from support.damage import files_holding, small_disk

from recalld.archive.names import session_name
from recalld.archive.store import Archive, SessionKey
from recalld.history.traces import find_traces
from recalld.ingest.forgetting import erase_forgotten
from recalld.transcripts.model import Role

# Each is a term of its own. FTS5 stores only what a term adds to the one before it, so the search
# is for their common end.
SECRET = "qzxjvkw"


def secretive(claude, **options):
    """Put the secret into every kind of place that the index keeps text in."""
    session = claude.session(cwd=f"/work/a{SECRET}", branch=f"b{SECRET}", slug="plan", **options)
    session.turn(f"c{SECRET}", f"d{SECRET}")
    session.think(f"e{SECRET}")
    session.run(f"make f{SECRET}", f"error: g{SECRET}", failed=True)
    session.run(f"git commit -m h{SECRET}", f"[main 1a2b3c4] h{SECRET}")
    session.edit(f"/work/i{SECRET}.py", "old", f"j{SECRET}")
    session.note("custom-title", customTitle=f"k{SECRET}")
    session.note("summary", summary=f"l{SECRET}", leafUuid=session.last)
    session.note("pr-link", prUrl=f"https://example.com/m{SECRET}/pull/1")
    session.subagent("a1").turn(f"n{SECRET}")
    session.side_file("tool-results/x.txt", f"o{SECRET}".encode())
    session.call("Bash", command=f"p{SECRET}")  # these two wait in the reader's state
    session.note("queue-operation", operation="enqueue", content=f"r{SECRET}")
    for path in ("plans/plan.md", f"tasks/{session.id}/1.json"):
        (claude.root / path).parent.mkdir(parents=True, exist_ok=True)
        (claude.root / path).write_text(f"s{SECRET}")
    return session


def ids(reply):
    return [session["sessionId"] for session in reply["sessions"]]


def test_no_text_is_left_in_any_file_and_none_comes_back(claude, recall):
    kept = claude.session()
    kept.turn("needle")
    session = secretive(claude)
    hook = {"session_id": session.id, "cwd": session.cwd, "transcript_path": str(session.path)}
    recall.run("status", "--wait")
    recall.run("hook", input=json.dumps({**hook, "hook_event_name": "PreCompact"}))
    with recall.client() as client:
        for number in range(12):  # enough commits for FTS5 to merge, and to free pages
            session.turn(f"t{number}{SECRET}")
            client.status(wait=True)
    session.path.write_bytes(session.line(f"u{SECRET}"))  # a second generation
    sources = claude.files()
    recall.run("status", "--wait")
    holding = files_holding(recall.folder, SECRET)
    assert holding >= {"index.db-wal", "manifest.json", "000000000000.zst", "state.db"}

    assert "source is untouched" in recall.run("forget", session.id[:8], "--yes").stdout
    assert files_holding(recall.folder, SECRET) == set()
    assert claude.files() == sources

    session.turn(f"v{SECRET}")
    (claude.root / "plans/plan.md").write_text(f"w{SECRET}")
    recall.run("hook", input=json.dumps({**hook, "hook_event_name": "PreCompact"}))
    assert recall.json("query", "needle")["count"] == 1
    recall.run("stop")
    status = recall.json("reindex")
    assert (status["sessions"], status["files"], status["pending"]) == (1, 1, 0)
    assert files_holding(recall.folder, SECRET) == set()
    assert recall.json("check", "--deep")["ok"]
    assert "was forgotten" in recall.error("restore", session.id)
    assert recall.json("forget", session.id, "--yes")["files"] == 0


def test_it_shows_what_will_go_and_asks(claude, recall):
    session = claude.session()
    turn = session.turn("Retry policy")
    for answer in ("", "n\n"):
        refused = recall.run("forget", session.id, input=answer, code=1)
        assert "Retry policy" in refused.stdout
        assert "nothing was forgotten" in refused.stderr
    assert not recall.json("forget", session.id, "--dry-run")["forgotten"]
    for wrong in ([], [session.id, "--since", "today"], [f"{session.id}:{turn}"], ["--since="]):
        recall.error("forget", *wrong, "--yes", code=2)
    recall.error("forget", "--project-dir=", "--yes", code=2)
    assert "no session" in recall.error("forget", "nonesuch", "--yes")
    assert ids(recall.json("forget", "--project-dir", "/nowhere", "--yes")) == []
    assert recall.json("status")["sessions"] == 1

    assert recall.json("forget", session.id, input="y\n")["forgotten"]
    assert recall.json("status")["sessions"] == 0


def test_a_project_or_a_range_of_dates_takes_whole_sessions(claude, recall):
    places = [("/work/shop", 0), ("/work/shop", 5), ("/work/blog", 5), ("/work/blog", 9)]
    sessions = [claude.session(cwd, day) for cwd, day in places]
    for session in sessions:
        session.turn("hello")
    memory = sessions[0].path.parent / "memory/MEMORY.md"
    memory.parent.mkdir()
    memory.write_text(SECRET)
    dates = ["--since", "2026-03-06", "--until", "2026-03-08"]
    both = recall.json("forget", "--project-dir", "/work/shop", *dates, "--dry-run")
    assert (ids(both), both["derived"]) == ([sessions[1].id], [])
    assert set(ids(recall.json("forget", *dates, "--yes"))) == {sessions[1].id, sessions[2].id}
    project = recall.json("forget", "--project-dir", "/work/shop", "--with-derived", input="y")
    assert ids(project) == [sessions[0].id]
    assert [s["sessionId"] for s in recall.json("sessions", "--sessions", "all")["results"]] == [
        sessions[3].id
    ]
    assert files_holding(recall.folder, SECRET) == set()


@pytest.mark.parametrize("with_derived", [False, True])
def test_forks_notes_and_files_are_listed_and_go_only_if_asked(claude, recall, with_derived):
    session = claude.session()
    turn = session.turn(f"a{SECRET}")
    fork = session.fork()
    session.reply("zzonlyhere")
    (session.path.parent / "sessions-index.json").write_text(json.dumps({session.id: SECRET}))
    recall.run("status", "--wait")
    note = recall.json("memory", "add", f"b{SECRET}", "--source", f"{session.id}:{turn}")["id"]

    reply = recall.json("forget", session.id, "--yes", *["--with-derived"] * with_derived)
    derived = {found["kind"]: found for found in reply["derived"]}
    assert (derived["fork"]["id"], derived["note"]["id"]) == (fork.id, note)
    assert derived["file"]["title"].endswith("sessions-index.json")
    hits = recall.json("query", f"a{SECRET}")["results"]
    assert [hit["sessionId"] for hit in hits] == ([] if with_derived else [fork.id])
    assert files_holding(recall.folder, "onlyher") == set()
    left = set() if with_derived else {"state.db", "000000000000.zst"}
    assert {name for name in files_holding(recall.folder, SECRET) if "index" not in name} == left


def test_an_unrelated_session_that_holds_its_title_is_named_and_kept(claude, engine):
    session, other = claude.session(), claude.session()
    session.turn("hello")
    other.note("summary", summary="A greeting", leafUuid=session.last)
    with engine.history() as history:
        traces = find_traces(history.db, engine.archive, {session.id}, True, None)
    assert [key.session for key in traces.keys] == [session.id]
    assert other.id in traces.notes[0]


def test_the_index_ends_as_if_the_session_had_never_been(claude, engine):
    session = secretive(claude)
    fork = session.fork()
    session.reply("only in the original")
    fork.turn("only in the fork")
    claude.session().turn("unrelated")
    key = SessionKey("here", "claude", session.id)
    engine.sync()
    engine.archive.tombstones.add(key.agent, key.session, 1)
    engine.exclusively(lambda: erase_forgotten(engine.archive, engine.index))
    lived = engine.content()
    engine.restart(without_index=True)
    assert key not in [change.key for change in engine.pipeline.sources.rescan()]
    assert engine.content() == lived
    assert len(engine.sessions()) == 2


def test_a_tombstone_holds_no_text_and_is_enough_after_a_crash_or_from_another_machine(
    claude, recall
):
    session = claude.session()
    session.turn(f"a{SECRET}")
    recall.run("status", "--wait")
    recall.run("stop")
    tombstone = recall.folder / f"archive/elsewhere/.forgotten/claude/{session.id}.json"
    tombstone.parent.mkdir(parents=True)
    tombstone.touch()
    assert recall.json("status", "--wait")["sessions"] == 0
    assert files_holding(recall.folder, SECRET) == set()

    other = claude.session()
    other.turn("hello")
    recall.run("forget", other.id, "--yes")
    [written] = recall.folder.glob(f"archive/*/.forgotten/claude/{other.id}.json")
    assert json.loads(written.read_text()).keys() == {"agent", "session", "time", "records", "size"}


@pytest.mark.parametrize("was_forgotten", [False, True])
def test_a_copy_that_an_earlier_release_filed_without_an_owner_goes_too(
    claude, recall, was_forgotten
):
    session = claude.session()
    session.turn("hello")
    path = f"{session.path.relative_to(claude.root)}.superseded-1772442000000"
    archive, data = Archive(recall.folder / "archive"), session.line(SECRET)
    stray = archive.session(SessionKey(archive.machine, "claude", session_name("", path)))
    with stray.locked():
        manifest = stray.load()
        copy = stray.new_generation(manifest, path, Role.SIDE, str(claude.root), path)
        stray.save(manifest)
        stray.segments(copy.folder).append_from(io.BytesIO(data), len(data))
    if was_forgotten:
        archive.tombstones.add("claude", session.id, 1)
        recall.run("status", "--wait")
    else:
        assert recall.json("forget", session.id, "--yes")["derived"] == []
    assert files_holding(recall.folder, SECRET) == set()


RULES = {
    "found": "Always run the migrations before the seed script.",
    "approved": "Never log card numbers anywhere.",
    "pinned": "Always write commit messages in English.",
    "edited": "Never deploy the checkout service on a Friday.",
}


def with_lessons(claude, recall):
    """Return a session, and the ids of its lessons by what the user did to them."""
    session = claude.session()
    for rule in RULES.values():
        session.turn(rule)
    recall.run("status", "--wait")
    recall.run("memory", "distil", "--project-dir", session.cwd)
    ids = {lesson["text"]: lesson["id"] for lesson in lessons(recall)}
    ids = {name: ids[rule] for name, rule in RULES.items()}
    recall.run("memory", "approve", ids["approved"])
    recall.run("memory", "pin", ids["pinned"])
    recall.run("memory", "edit", ids["edited"], "Deploy early in the week.")
    return session, ids


def lessons(recall):
    return recall.json("memory", "list", "--project-dir", "/work/shop")["results"]


@pytest.mark.parametrize("with_derived", [False, True])
def test_the_preview_names_the_lessons_that_go_and_the_users_own_stay(claude, recall, with_derived):
    session, ids = with_lessons(claude, recall)
    preview = recall.json("forget", session.id, "--dry-run")
    assert {lesson["id"] for lesson in preview["lessons"]} == {ids["found"], ids["approved"]}
    assert {kept["id"] for kept in preview["derived"]} == {ids["pinned"], ids["edited"]}
    assert RULES["approved"] in recall.run("forget", session.id, "--dry-run").stdout

    recall.run("forget", session.id, "--yes", *["--with-derived"] * with_derived)
    left = {(found["text"], found["sources"][0]["quote"]) for found in lessons(recall)}
    assert left == (
        set() if with_derived else {(RULES["pinned"], ""), ("Deploy early in the week.", "")}
    )
    assert files_holding(recall.folder, "seed script", "card numbers", "Friday") == set()


def test_the_preview_lists_lessons_oldest_first(claude, recall):
    for day, rule in enumerate(RULES.values()):
        claude.session(day=day).turn(rule)
    recall.run("status", "--wait")
    recall.run("memory", "distil", "--project-dir", "/work/shop")
    preview = recall.json("forget", "--project-dir", "/work/shop", "--dry-run")
    assert [lesson["text"] for lesson in preview["lessons"]] == list(RULES.values())


def test_the_preview_says_of_which_sessions_the_archive_is_the_only_copy(claude, recall):
    whole, purged, restarted = sessions = [claude.session(day=day) for day in range(3)]
    for session in sessions:
        session.turn("hello")
    recall.run("status", "--wait")
    for session in (purged, restarted):
        session.path.unlink()
    restarted.turn("again")
    preview = recall.json("forget", "--project-dir", "/work/shop", "--dry-run")
    assert [session["onlyCopy"] for session in preview["sessions"]] == [False, True, True]
    assert "only copy" in recall.run("forget", "--project-dir", "/work/shop", "--dry-run").stdout
    assert "only copy" not in recall.run("forget", whole.id, "--dry-run").stdout


@pytest.mark.parametrize("daemon", ["running", "halted", "stopped"])
def test_it_works_on_a_full_disk(claude, recall, daemon):
    kept = claude.session(day=1)
    kept.turn("needle")
    with small_disk(recall) as disk:
        session, _ = with_lessons(claude, recall)
        if daemon == "stopped":
            recall.run("stop")
        disk.fill()
        if daemon == "halted":
            kept.turn("more")
            assert recall.json("status", "--wait")["problems"]
        recall.run("forget", session.id, "--yes")
        assert files_holding(disk.folder, "seed script", "card numbers") == set()
        assert recall.json("query", "needle")["count"] == 1


def test_without_any_room_it_changes_nothing(claude, recall):
    with small_disk(recall) as disk:
        session, _ = with_lessons(claude, recall)
        (disk.folder / "reserve").unlink()
        disk.fill()
        filler, before, refusals = disk.folder / "filler", lessons(recall), 0
        forget = partial(subprocess.run, capture_output=True, text=True, env=recall.environment)
        # With each page more it gets further, until it gets through.
        while (done := forget(recall.command("forget", session.id, "--yes"))).returncode:
            assert "nothing was forgotten" in done.stderr and "SQLError" not in done.stderr
            assert not list(disk.folder.glob("archive*/**/.forgotten/*/*"))
            assert lessons(recall) == before
            os.truncate(filler, filler.stat().st_size - 16_384)
            refusals += 1
        assert refusals and files_holding(disk.folder, "seed script") == set()


def test_what_a_crash_left_in_the_memory_goes_at_the_next_start(claude, recall):
    session, _ = with_lessons(claude, recall)
    recall.run("stop")
    Archive(recall.folder / "archive").tombstones.add("claude", session.id, 1)
    recall.run("status", "--wait")
    assert files_holding(recall.folder, "seed script") == set()


def test_losing_the_archive_brings_back_nothing_that_was_kept_out(claude, recall):
    forgotten, frozen, private = claude.session(), claude.session(), claude.session("/work/diary")
    forgotten.turn(SECRET)
    recall.run("forget", forgotten.id, "--yes")
    claude.session().turn(f"needle x{SECRET}4711")
    recall.run("secrets", "remove", "--yes", input=f"x{SECRET}4711")
    recall.run("capture", "off")
    frozen.turn(SECRET)
    recall.run("capture", "on")
    recall.run("capture", "off", "--project-dir", private.cwd)
    recall.run("stop")
    shutil.rmtree(recall.folder / "archive")
    private.turn(SECRET)
    assert recall.json("status", "--wait")["sessions"] == 1
    assert files_holding(recall.folder, SECRET) == set()
    assert list(recall.folder.glob(f"archive/*/.forgotten/claude/{forgotten.id}.json"))


def test_a_file_of_many_sessions_is_not_offered_for_deletion(claude, recall):
    line = {"display": "fix it", "timestamp": 1, "project": "/work/shop", "sessionId": "lost-one"}
    (path := claude.root / "history.jsonl").write_text(json.dumps(line) + "\n")
    reply = recall.json("forget", "lost-one", "--yes")
    assert reply["sources"] == []
    assert reply["notes"] == [f"{path} holds it among other sessions, and stays."]
