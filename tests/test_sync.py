"""Sync through a folder: what travels, and what survives loss on either side."""

import random
import shutil
import subprocess
from pathlib import Path

import pytest
from support.machines import Machines

from recalld.archive.frames import SEGMENT_BYTES
from recalld.errors import StoreError
from recalld.ingest import scanner
from recalld.sync.layout import START_TAG, Piece, chain

DOCS = Path(__file__).parents[1] / "docs"


@pytest.fixture
def machines(home):
    with Machines(home) as machines:
        yield machines


def noise(size, seed=0):
    return random.Random(seed).randbytes(size)


def with_large_file(machine, size=2 * SEGMENT_BYTES + 1000):
    session = machine.claude.session()
    session.turn("Why is the export slow?")
    return session, session.side_file("dump.bin", noise(size))


def append(path, data):
    with open(path, "ab") as file:
        file.write(data)


def test_each_machine_gets_the_others_history(machines):
    laptop, desktop = machines("laptop"), machines("desktop")
    first = laptop.claude.session()
    first.turn("Move retries to the job runner")
    first.subagent("a1").turn("Find the callers")
    first.side_file("tool-results/empty.txt", b"")
    desktop.claude.session("/src/blog").turn("Resize the thumbnails")
    for machine in (laptop, desktop, laptop):
        machine.sync()

    assert len(laptop.archived()) == 4
    assert laptop.archived() == desktop.archived()
    [hit] = desktop.search("retries")
    assert (hit.machine, hit.other_machine, hit.purged) == ("laptop", True, False)
    assert [hit.other_machine for hit in desktop.search("thumbnails")] == [False]
    assert desktop.check().ok


def test_background_passes_carry_appends_and_rewrites(machines):
    laptop, desktop = machines("laptop"), machines("desktop")
    session = laptop.claude.session()
    for word in ("alder", "birch", "cedar"):
        if word == "cedar":
            session.path.write_bytes(b"")
        session.turn(f"Plant the {word}")
        assert laptop.sync_in_background().ok and desktop.sync_in_background().ok
        assert len(desktop.search(word)) == 1
        assert laptop.archived() == desktop.archived()
    manifests = (machine.stored(session).load() for machine in (laptop, desktop))
    here, there = ([(g.folder, g.superseded) for g in m.generations] for m in manifests)
    assert here == there and here[0][1]


