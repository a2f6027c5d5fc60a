"""Real damage to the archive: what it costs, how it is found, and how it is mended."""

import fcntl
import io
import json
import os
import random
import shutil
from contextlib import closing

import apsw
import pytest
from support.damage import DAMAGE, SEGMENT_DAMAGE, flip

from recalld.archive.capture import Capture
from recalld.archive.frames import SEGMENT_BYTES
from recalld.archive.machine import read_machine
from recalld.archive.segments import Segments
from recalld.archive.store import Archive
from recalld.errors import ArchiveDamage
from recalld.ingest.checking import CHECK_EVERY_SECONDS, Checker, WeeklyCheck
from recalld.state.database import State

WORDS = ("alpha", "bravo", "charlie")
SEGMENTS = [f"{number * SEGMENT_BYTES:012d}.zst" for number in range(3)]


@pytest.fixture
def long_session(claude, engine):
    """A turn in each of three segments."""
    session = claude.session()
    for word in WORDS:
        session.turn(word, f"About {word}.")
        while word != WORDS[-1] and session.path.stat().st_size % SEGMENT_BYTES < 3_500_000:
            session.add("progress", data={"output": "x" * 500_000})
        session.add("progress", data={"output": "x" * 900_000})
    engine.sync()
    return session


def segment(engine, number):
    [path] = engine.archive.folder.rglob(SEGMENTS[number])
    return path


@pytest.mark.parametrize("number", [0, 2])
@pytest.mark.parametrize("how", SEGMENT_DAMAGE)
def test_a_damaged_segment_is_named_and_mended_from_the_source(engine, long_session, how, number):
    content, path = engine.content(), segment(engine, number)
    sound = path.read_bytes()
    assert engine.check() == []
    SEGMENT_DAMAGE[how](path)
    assert engine.check() == [(path.name, True)]
    assert path.read_bytes() == sound
    assert engine.check() == []
    assert engine.content() == content


@pytest.mark.parametrize("how", [*DAMAGE, "bit in the header"])
def test_the_quick_check_finds_damage_to_the_structure(engine, long_session, how):
    SEGMENT_DAMAGE[how](segment(engine, 1))
    assert engine.check(deep=False) == [(SEGMENTS[1], True)]


@pytest.mark.parametrize("number", range(3))
@pytest.mark.parametrize("how", ["deleted", "bit in the data"])
def test_without_a_source_a_bad_segment_costs_only_itself(home, engine, long_session, how, number):
    original = long_session.path.read_bytes()
    long_session.path.unlink()
    SEGMENT_DAMAGE[how](segment(engine, number))
    others = [word for word in WORDS if word != WORDS[number]]

    for without_index in (False, True):
        engine.restart(without_index)
        said = [turn for turn in engine.said(long_session.id) if turn]
        assert said == [[("prompt", word), ("reply", f"About {word}.")] for word in others]
        assert engine.check() == [(SEGMENTS[number], False)]
        assert SEGMENTS[number] in str(engine.pipeline.damage)
    assert all(map(engine.turns, WORDS))  # the index's copy was rescued
    assert not engine.pipeline.problems

    [file] = engine.restore(home / "out")
    assert (file.outcome, SEGMENTS[number] in file.note) == ("partial", True)
    [restored] = [path.read_bytes() for path in (home / "out").rglob("*.jsonl")]
    start, end = number * SEGMENT_BYTES, (number + 1) * SEGMENT_BYTES
    assert len(restored) == len(original)
    assert restored[:start] + restored[end:] == original[:start] + original[end:]


def test_what_was_indexed_around_damage_is_read_again_once_it_is_mended(home, engine, long_session):
    content = engine.content()
    long_session.path.rename(home / "backup")
    segment(engine, 1).unlink()
    engine.restart(without_index=True)
    assert engine.turns("bravo") == []
    (home / "backup").rename(long_session.path)
    assert engine.check() == [(SEGMENTS[1], True)]
    assert engine.content() == content
    assert not engine.pipeline.damage


def test_a_rebuild_mends_what_it_cannot_read(engine, long_session):
    content = engine.content()
    flip(segment(engine, 1), 40)
    engine.restart(without_index=True)
    assert engine.content() == content
    assert engine.check() == []


