"""The archive is exact, stands alone, and follows files through moves and rewrites."""

import json
import os
import random
import shutil
import subprocess
import time

import msgspec
import pytest

from recalld.archive.frames import SEGMENT_BYTES
from recalld.archive.restore import restore_session
from recalld.transcripts.jsonl import LONG_LINE_BYTES, without_long_strings


def test_every_file_comes_back_exactly_with_sources_and_index_gone(claude, engine):
    session = claude.session()
    session.turn("why queues", "Backpressure.")
    session.subagent("a1").turn("look")
    session.subagent("a2", flat=True).turn("look again")
    session.side_file("tool-results/x.bin", random.Random(1).randbytes(SEGMENT_BYTES + 99))
    session.side_file("empty", b"")
    session.side_file(os.fsdecode(b"odd \xff" + b"n" * 240), b"odd name")
    session.write(b"\xff damaged and unfinished")
    for path in [
        "plans/a.md",
        f"tasks/{session.id}/1.json",
        "projects/p/memory/M.md",
        "projects/x",
    ]:
        (claude.root / path).parent.mkdir(parents=True, exist_ok=True)
        (claude.root / path).write_text(path)
    files, answer = claude.files(), engine.search("backpressure").results[0]

    shutil.rmtree(claude.root)
    engine.restart(without_index=True)
    assert engine.search("backpressure").results == [answer]
    assert {file.outcome for file in engine.restore(claude.root)} == {"restored"}
    assert claude.files() == files
    assert engine.search("backpressure").results == [answer]
    assert engine.counts().source_bytes == sum(map(len, files.values()))


