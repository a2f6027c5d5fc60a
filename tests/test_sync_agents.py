"""Sessions of Codex, Gemini CLI and Cursor travel too, to another machine and to a teammate."""

import shutil
from contextlib import ExitStack

import pytest
from conftest import scratch_environment
from support.daemon import Recall
from support.other_transcripts import Codex, Cursor, Gemini, LegacyGemini, undated
from support.repositories import Repository

WRITERS = [Codex, Gemini, LegacyGemini, Cursor]


@pytest.fixture
def machine(home):
    with ExitStack() as stack:

        def start(name, clone):
            recall = stack.enter_context(Recall(scratch_environment(home / name)))
            repository = Repository(home / name / clone)
            repository.git("remote", "add", "origin", "git@example.com:acme/shop.git")
            client = stack.enter_context(recall.client())
            client.home, client.clone = home / name, repository.folder
            return client

        yield start


def write_one_of_each(machine):
    sessions = [writer(machine.home, machine.clone) for writer in WRITERS]
    for session in sessions:
        session.prompt("Move retries to the job runner")
        session.think("a private musing")
        session.run("pytest -q", "1 passed")
        session.reply("Moved them.")
    return sessions


def hits(machine, text, **options):
    where = {"sessions": "project", "project_dir": str(machine.clone)}
    found = machine.search(text, exact=True, **where, **options).results
    return sorted(found, key=lambda hit: hit.session_id)


def test_they_replicate_and_are_restored_into_the_clone_here(machine, home):
    laptop, desktop = machine("laptop", "shop"), machine("desktop", "code/webshop")
    name = laptop.init_sync(home / "store", home / "key", every=0).machine
    desktop.init_sync(home / "store", home / "key", every=0)
    sessions = write_one_of_each(laptop)
    assert laptop.sync().ok and desktop.sync().ok
    for session in sessions:
        session.turn("Now add jitter")
    result = laptop.sync()
    assert result.ok and result.uploaded_bytes < 2000 * len(sessions)
    shutil.rmtree(laptop.clone)
    assert desktop.sync().ok

    expected = sorted((session.id, session.agent, name) for session in sessions)
    assert [(h.session_id, h.agent, h.machine) for h in hits(desktop, "jitter")] == expected
    for session in sessions:
        found = desktop.resume(id=session.id)
        assert found.resume is None
        assert f"It ran on {name}. To continue it here: recallctl restore " in found.text
        restored = desktop.restore(session.id, project_dir=str(desktop.clone))
        [file] = restored.files
        native = type(session)(desktop.home, desktop.clone).path
        native.unlink(missing_ok=True)
        assert file.path == str(native).replace(native.stem, session.path.stem)
        with open(file.path, "rb") as copy:
            assert undated(copy.read()) == undated(session.path.read_bytes())
        assert restored.resume.startswith(f"cd {desktop.clone} && ")
    status = desktop.status(wait=True)
    assert (status.projects, status.turns, status.problems) == (1, 2 * len(sessions), [])
    assert len(hits(desktop, "jitter")) == len(sessions)


def test_they_are_shared_with_a_team(machine, home):
    sharer, reader = machine("sharer", "shop"), machine("reader", "code/webshop")
    sharing = sharer.join_team(home / "shared", home / "a.key", "sharer", every=0).team.card
    reading = reader.join_team(home / "shared", home / "b.key", "reader", every=0).team.card
    sharer.add_teammate(reading), reader.add_teammate(sharing), reader.sync_team()
    sharer.share_project(str(sharer.clone), confirm=True)
    sessions = write_one_of_each(sharer)
    assert sharer.sync_team().ok and reader.sync_team().ok
    for session in sessions:
        session.reply("With jitter, too.")
    assert sharer.sync_team().uploaded == len(sessions) + 1 and reader.sync_team().ok

    def said(machine, hit):
        [turn] = machine.show(hit.recall_id).turns
        return [(m.kind, m.text) for m in turn.messages if m.kind not in ("thinking", "result")]

    own, shared = hits(sharer, "jitter"), hits(reader, "jitter", team=True)
    assert len(own) == len(sessions) and "musing" not in repr(reader.show(shared[0].session_id))
    for original, copy in zip(own, shared, strict=True):
        assert (copy.agent, copy.timestamp) == (original.agent, original.timestamp)
        assert said(reader, copy) == said(sharer, original)
