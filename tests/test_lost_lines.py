"""A transcript that loses its last lines costs what they do, and its old bytes all stay."""

import os
import random
import re
import subprocess
from functools import partial
from pathlib import Path

import pytest
from support.damage import flip
from support.other_transcripts import Codex

from recalld.archive.frames import SEGMENT_BYTES
from recalld.ingest import job

PASSWORD = "vT9xq2LmZ7pR4wKd"


@pytest.fixture
def prepared(monkeypatch):
    """Collect the text of each entry that is made ready for the index."""
    texts, prepare = [], job.prepare

    def spy(reading, *rest):
        texts.extend(entry.text for entry in reading.entries)
        return prepare(reading, *rest)

    monkeypatch.setattr(job, "prepare", spy)
    return texts


def long_session(claude, size):
    """Its bulk does not compress, and is not indexed."""
    session, chance = claude.session(id="long"), random.Random(1)
    session.turn("alpha", f"Use DB_PASSWORD={PASSWORD} here.")
    while session.path.stat().st_size < size:
        session.user("go on", padding=chance.randbytes(50_000).hex())
    session.user("omega")
    return session


def take_back(engine, session, write, then=lambda: None):
    """Return the file as it was with what `write` added."""
    size = session.path.stat().st_size
    write()
    old = session.path.read_bytes()
    engine.sync()
    os.truncate(session.path, size)
    then()
    engine.sync()
    return old


def on_disk(engine):
    files = map(Path.stat, engine.archive.folder.rglob("*.zst"))
    return sum({file.st_ino: file.st_size for file in files}.values())


def assert_equals_a_rebuild(engine):
    def content():
        more = """SELECT folder, edited FROM files UNION SELECT secret, turn FROM sightings
                  UNION SELECT path, '' FROM linked_files"""
        return engine.content(), list(engine.index.writer.execute(more))

    lived = content()
    engine.restart(without_index=True)
    assert content() == lived


@pytest.mark.parametrize("size", [SEGMENT_BYTES // 4, SEGMENT_BYTES * 9 // 4])
def test_it_is_stored_once_and_only_its_last_turn_is_read_again(claude, engine, prepared, size):
    session, versions = long_session(claude, size), []
    engine.sync()
    before = on_disk(engine)
    prepared.clear()
    for number in range(3):
        half, whole = (partial(session.reply, f"{word} {number}") for word in ("okapi", "zebra"))
        versions.append(take_back(engine, session, half, whole))
    assert {text.split()[0] for text in prepared} == {"omega", "okapi", "zebra"}
    assert on_disk(engine) < before + 5000
    assert engine.generations(session) == [*versions, session.path.read_bytes()]
    assert engine.turns("zebra") and engine.turns("alpha") and not engine.turns("okapi")
    assert engine.check() == []
    assert_equals_a_rebuild(engine)


LOST = {
    "a reply": lambda s: s.reply("okapi"),
    "a turn": lambda s: s.turn("okapi"),
    "a result": lambda s: s.run("make okapi", "error: okapi", failed=True),
    "half a line": lambda s: s.write(s.line("okapi")[:-20]),
    "damage": lambda s: s.write(b"okapi\n"),
    "tokens": lambda s: s.spend("okapi", output_tokens=5),
    "a title": lambda s: s.note("custom-title", customTitle="okapi"),
    "a compaction": lambda s: s.compact("okapi"),
    "a secret": lambda s: s.run(f"okapi --password={PASSWORD}"),
    "a plan's name": lambda s: s.user("okapi", slug="okapi"),
}


@pytest.mark.parametrize("lost", LOST)
@pytest.mark.parametrize("then", ["ends", "goes on", "was forked"])
def test_whatever_is_lost_the_index_equals_a_rebuild(claude, engine, lost, then):
    session = claude.session()
    session.turn("alpha")
    session.user("omega")
    session.edit("/work/shop/a.py", "one", "two")
    if then == "was forked":
        session.fork()
    following = (lambda: session.reply("zebra")) if then == "goes on" else (lambda: None)
    take_back(engine, session, lambda: LOST[lost](session), following)
    assert "okapi" not in repr(engine.content())
    assert_equals_a_rebuild(engine)


def test_another_agents_transcript_is_followed_alike(home, engine, prepared):
    session = Codex(home, "/work/shop")
    session.turn("alpha")
    engine.sync()
    prepared.clear()
    take_back(engine, session, lambda: session.turn("okapi"), lambda: session.turn("zebra"))
    assert "alpha" not in prepared and engine.turns("zebra") and not engine.turns("okapi")
    assert_equals_a_rebuild(engine)


def test_a_deeper_cut_leaves_the_bytes_that_a_remnant_rests_on(claude, engine):
    session = long_session(claude, SEGMENT_BYTES // 4)
    versions = [take_back(engine, session, lambda: session.reply("okapi"))]
    for lines in (-3, 1):
        versions.append(session.path.read_bytes())
        session.path.write_bytes(b"".join(versions[-1].splitlines(True)[:lines]))
        engine.sync()
    assert engine.generations(session) == [*versions, session.path.read_bytes()]


def test_damage_to_shared_bytes_is_mended_for_both_generations(claude, engine):
    session = long_session(claude, SEGMENT_BYTES * 5 // 4)
    old = take_back(engine, session, lambda: session.reply("okapi"))
    for segment in engine.stored(session).folder.glob("*@2/*.zst"):
        flip(segment, 1000)
    assert {mended for _, mended in engine.check()} == {True}
    assert engine.check() == [] and engine.generations(session)[0] == old


def test_a_remnant_that_has_lost_its_start_is_reported(claude, engine):
    session = long_session(claude, SEGMENT_BYTES // 4)
    take_back(engine, session, lambda: session.reply("okapi"))
    session.path.unlink()
    flip(next(engine.stored(session).folder.glob("*@2/*.zst")), 1000)
    assert [mended for _, mended in engine.check()] == [False, False]


def test_the_documented_command_recovers_a_remnant_which_zstd_alone_refuses(claude, engine):
    session = long_session(claude, SEGMENT_BYTES * 5 // 4)
    old = take_back(engine, session, lambda: session.reply("okapi"))
    manual = (Path(__file__).parents[1] / "docs/formats.md").read_text()
    command = re.search(r"(?s)for segment in .*?\ndone", manual)[0].replace("NAME", "long.jsonl")

    def run(script):
        folder = engine.stored(session).folder
        return subprocess.run(["sh", "-c", script], cwd=folder, capture_output=True)

    assert run(command).stdout == old
    assert run("zstd -dc long.jsonl@2/*.zst").stdout == session.path.read_bytes()
    assert run("zstd -dc long.jsonl@1/*.zst").returncode


def test_a_secret_is_removed_from_both_generations(claude, recall):
    session = long_session(claude, SEGMENT_BYTES // 4)
    size = session.path.stat().st_size
    session.reply("okapi")
    old = session.path.read_bytes()
    recall.run("status", "--wait")
    os.truncate(session.path, size)
    recall.run("status", "--wait")
    assert min(path.stat().st_size for path in recall.folder.rglob("*.zst")) < 1000
    recall.run("secrets", "remove", "--yes", input=PASSWORD)
    assert recall.json("check", "--deep")["ok"]
    recall.run("restore", "long", "--generation", "1", "--to", recall.folder / "out")
    [restored] = (path.read_bytes() for path in recall.folder.glob("out/**/long.jsonl"))
    assert PASSWORD.encode() not in restored and len(restored) == len(old)
    assert restored[size:] == old[size:]