@pytest.mark.skipif(not shutil.which("zstd"), reason="needs the zstd program")
def test_zstd_alone_recovers_a_tailed_file(claude, engine):
    session = claude.session()
    for number in range(5):
        session.user(random.Random(number).randbytes(SEGMENT_BYTES // 6).hex())
        engine.sync()
    segments = sorted(engine.archive.folder.rglob("*.zst"))
    assert [segment.name for segment in segments] == ["000000000000.zst", "000004194304.zst"]
    assert subprocess.check_output(["zstd", "-dc", *segments]) == session.path.read_bytes()


@pytest.mark.parametrize("how", ["truncated", "regrown", "replaced", "same size"])
def test_a_rewritten_file_keeps_its_old_bytes(claude, engine, how):
    session = claude.session()
    session.turn("kept")
    kept = session.path.read_bytes()
    session.turn("dropped")
    old = session.path.read_bytes()
    engine.sync()

    new = {"truncated": kept, "same size": old.replace(b"Done", b"DONE")}.get(how)
    new = new or kept + session.line("fresh " * 500)
    if how == "replaced":
        session.path.unlink()
    session.path.write_bytes(new)
    os.utime(session.path, (1, 1))
    assert engine.generations(session) == [old, new]
    assert [len(engine.turns(word)) for word in ("kept", "dropped")] == [1, how == "same size"]


def test_a_change_deep_in_a_large_growing_file_is_found_once_it_is_idle(claude, engine):
    session = claude.session()
    session.turn("alpha", "filler " * 100_000)
    engine.sync()
    session.path.write_bytes(session.path.read_bytes().replace(b"alpha", b"omega"))
    session.turn("more")
    engine.sync()
    engine.pipeline.queue_idle(0)
    assert engine.generations(session)[-1] == session.path.read_bytes()


def test_a_moved_session_is_stored_once_and_is_not_purged(home, claude, engine):
    session = claude.session()
    session.turn("before")
    engine.sync()
    moved = claude.session(cwd="/work/shop/.claude/worktrees/w", id=session.id)
    moved.path.parent.mkdir()
    session.path.rename(moved.path)
    moved.turn("after")
    assert engine.generations(session) == [moved.path.read_bytes()]
    assert [(s.turns, s.purged, s.project_path) for s in engine.sessions()] == [
        (2, False, "/work/shop")
    ]
    [file] = engine.restore(home / "out")
    assert file.path == str(home / "out" / moved.path.relative_to(claude.root))


def test_one_id_in_two_folders_is_two_files(claude, engine):
    one, two = claude.session(id="twin"), claude.session(cwd="/work/other", id="twin")
    for _ in range(2):
        one.turn("one")
        two.turn("two")
        engine.sync()
    assert sorted(engine.generations(one)) == sorted(claude.files().values())


def test_a_missing_root_is_not_a_purge_but_a_missing_file_is(home, claude, engine):
    session = claude.session()
    session.turn("hello")
    engine.sync()
    claude.root.rename(home / "unmounted")
    assert not engine.sessions()[0].purged
    (home / "unmounted").rename(claude.root)
    session.path.unlink()
    assert engine.search("hello").results[0].purged
    engine.restore(claude.root)
    assert not engine.sessions()[0].purged


def test_restore_takes_the_newest_mentions_a_longer_one_and_spares_a_different_file(claude, engine):
    session = claude.session()
    session.turn("a long first life " * 20)
    engine.sync()
    newest = session.line("short")
    session.path.write_bytes(newest)
    os.utime(session.path, (1, 1))
    engine.sync()
    stored = engine.stored(session)

    [file] = restore_session(stored, [claude.root])
    assert file.outcome == "unchanged"
    assert "longer" in file.note
    assert session.path.stat().st_mtime > time.time() - 3600

    session.path.write_bytes(b"someone else's")
    assert restore_session(stored, [claude.root])[0].outcome == "conflict"
    assert session.path.read_bytes() == b"someone else's"

    session.path.unlink()
    assert restore_session(stored, [claude.root])[0].outcome == "restored"
    assert claude.files() == {str(session.path.relative_to(claude.root)): newest}


def test_a_manifest_cannot_write_outside_the_root(home, claude, engine):
    session = claude.session()
    session.turn("hello")
    engine.sync()
    stored = engine.stored(session)
    manifest = stored.load()
    manifest.generations[0].path = "../escaped"
    stored.save(manifest)
    assert restore_session(stored, [claude.root])[0].outcome == "failed"
    assert not (home / "escaped").exists()


def test_links_are_followed_and_odd_files_hide_nothing(home, claude, engine):
    session = claude.session()
    session.turn("linked")
    session.path.parent.rename(home / "elsewhere")
    projects = claude.root / "projects"
    session.path.parent.symlink_to(home / "elsewhere")
    (home / "elsewhere/loop").symlink_to(projects)
    (projects / "up").symlink_to(home)
    (projects / "dangling").symlink_to(home / "nowhere")
    os.mkfifo(home / "elsewhere/pipe.jsonl")
    assert len(engine.turns("linked")) == 1
    assert engine.counts().files == 1


@pytest.mark.parametrize("escaped", [False, True])
@pytest.mark.parametrize("filler", ["word \N{ROCKET}", 'a"\\', "連", "\N{ROCKET}"])
def test_a_long_string_is_never_cut_within_a_character(filler, escaped):
    for shift in range(3):
        text = "x" * shift + filler * (
            5_000_000 // (len(json.dumps(filler, ensure_ascii=escaped).encode()) - 2)
        )
        line = json.dumps([text, "next"], ensure_ascii=escaped).encode()
        cut, following = msgspec.json.decode(without_long_strings(line))
        head = cut.removesuffix(" [...]")
        assert (text[: len(head)], following) == (head, "next")
        assert len(text) / 2 < len(head) < len(text)
        assert " " not in text or head.endswith(" ")


def test_a_very_long_line_is_archived_whole_and_read_by_its_start(claude, engine):
    session = claude.session()
    session.turn("first")
    text = f"okapi {'.' * LONG_LINE_BYTES} zebra"
    session.think(text)
    session.write(session.line(text)[:-200] + session.line("after a torn one"))
    assert engine.generations(session) == [session.path.read_bytes()]
    [(*_, (_, read)), [after]] = engine.said(session.id)
    assert (read[:6], read[-6:], after[1]) == ("okapi ", " [...]", "after a torn one")
    assert len(read) < len(text) / 2
    assert engine.counts().skipped == 1


@pytest.mark.parametrize("later", ["", "a longer second life " * 20], ids=["emptied", "begun anew"])
def test_restore_offers_the_conversation_that_the_newest_generation_lacks(claude, recall, later):
    session = claude.session()
    session.turn("heron")
    first = session.path.read_bytes()
    recall.run("status", "--wait")
    session.path.write_bytes(later.encode() and session.line(later))
    newest = session.path.read_bytes()
    recall.run("status", "--wait")

    session.path.unlink()
    assert "--generation 1 restores it" in recall.run("restore", session.id).stdout
    assert session.path.read_bytes() == newest
    assert "a different file" in recall.error("restore", session.id, "--generation", 1)
    assert "only 1, 2" in recall.error("restore", session.id, "--generation", 3)
    session.path.unlink()
    recall.run("restore", session.id, "--generation", 1)
    assert session.path.read_bytes() == first