@pytest.mark.parametrize("number", [1, 2])
def test_a_source_that_has_changed_is_not_taken_for_the_lost_bytes(engine, long_session, number):
    changed = long_session.path.read_bytes().replace(
        WORDS[number].encode(), WORDS[number].upper().encode()
    )
    stamp = long_session.path.stat()
    long_session.path.write_bytes(changed)
    os.utime(long_session.path, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    SEGMENT_DAMAGE["bit in the data"](segment(engine, number))
    assert engine.check() == [(SEGMENTS[number], False)]


def test_other_bytes_do_not_take_the_place_of_a_lost_end(engine, long_session):
    segment(engine, 2).unlink()
    content = long_session.path.read_bytes()
    long_session.path.write_bytes(content[: content.index(b"\n", 2 * SEGMENT_BYTES) + 1])
    long_session.turn("delta", "A longer reply than the one that stood here.")
    for without_index in (False, True):
        said = [turn[0][1] for turn in engine.said(long_session.id) if turn]
        assert said == ["alpha", "bravo", "delta"]
        engine.restart(without_index)
        assert engine.check() == [(SEGMENTS[2], False)]


def test_an_append_cut_short_at_any_byte_loses_nothing_and_is_done_again(home):
    segments, first, both = Segments(home / "g"), b"first\n", b"first\n" + b"second\n" * 9
    segments.append_from(io.BytesIO(first), len(first))
    before = segments.stored(0)
    segments.append_from(io.BytesIO(both), len(both))
    after = segments.stored(0)
    for size in range(len(before), len(after)):
        for unwritten in (b"", bytes(len(after) - size)):  # a kill, and a power cut
            if (torn := after[:size] + unwritten) == after or (
                unwritten and size > len(after) - 17
            ):
                continue
            segments.path(0).write_bytes(torn)
            reopened = Segments(segments.folder)
            assert b"".join(reopened.read()) == first
            reopened.append_from(io.BytesIO(both), len(both))
            assert segments.stored(0) == after


def test_a_torn_frame_is_no_damage_even_if_its_source_is_gone(claude, engine):
    session = claude.session()
    session.turn("kept")
    engine.sync()
    sound = segment(engine, 0).read_bytes()
    segment(engine, 0).write_bytes(sound + sound[:50])
    session.path.unlink()
    assert engine.check() == []
    assert segment(engine, 0).read_bytes() == sound


def test_a_damaged_end_is_not_written_over(claude, engine):
    session = claude.session()
    session.turn("the only copy")
    engine.sync()
    flip(segment(engine, 0), -28)
    damaged = segment(engine, 0).read_bytes()
    session.path.write_bytes(session.line("something else"))
    assert engine.generations(session)[1] == session.path.read_bytes()
    assert [p.read_bytes() for p in engine.archive.folder.rglob("*@1/*.zst")] == [damaged]


@pytest.mark.parametrize("how", ["rewritten", "truncated", "deleted"])
def test_a_source_that_changes_while_it_is_read_never_mixes_two_contents(home, how):
    old, new = (random.Random(seed).randbytes(SEGMENT_BYTES + 9000) for seed in (1, 2))
    path = home / "source"
    path.write_bytes(old)

    class Changing(io.FileIO):
        def read(self, size):
            data = super().read(size)
            if how == "deleted":
                path.unlink(missing_ok=True)
            else:
                path.write_bytes(new if how == "rewritten" else b"")
            return data

    segments = Segments(home / "g")
    with Changing(path) as source:
        segments.append_from(source, len(old))
    kept = old if how == "deleted" else old[:SEGMENT_BYTES]
    assert b"".join(Segments(home / "g").read()) == kept


@pytest.mark.parametrize("without_index", [False, True])
@pytest.mark.parametrize("how", DAMAGE)
def test_a_manifest_is_rebuilt_though_the_sources_are_gone(claude, engine, how, without_index):
    session = claude.session()
    session.turn("an earlier life")
    engine.sync()
    session.path.write_bytes(session.line("this life"))
    session.subagent("a1").turn("look")
    session.subagent("a2", flat=True).turn("look again")
    session.side_file("tool-results/a b.txt", b"output")
    for path in ("plans/a.md", f"tasks/{session.id}/1.json"):
        (claude.root / path).parent.mkdir(parents=True)
        (claude.root / path).write_text(path)
    files, content = claude.files(), engine.content()
    shutil.rmtree(claude.root)
    for manifest in list(engine.archive.folder.rglob("manifest.json")):
        DAMAGE[how](manifest)

    engine.restart(without_index)
    assert engine.check() == ([] if without_index else [("manifest.json", True)] * 2)
    assert engine.content() == content
    engine.restore(claude.root)
    assert claude.files() == files


@pytest.mark.parametrize("by", ["check", "restart"])
def test_a_session_folder_that_was_deleted_is_noticed_and_mended(claude, engine, by):
    session = claude.session()
    session.turn("hello")
    shutil.rmtree(engine.stored(session).folder)
    if by == "check":
        assert engine.check(deep=False) == [("manifest.json", True), (SEGMENTS[0], True)]
    else:
        engine.restart()
    assert engine.generations(session) == [session.path.read_bytes()]


@pytest.mark.parametrize("how", DAMAGE)
def test_a_lost_marker_does_not_start_a_second_copy(claude, engine, how):
    claude.session().turn("hello")
    engine.sync()
    DAMAGE[how](engine.archive.folder / "archive.json")
    assert engine.check() == [("archive.json", True)]
    DAMAGE[how](engine.archive.folder / "archive.json")
    engine.restart(without_index=True)
    assert (engine.archive.machine, engine.counts().files, engine.check()) == ("here", 1, [])


def test_a_lost_marker_is_not_guessed_among_several_machines(home):
    for machine in ("one", "two"):
        (home / "archive" / machine).mkdir(parents=True)
    with pytest.raises(ArchiveDamage, match=r"archive\.json.*one, two"):
        Archive(home / "archive")


@pytest.mark.parametrize("without_index", [False, True])
def test_a_tailed_file_ends_as_small_as_one_read_whole(claude, engine, without_index):
    session = claude.session()
    for number in range(60):
        session.turn(f"question {number}")
        engine.sync()
    tailed = engine.counts().archive_bytes
    os.utime(session.path, (1, 1))
    engine.restart(without_index)
    engine.sync()
    engine.pipeline.queue_idle(120)
    assert engine.generations(session) == [session.path.read_bytes()]

    whole = Segments(engine.folder / "whole")
    with open(session.path, "rb") as source:
        whole.append_from(source, session.path.stat().st_size)
    assert engine.counts().archive_bytes == whole.stored_size() < tailed / 3


@pytest.mark.parametrize("has_source", [True, False])
def test_a_repack_mends_a_damaged_segment_or_else_leaves_it_as_it_is(claude, engine, has_source):
    session = claude.session()
    for number in range(4):
        session.turn(f"question {number}")
        engine.sync()
    flip(segment(engine, 0), -30)
    damaged = segment(engine, 0).read_bytes()
    if not has_source:
        session.path.unlink()
    engine.pipeline.queue_idle(0)
    engine.sync()
    if has_source:
        assert engine.generations(session) == [session.path.read_bytes()]
    else:
        assert segment(engine, 0).read_bytes() == damaged
        assert engine.pipeline.damage


def test_a_lost_plan_is_noticed_with_no_index_to_tell(claude, engine):
    plan = claude.root / "plans/a.md"
    plan.parent.mkdir()
    plan.write_text("the plan")
    os.utime(plan, (1, 1))
    engine.sync()
    plan.unlink()
    segment(engine, 0).unlink()
    engine.restart(without_index=True)
    assert engine.check() == [(SEGMENTS[0], False)]


def test_a_rewrite_that_keeps_size_and_time_is_noticed_and_a_chmod_is_no_rewrite(
    home, claude, engine
):
    session = claude.session()
    session.turn("alpha")
    os.utime(session.path, (1, 1))
    first = session.path.read_bytes()
    engine.sync()
    engine.pipeline.queue_idle(0)
    session.path.chmod(0o640)
    os.link(session.path, home / "link")
    assert engine.generations(session) == [first]

    engine.restart()
    known = session.path.stat().st_ctime_ns
    while session.path.stat().st_ctime_ns == known:  # the file system's clock is coarse
        session.path.write_bytes(first.replace(b"alpha", b"omega"))
        os.utime(session.path, (1, 1))
    assert engine.generations(session) == [first, session.path.read_bytes()]


def test_check_exits_1_and_names_the_file(claude, recall):
    session = claude.session()
    session.turn("needle")
    recall.run("status", "--wait")
    assert "no damage" in recall.run("check", "--deep").stdout
    [path] = recall.folder.rglob("*.zst")
    flip(path, 40)
    assert str(path) in recall.error("check", "--deep")
    assert recall.json("check", "--deep")["ok"]

    session.path.unlink()
    flip(path, 40)
    [damage] = recall.json("check", "--deep", code=1)["damage"]
    assert (damage["path"], damage["mended"]) == (str(path), False)
    assert str(path) in recall.run("show", session.id).stdout
    recall.run("stop")
    assert str(path) in recall.json("status")["problems"][0]
    assert str(path) in recall.error("restore", session.id)


def test_a_file_restored_with_holes_never_passes_for_the_original(claude, engine, long_session):
    original, backup = long_session.path.read_bytes(), segment(engine, 1).read_bytes()
    damaged = segment(engine, 1)
    long_session.path.unlink()
    flip(damaged, 40)
    for _ in range(2):
        assert [file.outcome for file in engine.restore(claude.root)] == ["partial"]
        engine.sync()

    damaged.write_bytes(backup)
    long_session.path.unlink()
    assert [file.outcome for file in engine.restore(claude.root)] == ["restored"]
    assert long_session.path.read_bytes() == original


def test_a_session_resumed_with_holes_stays_partial_and_heals(claude, engine, long_session):
    original, damaged = long_session.path.read_bytes(), segment(engine, 2)
    backup = damaged.read_bytes()
    long_session.path.unlink()
    damaged.unlink()
    assert engine.check() == [(SEGMENTS[2], False)]
    assert [file.outcome for file in engine.restore(claude.root)] == ["partial"]
    long_session.write(more := long_session.line("delta"))
    assert [file.outcome for file in engine.restore(claude.root)] == ["partial"]
    assert engine.check() == [(SEGMENTS[2], False)]

    damaged.write_bytes(backup)
    long_session.path.unlink()
    assert engine.check() == []
    assert [file.outcome for file in engine.restore(claude.root)] == ["restored"]
    assert long_session.path.read_bytes() == original + more
    engine.restart(without_index=True)
    assert [len(engine.turns(word)) for word in (*WORDS, "delta")] == [1] * 4
    assert not list(engine.archive.folder.rglob("rescued.json"))


def test_filler_does_not_pass_in_an_archive_that_never_had_the_original(home, claude, engine):
    session = claude.session()
    session.turn("before the hole")
    session.write(bytes(300) + b"\n" + session.line("after the hole"))
    assert [file.outcome for file in engine.restore(home / "out")] == ["partial"]


@pytest.mark.parametrize("lost", ["segment", "folder"])
@pytest.mark.parametrize("first", ["check", "reindex", "restore", "restart"])
def test_a_loss_stays_known_and_its_prose_stays_searchable(claude, recall, lost, first):
    session = claude.session()
    session.turn("Where do the herons nest?", "By the weir.")
    session.run("make ibis", "error: no egret", failed=True)
    session.edit("/work/shop/a.py", "old", "stork")
    recall.run("status", "--wait")
    session.path.unlink()
    recall.run("status", "--wait")
    [path] = recall.folder.rglob("*.zst")
    shutil.rmtree(path.parents[1] if lost == "folder" else path.parent)
    steps = {
        "check": lambda: recall.run("check", code=1),
        "reindex": lambda: recall.run("reindex"),
        "restore": lambda: recall.run("restore", session.id, code=1),
        "restart": lambda: recall.run("stop"),
    }
    for step in (first, "restart", "restore", "check", "reindex", "restore"):
        steps[step]()
        recall.run("status", "--wait")
    session.path.unlink()
    recall.run("stop")
    (recall.folder / "index.db").unlink()

    assert str(path) in recall.json("status", "--wait")["problems"][0]
    assert recall.json("restore", session.id, code=1)["files"][0]["outcome"] == "partial"
    assert [d["mended"] for d in recall.json("check", "--deep", code=1)["damage"]] == [False]
    for word in ("herons", "weir"):
        assert recall.json("query", word)["count"] == 1


def test_damage_to_a_side_file_outlives_the_index(claude, engine):
    session = claude.session()
    source = session.side_file("tool-results/a.txt", random.Random(1).randbytes(900))
    engine.sync()
    source.unlink()
    flip(segment(engine, 0), 400)
    assert engine.check() == [(SEGMENTS[0], False)]
    engine.restart(without_index=True)
    engine.sync()
    assert SEGMENTS[0] in str(engine.pipeline.damage)
    assert engine.check(deep=False) == [(SEGMENTS[0], False)]


def test_no_flipped_bit_changes_what_a_json_file_says(claude, engine):
    session = claude.session()
    session.turn("hello")
    stored = engine.stored(session)
    engine.capture(on=False, project="/work/blog")
    (engine.archive.folder / "archive.json").unlink()
    engine.archive.mend_marker()

    def manifest():
        try:
            return stored.load()
        except ArchiveDamage:
            return None

    def gaps():
        return None if (found := Capture.load(engine.archive)).damage else found.gaps

    for path, read in {
        stored.manifest_path: manifest,
        engine.archive.folder / "capture.json": gaps,
        engine.archive.folder / "archive.json": lambda: read_machine(engine.archive.folder),
    }.items():
        sound = path.read_bytes()
        assert read()
        for bit in range(len(sound) * 8):
            flipped = bytearray(sound)
            flipped[bit // 8] ^= 1 << bit % 8
            path.write_bytes(flipped)
            assert read() is None, flipped
        path.write_bytes(sound)


def test_files_from_before_checksums_gain_one(claude, recall):
    archive = recall.folder / "archive"
    shutil.copytree(os.path.join(os.path.dirname(__file__), "samples/archive/1"), archive)
    paths = [*archive.glob("*.json"), *archive.rglob("manifest.json")]
    before = [json.loads(path.read_text()) for path in paths]
    assert recall.json("status", "--wait")["problems"] == []
    after = [json.loads(path.read_text()) for path in paths]
    assert [new.keys() - old.keys() for old, new in zip(before, after, strict=True)] == [
        {"crc32"}
    ] * len(paths)


def test_the_archive_is_checked_unasked_once_a_week(home, claude, engine):
    claude.session().turn("hello")
    engine.sync()
    sound = segment(engine, 0).read_bytes()
    flip(segment(engine, 0), 40)
    checker = Checker(engine.archive, engine.index, engine.pipeline.sources.roots, deep=True)
    engine.is_idle, last_run = True, home / "last-check"
    weekly = WeeklyCheck(checker, engine, last_run)
    weekly.stop()
    weekly.run_if_due()
    assert segment(engine, 0).read_bytes() != sound
    os.utime(last_run, (0, last_run.stat().st_mtime - CHECK_EVERY_SECONDS))
    weekly.run_if_due()
    assert segment(engine, 0).read_bytes() == sound


def test_what_cannot_be_made_again_is_flushed_through_the_drive(home, claude, engine, monkeypatch):
    with State(home / "state.db").read() as db:
        assert (db.pragma("fullfsync"), db.pragma("synchronous")) == (1, 3)
    flushed = []
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", lambda file, command: flushed.append(os.fstat(file).st_ino))
    session = claude.session()
    for prompt in ("one", "two"):
        session.turn(prompt)
        engine.sync()
    flushed.clear()
    engine.pipeline.queue_idle(0)
    engine.sync()
    [folded] = engine.archive.folder.rglob("*.zst")
    # The repack and the folding each replaced archived bytes, and so did the manifest's new size.
    assert folded.stat().st_ino == flushed[-1] and len(flushed) == 3


@pytest.mark.parametrize("lost", ["segment", "folder"])
def test_an_upgrade_does_not_drop_what_only_the_old_index_has(claude, recall, lost):
    session = claude.session()
    session.turn("Where do the herons nest?")
    recall.run("status", "--wait")
    recall.run("stop")
    session.path.unlink()
    [path] = recall.folder.rglob("*.zst")
    shutil.rmtree(path.parents[1] if lost == "folder" else path.parent)
    with closing(apsw.Connection(str(recall.folder / "index.db"))) as db:
        db.execute("ALTER TABLE files DROP COLUMN has_text; PRAGMA user_version = 6")
    assert str(path) in recall.json("status", "--wait")["problems"][0]
    assert recall.json("query", "herons")["count"] == 1
