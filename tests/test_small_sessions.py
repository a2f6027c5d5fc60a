"""A small session that is over is stored as one file, and behaves like any other."""

import errno
import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.damage import SEGMENT_DAMAGE, files_holding, flip
from support.machines import Machines
from support.other_transcripts import Codex

from recalld.archive import small
from recalld.archive.segments import Segments
from recalld.ingest import pipeline


def ended(session, prompt="needle"):
    session.turn(prompt)
    os.utime(session.path, (1, 1))
    return session


def entries(archive, agent="claude"):
    return sorted(path.name for path in archive.glob(f"*/{agent}/*"))


def file_of(engine, session):
    return small.path_of(engine.stored(session).folder)


@pytest.mark.skipif(not shutil.which("zstd"), reason="needs the zstd program")
@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_zstd_alone_recovers_it_and_reading_it_again_writes_nothing(home, claude, engine, agent):
    session = ended(claude.session() if agent == "claude" else Codex(home, home / "shop"))
    path, source = file_of(engine, session), session.path.read_bytes()
    assert entries(engine.archive.folder, agent) == [f"{session.id}@.zst"]
    assert subprocess.check_output(["zstd", "-dc", path]) == source
    written, content = path.stat(), engine.content()

    engine.pipeline.queue_idle(0)
    engine.sync()
    engine.restart(without_index=True)
    assert engine.check() == [] and engine.content() == content
    session.path.unlink()
    engine.restart(without_index=True)
    assert engine.said(session.id) == [[("prompt", "needle"), ("reply", "Done.")]]
    [file] = engine.restore(home / "out")
    with open(file.path, "rb") as restored:
        assert restored.read() == source
    assert entries(engine.archive.folder, agent) == [path.name]
    assert os.path.samestat(path.stat(), written)


def test_a_large_backlog_takes_two_syncs_for_each_and_no_more_blocks(claude, engine, monkeypatch):
    synced, fsync = [], os.fsync
    ended(claude.session())
    engine.sync()
    ended(claude.session())
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", lambda descriptor: synced.append(fsync(descriptor)))
        engine.sync()
    assert len(synced) == 2

    monkeypatch.setattr(pipeline, "WORKERS_FROM_SESSIONS", 5)
    for _ in range(8):
        claude.session().turn("needle")
    assert len(engine.turns("needle")) == 10
    assert [name.endswith(small.SUFFIX) for name in entries(engine.archive.folder)] == [True] * 10


@pytest.mark.parametrize("how", ["append", "rewrite", "same size", "side file", "move"])
def test_a_change_turns_it_into_a_folder_and_loses_nothing(claude, engine, how):
    session = ended(claude.session())
    path, first = file_of(engine, session), session.path.read_bytes()
    if how == "append":
        session.turn("more")
    elif how == "rewrite":
        session.path.write_bytes(session.line("anew"))
    elif how == "same size":
        session.path.write_bytes(first.replace(b"Done", b"DONE"))
    elif how == "side file":
        session.side_file("notes.txt", b"beside")
    else:
        moved = claude.session("/work/blog", id=session.id)
        moved.path.parent.mkdir()
        session.path = session.path.rename(moved.path)
    now = session.path.read_bytes()
    expected = {"rewrite": [first, now], "same size": [first, now], "side file": [now, b"beside"]}
    assert engine.generations(session) == expected.get(how, [now])
    assert not path.exists() and engine.check() == []


def test_a_session_that_was_followed_is_folded_once_idle_if_it_is_small_and_alone(claude, engine):
    little, large, accompanied = sessions = [claude.session() for _ in range(3)]
    large.turn("first", "word " * small.SMALL_BYTES)
    accompanied.side_file("notes.txt", b"beside")
    for _ in range(2):
        for session in sessions:
            session.turn("needle")
        engine.sync()
        assert entries(engine.archive.folder) == sorted(session.id for session in sessions)
        engine.pipeline.queue_idle(0)
        assert engine.generations(little) == [little.path.read_bytes()]
        names = [f"{little.id}@.zst", large.id, accompanied.id]
        assert entries(engine.archive.folder) == sorted(names) and engine.check() == []


@pytest.mark.parametrize("left", ["nothing", "manifest", "segment", "both"])
def test_a_crash_between_the_two_forms_loses_nothing(claude, engine, left):
    session = ended(claude.session())
    folder, path = engine.stored(session).folder, file_of(engine, session)
    whole = path.read_bytes()
    small.unfold(folder)
    path.write_bytes(whole)
    for name, pattern in {"manifest": "*.json", "segment": "*/*.zst"}.items():
        if left not in (name, "both"):
            next(folder.glob(pattern)).unlink()
    assert engine.check() == [] and engine.generations(session) == [session.path.read_bytes()]
    assert len(list(engine.archive.sessions())) == 1
    session.turn("more")
    assert engine.generations(session) == [session.path.read_bytes()]
    assert not path.exists() and engine.check() == []


