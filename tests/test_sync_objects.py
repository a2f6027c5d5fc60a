"""Wrong keys, and objects that are damaged, swapped or foreign."""

import os
import stat

import pytest
import zstandard
from support.damage import files_under
from support.machines import Machines

from recalld.archive.manifest import Generation, Manifest
from recalld.errors import Conflict, StoreError, UserError
from recalld.sync import envelope
from recalld.sync.keys import Key, encrypt
from recalld.sync.layout import Head, session_place
from recalld.sync.settings import Target, parse_target
from recalld.sync.store import MAX_OBJECT_BYTES, Store
from recalld.sync.vault import Vault
from recalld.transcripts.model import Role

CREDENTIALS = {
    "AWS_ACCESS_KEY_ID": "someone",
    "AWS_SECRET_ACCESS_KEY": "hunter2",
    "AWS_ENDPOINT_URL": "http://127.0.0.1:9000",
}


@pytest.fixture
def machines(home):
    with Machines(home) as machines:
        yield machines


@pytest.fixture
def laptop(machines):
    laptop = machines("laptop")
    laptop.claude.session().turn("Plant the alder")
    laptop.claude.session().turn("Prune the old birch")
    laptop.sync()
    return laptop


@pytest.fixture
def vault(machines, laptop):
    """What a faulty machine that has the key could write with."""
    store = Store(Target(str(machines.store)), laptop.personal.schedule.stopping, "")
    return Vault(store, Key.read(str(machines.key)))


def test_a_missing_key_is_made_private_and_an_existing_one_is_kept(machines):
    made = machines("laptop", init=False).init(machines.store, machines.key)
    key = machines.key.read_bytes()
    assert made.key_created and stat.S_IMODE(machines.key.stat().st_mode) == 0o600
    found = machines("desktop", init=False).init(machines.store, machines.key)
    assert (found.key_created, found.machines) == (False, ["desktop", "laptop"])
    assert machines.key.read_bytes() == key


def test_a_wrong_key_is_refused_and_changes_nothing(machines, laptop, home):
    desktop, objects = machines("desktop", init=False), machines.objects()
    Key.generate().write(str(home / "other.key"))
    (home / "text.key").write_text("AGE-SECRET-KEY-1NOTAKEY")
    for name, message in {
        "missing.key": "is in use, and there is no .*missing.key; copy the key",
        "other.key": "other.key opens none of it",
        "text.key": "text.key holds no age key",
        "laptop": "cannot read the key .*: Is a directory",
        "store/inside.key": "must not lie in the folder",
    }.items():
        with pytest.raises(Conflict, match=message):
            desktop.init(machines.store, home / name)
    assert desktop.personal.status() is None and not (home / "missing.key").exists()

    (home / "other.key").replace(machines.key)
    with pytest.raises(Conflict, match="now holds another key"):
        laptop.sync()
    assert machines.objects() == objects


def forged(payload):
    """What anyone who knows the public key can make."""
    return lambda data, other, key: encrypt(envelope.wrap(bytes(32), payload), [key.public])


DAMAGED, FOREIGN = "is damaged, or encrypted with another key", "is foreign"
FAULTS = {
    "a flipped bit": (
        lambda data, other, key: data[:-9] + bytes([data[-9] ^ 1]) + data[-8:],
        DAMAGED,
    ),
    "cut short": (lambda data, other, key: data[:-20], DAMAGED),
    "no age file": (lambda data, other, key: b"<html>", DAMAGED),
    "another key": (lambda data, other, key: encrypt(b"x", [Key.generate().public]), DAMAGED),
    "swapped": (lambda data, other, key: other, FOREIGN),
    "forged": (forged(zstandard.compress(b"{}")), FOREIGN),
    "a bomb": (forged(zstandard.compress(bytes(1 << 27))), FOREIGN),
    "huge": (lambda data, other, key: bytes(MAX_OBJECT_BYTES + 1), "is too large"),
}


@pytest.mark.parametrize("kind", ["*/0*.age", "manifest-*"])
@pytest.mark.parametrize("fault", FAULTS)
def test_a_bad_object_is_named_and_the_rest_arrives(machines, laptop, vault, fault, kind):
    path, other = machines.store.glob(f"laptop/??/*/{kind}")
    spoil, cause = FAULTS[fault]
    path.write_bytes(spoil(path.read_bytes(), other.read_bytes(), vault.key))
    desktop = machines("desktop")

    [problem] = desktop.sync(ok=False).problems
    assert problem.startswith(f"{path} {cause}")
    assert desktop.sync_in_background().problems == [problem] == desktop.personal.problems()
    assert len(desktop.search("alder birch")) == 1
    assert set(desktop.archived().values()) < {b"", *laptop.archived().values()}

    path.unlink()  # as the error says
    laptop.sync(), desktop.sync()
    assert desktop.archived() == laptop.archived()
    assert len(desktop.search("alder birch")) == 2
    assert not desktop.ingest.problems()


def test_a_damaged_head_hides_nothing_and_its_machine_replaces_it(machines, laptop):
    (machines.store / "laptop/head.age").write_bytes(b"garbage")
    desktop = machines("desktop")
    [problem] = desktop.sync(ok=False).problems
    assert "laptop/head.age is damaged" in problem
    assert desktop.archived() == laptop.archived()
    laptop.sync(), desktop.sync()