def test_generations_that_share_their_bytes_travel_whole(machines):
    laptop, desktop = machines("laptop"), machines("desktop")
    session = laptop.claude.session()
    session.user("Plant the alder", padding=noise(SEGMENT_BYTES * 2 // 3).hex())
    kept = session.path.read_bytes()
    session.reply("half an answer")
    old = session.path.read_bytes()
    laptop.settle()
    session.path.write_bytes(kept)
    assert laptop.stored(session).segments(f"{session.id}.jsonl@1").share(SEGMENT_BYTES)
    for machine in (laptop, desktop):
        machine.sync()
    assert list(desktop.archived().values()) == [old, kept]


def test_a_machine_writes_only_under_its_prefix_and_names_reveal_nothing(machines):
    laptop, desktop = machines("laptop"), machines("desktop")
    session = laptop.claude.session("/clients/acme")
    session.turn("Rotate the invoices")
    laptop.sync()
    before = machines.objects()
    desktop.claude.session().turn("Anything")
    desktop.sync()

    after = machines.objects()
    assert {name.split("/")[0] for name in after if after[name] != before.get(name)} == {"desktop"}
    assert before.keys() <= after.keys()
    for name, data in after.items():
        assert data.startswith(b"age-encryption.org/v1\n")
        for word in ("acme", "clients", "claude", "jsonl", "invoices", session.id[:8]):
            assert word not in name and word.encode() not in data


def test_nothing_travels_when_nothing_is_new(machines, monkeypatch):
    laptop, desktop = machines("laptop"), machines("desktop")
    session = laptop.claude.session()
    for number in range(3):
        session.turn(f"Step {number}")
        laptop.settle()
    laptop.sync(), desktop.sync()
    objects = machines.objects()
    segments = laptop.stored(session).segments(f"{session.id}.jsonl@1")
    assert segments.loose()

    def assert_idle():
        for machine in (laptop, desktop):
            result = machine.sync()
            assert (result.uploaded, result.downloaded) == (0, 2)  # the two heads
            assert machine.sync_in_background().requests == 3
        assert machines.objects() == objects

    assert_idle()
    monkeypatch.setattr(scanner, "IDLE_SECONDS", 0)
    laptop.settle()
    assert not segments.loose()
    assert_idle()
    with laptop.stopped(), desktop.stopped():
        pass
    assert_idle()
    with laptop.stopped():
        Path(laptop.home.index).unlink()
        Path(laptop.home.data, "sync/progress.json").write_text("{")
    assert laptop.sync().uploaded == 1  # the head, which tells whose the prefix is
    objects = machines.objects()
    assert_idle()


def test_a_background_pass_lists_only_what_changed(machines):
    laptop, desktop = machines("laptop"), machines("desktop")
    sessions = [laptop.claude.session() for _ in range(40)]
    for session in sessions:
        session.turn("Start")
    laptop.sync(), desktop.sync()
    sessions[7].turn("Go on")
    laptop.settle()
    assert laptop.personal.status().unsent > 0
    sent, fetched = laptop.sync_in_background(), desktop.sync_in_background()
    assert (sent.uploaded, sent.requests) == (2, 6)
    assert (fetched.downloaded, fetched.requests) == (3, 5)
    assert laptop.personal.status().unsent == 0


@pytest.mark.skipif(not (shutil.which("age") and shutil.which("zstd")), reason="needs age, zstd")
def test_the_documented_recipe_recovers_a_transcript_with_age_and_zstd(machines):
    laptop = machines("laptop")
    laptop.claude.session().turn("Another session")
    session = laptop.claude.session()
    for size in (100, SEGMENT_BYTES, 100):
        session.turn("x" * size)
        laptop.sync()
    manual = (DOCS / "sync.md").read_text()
    recipe = manual.partition("## Without recall")[2].split("```")[1].removeprefix("sh")
    variables = {"KEY": str(machines.key), "FILE": session.path.name}
    setup = "".join(f"{name}='{value}'\n" for name, value in variables.items())
    subprocess.run(["sh", "-ec", setup + recipe], cwd=machines.store, check=True)
    assert (machines.store / f"{session.id}.jsonl").read_bytes() == session.path.read_bytes()


def flip(path, at):
    data = bytearray(path.read_bytes())
    data[at] ^= 1
    path.write_bytes(data)


LOSSES = {
    "the session": lambda folder: shutil.rmtree(folder.parent),
    "a generation": shutil.rmtree,
    "the manifest": lambda folder: (folder.parent / "manifest.json").unlink(),
    "a garbled manifest": lambda folder: (folder.parent / "manifest.json").write_text("{"),
    "the first segment": lambda folder: min(folder.iterdir()).unlink(),
    "the last segment": lambda folder: max(folder.iterdir()).unlink(),
    "a cut segment": lambda folder: max(folder.iterdir()).write_bytes(b"\x28\xb5"),
    "a bit of data": lambda folder: flip(min(folder.iterdir()), 5000),
    "a bit of the last checksum": lambda folder: flip(max(folder.iterdir()), -10),
    "a bit of an earlier checksum": lambda folder: flip(sorted(folder.iterdir())[1], -10),
}


@pytest.mark.parametrize("whose", ["laptop", "desktop"])
@pytest.mark.parametrize("loss", LOSSES)
def test_what_is_lost_here_comes_back_and_harms_nothing_there(machines, loss, whose):
    both = {name: machines(name) for name in ("laptop", "desktop")}
    session, _ = with_large_file(both["laptop"])
    for machine in both.values():
        machine.sync()
    machine, objects = both[whose], machines.objects()
    whole, folder = machine.archived(), machine.stored(session).folder
    shutil.rmtree(both["laptop"].claude.root / "projects/-work-shop")
    with machine.stopped():
        LOSSES[loss](folder / "dump.bin@1")
    if loss in ("a bit of data", "a bit of an earlier checksum"):  # only a full read shows it
        assert not machine.check().ok

    machine.sync()
    assert machine.archived() == whole
    assert machine.check().ok and not machine.ingest.problems()
    assert len(machine.search("export")) == 1
    now = machines.objects()
    assert all(now[name] == data for name, data in objects.items() if "head" not in name)


def test_damage_that_was_never_sent_is_reported_and_not_sent(machines):
    laptop = machines("laptop")
    session, source = with_large_file(laptop, 10_000)
    folder = laptop.stored(session).folder
    source.unlink()
    with laptop.stopped():
        flip(folder / "dump.bin@1/000000000000.zst", 5000)
    [problem] = laptop.sync(ok=False).problems
    assert "dump.bin@1/000000000000.zst is damaged" in problem
    assert len(machines.pieces()) == 1  # the transcript
    assert laptop.personal.status().unsent > 0


@pytest.mark.parametrize("later", [b"short", b"longer than the first one was"])
def test_a_lost_session_that_is_archived_anew_keeps_both_versions(machines, later):
    laptop, desktop = machines("laptop"), machines("desktop")
    session = laptop.claude.session()
    session.turn("Keep notes")
    source = session.side_file("notes.txt", b"the first version")
    laptop.sync(), desktop.sync()
    folder = laptop.stored(session).folder
    with laptop.stopped():
        shutil.rmtree(folder)
        source.write_bytes(later)
    laptop.sync(), desktop.sync()

    assert laptop.archived() == desktop.archived()
    stored = desktop.stored(session)
    versions = {
        b"".join(stored.segments(g.folder).read()): g.superseded
        for g in stored.load().generations
        if g.name == "notes.txt"
    }
    assert versions == {b"the first version": True, later: False}
    append(source, b", and more")
    laptop.sync(), desktop.sync()
    assert later + b", and more" in desktop.archived().values()


def test_objects_that_the_store_loses_are_sent_again(machines):
    laptop, desktop = machines("laptop"), machines("desktop")
    _, source = with_large_file(laptop, 1000)
    for seed in (1, 2, 3):
        laptop.sync()
        append(source, noise(1000, seed))
    laptop.sync()
    names = machines.objects().keys()
    [gap] = [path for path in machines.pieces() if path.name.startswith("000000001000-")]
    gap.unlink()

    [problem] = desktop.sync(ok=False).problems
    assert "000000001000-* is missing" in problem
    assert not desktop.check().ok  # what it has does not pass for the whole
    assert laptop.sync().uploaded == 1 and machines.objects().keys() == names
    desktop.sync()
    assert desktop.archived() == laptop.archived()
    assert desktop.check().ok


STORE_LOSSES = {
    "the last piece": lambda machines: machines.pieces()[-1].unlink(),
    "its content": lambda machines: machines.pieces()[-1].write_bytes(b""),
    "the session": lambda machines: shutil.rmtree(machines.pieces()[0].parents[1]),
    "the records": lambda machines: shutil.rmtree(machines.store / "laptop/records"),
}


@pytest.mark.parametrize("loss", STORE_LOSSES)
def test_a_backup_with_a_loss_that_leaves_no_gap_does_not_pass_for_whole(machines, loss):
    laptop = machines("laptop")
    laptop.archive.tombstones.add("claude", "another", 0)
    session = laptop.claude.session()
    for word in ("alder", "birch"):
        session.turn(f"Plant the {word}")
        laptop.sync()
    STORE_LOSSES[loss](machines)

    replacement = machines("replacement")
    [problem] = replacement.sync(ok=False).problems
    assert "of its objects; `recallctl sync` on laptop sends them again" in problem
    assert replacement.sync_in_background().problems == [problem]
    laptop.sync(), replacement.sync()
    assert replacement.archived() == laptop.archived()


def test_an_unmounted_store_is_not_taken_for_an_empty_one(machines):
    laptop = machines("laptop")
    laptop.claude.session().turn("Anything")
    laptop.sync()
    shutil.rmtree(machines.store)
    with pytest.raises(StoreError, match="is its disk mounted"):
        laptop.sync()
    machines.store.mkdir()
    with pytest.raises(StoreError, match="no longer holds anything of laptop"):
        laptop.sync()
    assert not machines.objects()
    laptop.init(machines.store, machines.key)
    laptop.sync()
    assert len(machines.pieces()) == 1


def copy_of(machines, machine, name):
    with machine.stopped():
        shutil.copytree(machine.folder, machines.folder / name)
    return machines(name, init=False)


def test_a_copied_home_stops_before_it_writes_and_can_be_renamed(machines):
    laptop = machines("laptop")
    session = laptop.claude.session()
    session.turn("Before the copy")
    laptop.sync()
    copy = copy_of(machines, laptop, "copy")
    copy.claude.session(id=session.id, day=1).turn("Only on the copy: walnut")
    session.turn("Only on the original: hazel")
    laptop.sync()
    objects = machines.objects()
    with pytest.raises(StoreError, match="another copy of this home syncs as laptop"):
        copy.sync()
    assert machines.objects() == objects

    with copy.stopped():
        name = copy.personal.rename()
    copy.sync(), laptop.sync()
    assert name != "laptop" and copy.archived() == laptop.archived()
    assert [hit.machine for hit in laptop.search("walnut")] == [name]
    assert [hit.machine for hit in copy.search("hazel")] == ["laptop"]


def test_two_copies_that_write_at_the_same_moment_lose_nothing(machines):
    laptop = machines("laptop")
    session = laptop.claude.session()
    session.turn("Before the copy")
    laptop.sync()
    copy = copy_of(machines, laptop, "copy")
    other = copy.claude.session(id=session.id, day=1)
    other.turn("On the copy, and rather longer: walnut")
    session.turn("Hazel")
    # Each sees the store as it was, and the writes of both arrive.
    shutil.copytree(machines.store, before := machines.folder / "before")
    laptop.sync()
    machines.store.rename(after := machines.folder / "after")
    before.rename(machines.store)
    copy.sync()
    shutil.copytree(after, machines.store, dirs_exist_ok=True)

    laptop.sync()
    (new := machines("new")).sync()
    assert set(new.archived().values()) == {session.path.read_bytes(), other.path.read_bytes()}
    assert new.check().ok


def test_a_chain_follows_its_tags_and_not_only_its_offsets():
    first = Piece(0, 10, START_TAG, "a")
    rivals = [Piece(10, 20, "a", "b"), Piece(10, 20, "a", "c"), Piece(20, 30, "c", "d")]
    assert chain([*rivals, first, Piece(40, 50, "e", "f")]) == [first, *rivals[1:]]
    assert chain(rivals) == []
