"""Files that their agent rewrites whole."""

import json
import random
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st
from support.engine import Engine
from support.other_transcripts import Cursor, LegacyGemini

from recalld.archive import journal
from recalld.archive.restore import restore_session
from recalld.archive.segments import Segments
from recalld.transcripts import FORMATS

ENDED = b'{"type":"turn_ended","status":"success"}\n'


def rewrite(session, prompt, reply="Done."):
    """Add a turn, in a way that changes bytes which were there before."""
    if isinstance(session, Cursor) and session.path.exists():
        session.path.write_bytes(session.path.read_bytes().removesuffix(ENDED))
    session.turn(prompt, reply)
    if isinstance(session, Cursor):
        session.path.write_bytes(session.path.read_bytes() + ENDED)


def rewritten(home, engine, writer, turns=3):
    session = writer(home, home)
    for number in range(turns):
        rewrite(session, f"step {number % 2}", random.Random(number).randbytes(2000).hex())
        engine.sync()
    return session


@pytest.mark.parametrize("writer", [LegacyGemini, Cursor])
def test_a_rewrite_costs_what_changed_and_zstd_recovers_the_newest(home, engine, writer):
    session = rewritten(home, engine, writer, turns=40)
    newest, folder = session.path.read_bytes(), engine.stored(session).folder
    stored = sum(path.stat().st_size for path in folder.rglob("*.zst"))
    assert stored < 2.5 * len(zstandard.compress(newest))  # a copy each time would be 20 times
    [plain] = folder.glob(".newest/*.zst")
    assert zstandard.decompress(plain.read_bytes()) == newest
    assert [turn[0][1] for turn in engine.said(session.id)] == ["step 0", "step 1"] * 20

    plain.unlink()  # as on a machine that got the journal by sync
    assert [file.outcome for file in engine.restore(home / "to")] == ["restored"]
    assert next((home / "to").rglob("*.json*")).read_bytes() == newest


def test_what_a_rewrite_drops_stays_searchable(home, engine):
    session = rewritten(home, engine, LegacyGemini)
    rewrite(session, "a cassowary")
    engine.sync()
    del session.messages[-2:]
    session.path.write_bytes(b"")  # caught between the truncation and the write
    assert engine.restore(home / "to")[0].size > 0
    rewrite(session, "an emu")
    engine.sync()
    engine.restart(without_index=True)
    assert len(engine.turns("cassowary")) == len(engine.turns("emu")) == 1


@pytest.mark.parametrize("writer", [LegacyGemini, Cursor])
def test_a_file_that_is_only_touched_while_capture_is_off_is_not_frozen(home, engine, writer):
    session = rewritten(home, engine, writer)
    engine.capture(False)
    session.path.touch()
    engine.sync()
    engine.capture(True)
    rewrite(session, "an emu")
    assert len(engine.turns("emu")) == 1


def test_a_damaged_journal_is_reported_and_the_file_is_still_followed(home, engine):
    session = rewritten(home, engine, LegacyGemini)
    [segment] = engine.stored(session).folder.glob("*.journal@1/*.zst")
    stored = segment.read_bytes()
    segment.write_bytes(stored[:99] + bytes(50) + stored[149:])
    assert engine.check() == [(segment.name, False)]
    assert Path(engine.restore(home / "to")[0].path).read_bytes() == session.path.read_bytes()
    rewrite(session, "an emu")
    assert len(engine.turns("emu")) == 1
    assert len(engine.said(session.id)) == 4


def test_a_journal_that_lost_its_end_does_not_pass_for_whole(home, engine):
    session = rewritten(home, engine, LegacyGemini)
    stored = engine.stored(session)
    [segment] = stored.folder.glob("*.journal@1/*.zst")
    shorter = segment.read_bytes()
    rewrite(session, "an emu")
    engine.sync()
    segment.write_bytes(shorter)
    manifest = stored.load()
    manifest.current()[0].size = 1 + stored.segments(segment.parent.name).extent().size
    stored.save(manifest)
    [file] = restore_session(stored, [home / "to"])
    assert Path(file.path).read_bytes() == session.path.read_bytes()


@pytest.mark.parametrize("agent", ["gemini", "cursor"])
@given(
    st.lists(
        st.lists(
            st.binary(max_size=4) | st.sampled_from([b"\n", b'{"id":1,"type":2,"content":3}'])
        ),
        min_size=1,
        max_size=4,
    )
)
def test_any_bytes_come_back_exactly(agent, versions):
    with tempfile.TemporaryDirectory() as folder:
        for data in map(b"".join, versions):
            segments = Segments(Path(folder, "a.journal@1"))
            journal.add_version(segments, data, FORMATS[agent].pieces)
            journal.plain_copy(segments.folder).unlink()
            newest = journal.Newest(segments.folder)
            assert (newest.data, newest.lost) == (data, set())


@pytest.mark.parametrize("writer", [LegacyGemini, Cursor])
@settings(max_examples=12)
@given(st.lists(st.tuples(st.floats(0, 1), st.booleans(), st.booleans()), min_size=2, max_size=5))
def test_any_torn_rewrites_and_restarts_give_the_turns_of_one_whole_read(writer, steps):
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        session = writer(home, home)
        with Engine(home / "tailed", home / "claude") as tailed:
            for number, (share, is_seen, restarts) in enumerate(steps):
                rewrite(session, "yes ✓", f"Reply {number}.")
                whole = session.path.read_bytes()
                session.path.write_bytes(whole[: int(share * len(whole))])
                tailed.sync()
                session.path.write_bytes(whole)
                if is_seen:
                    tailed.sync()
                if restarts:
                    tailed.restart()
            with Engine(home / "whole", home / "claude") as at_once:
                assert tailed.show(session.id).turns == at_once.show(session.id).turns


@pytest.mark.skipif(not (shutil.which("jq") and shutil.which("zstd")), reason="needs jq and zstd")
def test_the_documented_command_reads_a_journal(home, engine):
    session = rewritten(home, engine, LegacyGemini)
    manual = (Path(__file__).parents[1] / "docs/formats.md").read_text()
    command = manual[manual.index("zstd -dc NAME.journal@1") :].partition("```")[0]
    folder = engine.stored(session).folder
    subprocess.run(command.replace("NAME", session.path.name), shell=True, cwd=folder, check=True)
    assert json.loads((folder / session.path.name).read_bytes())["messages"] == session.messages