def test_strays_are_reported_and_left_alone(machines, laptop):
    strays = ["laptop/readme.txt", "laptop/ab/%2E%2E/x", "not a machine/x", "photos/cat.jpg"]
    for name in [*strays, "laptop/.DS_Store", ".stfolder/x"]:
        (machines.store / name).parent.mkdir(parents=True, exist_ok=True)
        (machines.store / name).write_text("x")
    objects, whole = machines.objects(), laptop.archived()
    problems = "\n".join(laptop.sync(ok=False).problems)
    for name in ("readme.txt", "%2E%2E/x", "not a machine", "cat.jpg"):
        assert f"{name} is foreign" in problems
    assert "DS_Store" not in problems and "stfolder" not in problems
    assert (machines.objects(), laptop.archived()) == (objects, whole)


def describe(vault, agent, session, folder, path="x"):
    generation = Generation("x@1", "x", Role.SIDE, "/", path)
    generation.folder = folder
    name = f"laptop/{session_place(vault.key, agent, session)}/manifest-000001-{'0' * 16}.age"
    manifest = Manifest(session, [generation])
    vault.put_document(name, {"agent": agent, "manifest": manifest, "objects": {}})


@pytest.mark.parametrize("folder", ["..", "../../../../x@1", "/tmp/x@1", "manifest.json", "a\0@1"])
def test_a_manifest_cannot_name_a_folder_outside_its_session(machines, laptop, vault, folder):
    describe(vault, "claude", "stray", folder)
    desktop = machines("desktop")
    [problem] = desktop.sync(ok=False).problems
    assert "is malformed" in problem
    assert desktop.archived() == laptop.archived()


@pytest.mark.parametrize("name", ["..", "../../../x", "/x", ".forgotten"])
def test_ids_that_look_like_paths_stay_in_the_archive(machines, vault, home, name):
    describe(vault, name, name, "x@1")
    desktop = machines("desktop")
    with desktop.local.state.read():  # which makes state.db
        desktop.settle()
    before = files_under(home).keys()
    desktop.sync()
    added = files_under(home).keys() - before
    assert added and all(path.startswith("desktop/recall/archive/laptop/") for path in added)
    assert ("laptop", name, name) in set(desktop.archive.sessions())


def test_even_a_genuine_object_may_not_unpack_without_bound(machines, vault):
    bomb = zstandard.compress(bytes(1 << 27))
    vault.put(str(machines.pieces()[0].relative_to(machines.store)), bomb)
    vault.put(f"laptop/records/notes0-{'0' * 16}.age", bomb)
    problems = machines("desktop").sync(ok=False).problems
    assert ["is malformed" in problem for problem in problems] == [True, True]


def test_a_link_in_the_store_cannot_steer_a_write_elsewhere(machines, laptop, vault, home):
    session = laptop.claude.session(id="linked")
    session.turn("Anything")
    (elsewhere := home / "elsewhere").mkdir()
    link = machines.store / "laptop" / session_place(vault.key, "claude", "linked")
    link.parent.mkdir(exist_ok=True)
    link.symlink_to(elsewhere)
    with pytest.raises(StoreError, match="behind a symbolic link"):
        laptop.sync()
    assert not os.listdir(elsewhere)


def test_a_newer_format_is_refused(machines, laptop, vault):
    vault.put_document("desktop/head.age", Head(2, "", {}))
    with pytest.raises(StoreError, match=r"desktop writes a newer format.*upgrade recall"):
        laptop.sync()


@pytest.mark.parametrize(
    ("url", "changes", "message"),
    [
        ("s3://bucket/x", {"AWS_SECRET_ACCESS_KEY": ""}, "no credentials for s3://bucket/x"),
        ("s3://bucket/x", {"AWS_ACCESS_KEY_ID": ""}, "set AWS_ACCESS_KEY_ID"),
        ("s3://bucket/x", {"AWS_SESSION_TOKEN": "hunter2\nx"}, "not ASCII"),
        ("s3://bucket/x", {"AWS_REGION": "a/b"}, "AWS_REGION"),
        (
            "s3://bucket/x",
            {"AWS_ENDPOINT_URL": "http://me:hunter2@127.0.0.1"},
            "without a password",
        ),
        ("s3://bucket/x", {"AWS_ENDPOINT_URL": "127.0.0.1:9000"}, "AWS_ENDPOINT_URL must be"),
        ("s3://bucket/x", {"AWS_ENDPOINT_URL": "http://127.0.0.1:99999"}, "AWS_ENDPOINT_URL"),
        ("s3://me:hunter2@bucket/x", {}, "must be s3://BUCKET/PREFIX"),
        ("s3://bucket/../x", {}, "must be s3://BUCKET/PREFIX"),
        ("gs://bucket/x", {}, "must be s3://BUCKET/PREFIX"),
        ("/data/recall/archive", {}, "recall's own folder"),
    ],
)
def test_a_bad_target_is_refused_before_any_request(url, changes, message):
    with pytest.raises(UserError, match=message) as raised:
        parse_target(url, CREDENTIALS | changes, "/data/recall")
    assert "hunter2" not in str(raised.value)


def test_the_root_of_a_disk_or_a_share_will_do_as_the_target(machines):
    for name in ("lost+found", "System Volume Information", "$RECYCLE.BIN", "#recycle", "@eaDir"):
        (machines.store / name).mkdir(parents=True)
    (machines.store / "lost+found").chmod(0)
    laptop, desktop = machines("laptop"), machines("desktop")
    laptop.claude.session().turn("Anything")
    laptop.sync()
    (machines.store / "laptop/@eaDir").mkdir()
    for name in ("@eaDir/head.age@SynoEAStream", "Thumbs.db", ".DS_Store"):
        (machines.store / "laptop" / name).write_text("x")
    laptop.sync(), desktop.sync()
    assert len(desktop.search("anything")) == 1
    (machines.store / "lost+found").rmdir()
