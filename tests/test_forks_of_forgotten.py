"""A fork that is made after `forget` keeps its own turns, and none of the forgotten text."""

import json
import shutil

import pytest
from support.damage import files_holding, flip
from support.machines import Machines
from support.other_transcripts import Codex
from support.transcripts import SHARED

from recalld.archive.removals import Removal
from recalld.archive.store import SessionKey
from recalld.ingest.forgetting import erase_forgotten, writing_tombstones

SECRET = "qzxjvkw"
REAL = SHARED / "samples/claude-2.1.358/projects/-home-dev-shop"


def forget(engine, id, agent="claude"):
    def task():
        with writing_tombstones(engine.archive, engine.index, [SessionKey("here", agent, id)]):
            pass
        erase_forgotten(engine.archive, engine.index)

    engine.exclusively(task)


def prompts(engine, id):
    return [text for turn in engine.said(id) for kind, text in turn if kind == "prompt"]


@pytest.mark.parametrize("marked", [False, True])
@pytest.mark.parametrize("tombstone", ["with ids", "of the first release"])
def test_only_the_forks_own_turns_are_kept(home, claude, engine, marked, tombstone):
    session = claude.session()
    session.turn(f"Always use {SECRET} for the deploy.", f"I will use {SECRET}.")
    session.note("custom-title", customTitle=f"About {SECRET}")
    forget(engine, session.id)
    if tombstone != "with ids":
        engine.archive.tombstones.add("claude", session.id, 1)
    session.turn(f"It went on with {SECRET}")

    fork = session.fork(marked)
    fork.side_file("subagents/model-calls/calls.jsonl.record", f'{{"m":"{SECRET}"}}\n'.encode())
    fork.turn("own one")
    engine.sync()
    fork.note("api-request-blob", message={"role": "user", "content": SECRET})
    fork.compact(f"Earlier, {SECRET} was chosen.")
    line = fork.line("own two")
    for part in (line[:40], line[40:]):
        fork.write(part)
        engine.sync()
    deeper = fork.fork(marked)
    deeper.turn("own three")

    for _ in range(2):
        assert prompts(engine, fork.id) == ["own one", "own two"]
        assert prompts(engine, deeper.id) == ["own one", "own two", "own three"]
        assert files_holding(engine.folder, SECRET) == set()
        engine.restart(without_index=True)
    assert (len(engine.generations(fork)), engine.check()) == (2, [])  # with the side file
    assert {file.outcome for file in engine.restore(claude.root)} == {"unchanged"}
    restored = engine.restore(home / "out")
    assert {(file.outcome, "forgotten" in file.note) for file in restored} == {("partial", True)}


def test_the_ids_outlive_the_source_and_the_fork_is_mended_without_the_text(claude, engine):
    session = claude.session()
    session.turn(SECRET)
    forget(engine, session.id)
    fork = session.fork()
    session.path.unlink()
    engine.archive.removals.begin(Removal.of("another-secret"))  # sources are then read by a view
    fork.turn("own")
    stored = engine.stored(fork)
    [segment] = stored.folder.rglob("*.zst")
    segment.unlink()
    assert engine.check() == [(segment.name, True)]
    flip(stored.manifest_path, 30)
    fork.turn("more")
    assert prompts(engine, fork.id) == ["own", "more"]
    assert files_holding(engine.folder, SECRET) == set()


def test_forgetting_a_fork_takes_nothing_from_the_session_that_it_came_from(claude, engine):
    session = claude.session()
    session.turn("shared")
    (first := session.fork()).turn(SECRET)
    forget(engine, first.id)
    (second := session.fork()).turn("second")
    (third := first.fork()).turn("third")
    unrelated = claude.session(day=3)
    unrelated.user("unrelated", uuid=json.loads(first.path.read_text().splitlines()[2])["uuid"])

    assert engine.generations(second) == [second.path.read_bytes()]
    assert engine.generations(unrelated) == [unrelated.path.read_bytes()]
    assert prompts(engine, third.id) == ["shared", "third"]
    assert files_holding(engine.folder, SECRET) == set()


def test_a_codex_fork_is_known_by_its_first_line(home, engine):
    session = Codex(home, "/work/shop")
    session.turn(SECRET, SECRET)
    session.compact(SECRET)
    forget(engine, session.id, "codex")
    fork = session.fork()
    engine.sync()
    fork.turn("own one")
    fork.compact(SECRET)
    (deeper := fork.fork()).turn("own two")
    assert (prompts(engine, fork.id), prompts(engine, deeper.id)) == (["own one"], ["own two"])
    assert files_holding(engine.folder, SECRET) == set()


def test_another_machine_gets_only_the_forks_own_turns(home):
    with Machines(home) as machines:
        laptop, desktop = machines("laptop"), machines("desktop")
        (session := laptop.claude.session()).turn(SECRET)
        laptop.settle()
        laptop.local.erase([laptop.archive.find(session.id)], [session.id])
        (fork := session.fork()).turn("okapi")
        laptop.sync(), desktop.sync()
        assert desktop.search("okapi") and desktop.stored(fork).load().blanked
        assert files_holding(desktop.folder, SECRET) == set()


@pytest.mark.skipif(not REAL.exists(), reason="needs the shared samples")
@pytest.mark.parametrize(("origin", "copy"), [("2222", "3333"), ("2222", "4444"), ("6666", "a882")])
def test_forks_by_the_real_client(claude, engine, origin, copy):
    folder = claude.root / "projects" / REAL.name
    folder.mkdir()
    [source], [fork] = (list(REAL.glob(f"{name}*.jsonl")) for name in (origin, copy))
    shutil.copy(source, folder)
    texts = [text for turn in engine.said(source.stem) for _, text in turn if len(text) > 15]
    forget(engine, source.stem)
    shutil.copy(fork, folder)

    own = str(engine.said(fork.stem))
    copied = [t for t in texts if t in fork.read_text() and t not in own]
    assert copied and len(prompts(engine, fork.stem)) == 1
    assert files_holding(engine.folder, *copied) == set()