@pytest.mark.parametrize("folder_is", ["older", "damaged", "of another life"])
def test_backups_that_hold_both_forms_lose_nothing(home, claude, engine, folder_is):
    (session := claude.session()).turn("first")
    folder = engine.stored(session).folder
    shutil.copytree(folder, home / "backup")
    if folder_is == "of another life":
        session.path.unlink()
        shutil.rmtree(folder)
        engine.restart(without_index=True)
    source = ended(session).path.read_bytes()
    engine.sync(), engine.pipeline.queue_idle(0), engine.sync()
    segment = small.read(folder).segment
    session.path.unlink()
    shutil.copytree(home / "backup", folder)
    if folder_is == "damaged":
        for path in (folder / "manifest.json", *folder.glob("*/*.zst")):
            flip(path, 20)
    engine.restart(without_index=True)
    assert engine.check() == []
    if folder_is == "of another life":
        assert [path.read_bytes() for path in folder.glob("*/*.damaged-1")] == [segment]
    else:
        assert engine.generations(session) == [source] and len(engine.turns("needle")) == 1


def test_it_is_indexed_and_checked_on_a_disk_that_can_only_be_read(claude, engine, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EROFS, "Read-only file system")

    ended(claude.session())
    engine.sync()
    monkeypatch.setattr(os, "mkdir", refuse)
    engine.restart(without_index=True)
    assert len(engine.turns("needle")) == 1 and engine.check() == []


def test_its_lock_keeps_others_out_though_its_folder_comes_and_goes(claude, engine):
    stored, inside = engine.stored(ended(claude.session())), []

    def enter(number):
        with stored.locked(create=bool(number % 2)):
            inside.append(number)
            os.sched_yield()
            return inside.pop() == number and not inside

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(enter, range(400)))
    assert not stored.folder.exists()


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_a_file_that_has_lost_its_start_keeps_its_transcript(home, claude, engine, agent):
    session = ended(claude.session() if agent == "claude" else Codex(home, home / "shop"))
    path, source = file_of(engine, session), session.path.read_bytes()
    session.path.unlink()
    engine.sync()
    path.write_bytes(bytes(200) + path.read_bytes()[200:])
    assert engine.check() == [("manifest.json", True)] and engine.check() == []
    [file] = engine.restore(session.path.parents[2 if agent == "claude" else 4])
    assert (file.path, session.path.read_bytes()) == (str(session.path), source)


def test_a_reader_is_not_misled_by_an_unfolding_just_then(claude, engine, monkeypatch):
    session = ended(claude.session())
    stored, read = engine.stored(session), small.read
    [generation] = stored.generation_folders()

    def unfold_first(folder):
        monkeypatch.setattr(small, "read", read)
        small.unfold(folder)
        return read(folder)

    segments = Segments(stored.folder / generation)
    for look in (segments.starts, lambda: segments.stored(0), stored.load):
        expected = look()
        monkeypatch.setattr(small, "read", unfold_first)
        assert look() == expected and not stored.is_small()
        with stored.locked():
            stored.fold()


def test_what_could_not_be_written_is_not_indexed_and_is_tried_again(claude, engine, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    session = ended(claude.session())
    with monkeypatch.context() as patch:
        patch.setattr(small, "replace_file", full)
        assert engine.turns("needle") == []
        assert "No space" in str(engine.pipeline.problems)
    assert engine.generations(session) == [session.path.read_bytes()]
    assert len(engine.turns("needle")) == 1


@pytest.mark.parametrize("how", sorted(SEGMENT_DAMAGE))
def test_damage_is_found_and_mended_from_the_source(claude, engine, how):
    session = ended(claude.session())
    SEGMENT_DAMAGE[how](file_of(engine, session))
    found = engine.check()
    assert found and all(mended for _, mended in found)
    assert engine.check() == []
    assert engine.generations(session) == [session.path.read_bytes()]


def test_no_flipped_bit_goes_unseen_and_none_before_the_transcript_costs_any_of_it(claude, engine):
    session = ended(claude.session())
    folder, path = engine.stored(session).folder, file_of(engine, session)
    sound, whole = small.read(folder), path.read_bytes()
    for place in range(len(whole) - len(sound.segment)):
        flip(path, place)
        held = small.read(folder)
        assert held.generation == sound.generation
        assert not held.is_sound() and held.segment == sound.segment
        small.unfold(folder)
        assert (folder / sound.generation / "000000000000.zst").read_bytes() == sound.segment
        shutil.rmtree(folder)
        path.write_bytes(whole)


def test_forgetting_it_and_removing_a_secret_from_it_leave_no_trace(claude, recall):
    gone, scrubbed, kept = (ended(claude.session(), f"use {n}Xk29qvzw71") for n in "abc")
    recall.run("status", "--wait")
    recall.run("forget", gone.id, "--yes")
    recall.run("secrets", "remove", "--yes", input="bXk29qvzw71")
    assert files_holding(recall.folder, "aXk29qvzw71", "bXk29qvzw71") == set()
    # The scrubbed one is a folder until the next rescan folds it again.
    held = set(entries(recall.folder / "archive"))
    assert f"{kept.id}@.zst" in held
    assert {name.removesuffix(small.SUFFIX) for name in held} == {scrubbed.id, kept.id}
    assert recall.json("check", "--deep")["ok"]


def test_it_is_synced_and_stays_one_file(home):
    with Machines(home) as machines:
        laptop, desktop = machines("laptop"), machines("desktop")
        with laptop.stopped():
            session = ended(laptop.claude.session())
        for machine in (laptop, desktop, laptop):
            machine.sync()
        assert list(desktop.archived().values()) == [session.path.read_bytes()]
        assert laptop.archived() == desktop.archived()
        assert entries(laptop.archive.folder) == [f"{session.id}@.zst"]
