"""`forget` leaves none of a session's text in any file, and keeps it out."""

import io
import json

import pytest
from support.damage import files_holding

from recalld.archive.names import session_name
from recalld.archive.store import Archive, SessionKey
from recalld.history.traces import find_traces
from recalld.ingest.forgetting import forget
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
    assert [s["sessionId"] for s in recall.json("sessions")["results"]] == [sessions[3].id]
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
        traces = find_traces(history.db, engine.archive, {session.id}, True, False)
    assert [key.session for key in traces.keys] == [session.id]
    assert other.id in traces.notes[0]


def test_the_index_ends_as_if_the_session_had_never_been(claude, engine):
    session = secretive(claude)
    fork = session.fork()
    session.reply("only in the original")
    fork.turn("only in the fork")
    claude.session().turn("unrelated")
    key = SessionKey("here", "claude", session.id)
    engine.exclusively(lambda: forget(engine.archive, engine.index, [key]))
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
    assert json.loads(written.read_text()).keys() == {"agent", "session", "time"}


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
