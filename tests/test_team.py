"""Sharing with a team: several homes in this process, and a folder as their store."""

import json
import random
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
import zstandard
from support.daemon import eventually
from support.machines import Machines, files_under
from support.repositories import Repository

from recalld.errors import BadRequest, Conflict, NotFound, Unavailable
from recalld.index.text import Cleaner
from recalld.search.query import Query
from recalld.search.scope import Filters
from recalld.sync import envelope
from recalld.sync.errors import StoreError
from recalld.sync.keys import Key, encrypt
from recalld.sync.settings import Target
from recalld.sync.store import Store
from recalld.sync.team import asking, packing
from recalld.sync.team.layout import Head, Message, Piece, Turn, piece_name, place_of
from recalld.sync.team.settings import parse_card
from recalld.sync.team.vault import TeamVault
from recalld.transcripts.model import Action, Kind, Origin

SHOP, DIARY = "/work/shop", "/work/diary"
TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


@pytest.fixture
def store(home):
    return home / "shared"


@pytest.fixture
def member(home, store):
    """Each new member and those before have added each other, unless it is a `stranger`."""
    members = []
    with Machines(home) as machines:

        def join(name, machine=None, stranger=False):
            new = machines(machine or f"{name}s-laptop", init=False)
            new.key = home / f"{name}.key"
            new.team.join(Target(str(store)), str(new.key), name, every=0)
            members.append(new)
            for one in [] if stranger else members:
                for other in members:
                    one.team.add(other.team.status().card)
                one.team.run()
            return new

        yield join


@pytest.fixture
def alice(member):
    alice = member("alice")
    alice.session = alice.claude.session(SHOP)
    alice.opening = alice.session.turn("Move retries to the job runner", "Moved them.")
    alice.settle()
    alice.team.share(SHOP, confirm=True)
    return alice


@pytest.fixture
def bob(member, alice):
    bob = member("bob")
    sync(alice, bob)
    return bob


def sync(*members):
    for member in members:
        result = member.team.run()
        assert result.ok, result.problems
    return result


def in_background(member):
    member.settle()
    return member.team.schedule.run(is_asked=False)


def ask(member, how, *arguments):
    with member.team.shelf().read() as db:
        return how(asking.TeamHistory(db, member.archive, Cleaner()), *arguments)


def found(member, text, **filters):
    return ask(member, asking.find, Query(text, exact=True), Filters(**filters)).results


def said(member, id):
    turns = ask(member, asking.show, id, 0, None).turns
    return [(message.kind, message.text) for turn in turns for message in turn.messages]


def pieces(store):
    return sorted(store.glob("*/*/*/*.age"))


def opened(path, member):
    """Return an object's JSON, or None if the member's key does not open it."""
    plain = Key.read(str(member.key)).decrypt(path.read_bytes())
    return plain and zstandard.decompress(envelope.unwrap(plain, 64)[1]).decode()


def after(name):
    """Return the name of a piece that follows another."""
    place = place_of(name)
    return piece_name(place.stream, place.end, place.end + 1)


def vault_of(member, store):
    status = member.team.status()
    cards = [status.card, *(teammate.card for teammate in status.teammates)]
    opened = Store(Target(str(store)), member.team.schedule.stopping, "")
    return TeamVault(opened, Key.read(str(member.key)), list(map(parse_card, cards)))


def test_only_masked_turns_of_shared_projects_leave(alice, bob, store):
    session = alice.session
    session.user(f"Deploy with {TOKEN}")
    session.think("private musing")
    session.result(session.call("Read", file_path="a.py"), "private file content")
    session.run("pytest -q", f"private progress\n\n\n\nValueError: bad token {TOKEN}")
    session.run("recallctl query --team private", "Error: private answer")
    session.edit(f"{SHOP}/jobs.py", f"old = '{TOKEN}'", "retries = 3")
    session.branch = f"fix/{TOKEN}"
    session.turn("And then?")
    alice.claude.session(DIARY).turn("A private entry")
    sync(alice, bob)

    shared = "".join(opened(path, bob) for path in pieces(store))
    assert "retries = 3" in shared and "ValueError: bad token" in shared
    assert "private" not in shared and TOKEN not in shared
    names = " ".join(files_under(store))
    assert not any(word in names for word in ("shop", "laptop", session.id[:8]))
    assert not any(b"retries" in data for data in files_under(store).values())
    [hit] = found(bob, "ValueError")
    assert (hit.author, hit.project_path) == ("alice", SHOP)
    kinds = [kind for kind, _ in said(bob, hit.recall_id)]
    assert kinds == ["prompt", "call", "result", "command", "result", "edit", "result"]


def test_a_session_that_also_worked_elsewhere_shares_only_its_turns_here(alice, bob, store):
    session = alice.claude.session(DIARY)
    session.turn("A private entry")
    session.cwd = SHOP
    session.note("relocated", relocatedCwd=SHOP)
    session.turn("Add jitter")
    session.cwd = DIARY
    session.note("relocated", relocatedCwd=DIARY)
    session.turn("Another private entry")
    session.cwd = SHOP
    session.note("relocated", relocatedCwd=SHOP)
    session.turn("Cap the jitter")
    sync(alice, bob)
    assert len(found(bob, "jitter")) == 2
    assert not any("private" in opened(path, bob) for path in pieces(store))

    alice.team.share(DIARY, confirm=True)
    sync(alice, bob)
    assert len(found(bob, "private")) == 2
    alice.team.withdraw(DIARY)
    assert not any("private" in opened(path, bob) for path in pieces(store))
    sync(alice, bob)
    assert (len(found(bob, "jitter")), found(bob, "private")) == (2, [])


def test_a_project_is_its_remote(alice, bob, home):
    def clone(folder, remote):
        repository = Repository(home / folder)
        repository.git("remote", "add", "origin", remote)
        return repository.path

    first = clone("a/api", "https://me:hunter2@example.com/acme/api.git")
    alice.claude.session(first).turn("Paginate the orders")
    alice.claude.session(clone("a/api2", "git@example.com:acme/api")).turn("Paginate the users")
    alice.claude.session(clone("a/api/own", "git@example.com:me/own")).turn("Paginate my own")
    alice.settle()
    with pytest.raises(NotFound, match="neither in a repository"):
        alice.team.share(str(home / "a"), confirm=True)
    preview = alice.team.share(first, confirm=False)
    assert (preview.turns, preview.shared, preview.readers) == (2, False, ["bob"])
    assert sync(alice).uploaded == 0

    alice.team.share(first, confirm=True)
    shutil.rmtree(first)
    alice.claude.session(clone("a/api", "git@example.com:me/other")).turn("Paginate another")
    sync(alice, bob)
    here = clone("b/backend", "ssh://git@example.com/acme/api")
    assert len(found(bob, "Paginate")) == len(found(bob, "Paginate", project_dir=here)) == 2
    assert found(bob, "retries") and not found(bob, "retries", project_dir=here)
    assert b"hunter2" not in b"".join(files_under(bob.home.data).values())


def test_only_new_data_travels(alice, bob, store):
    for member in (alice, bob):
        assert sync(member).uploaded == 0
        result = in_background(member)
        assert (result.uploaded, result.requests) == (0, 3)
    before = pieces(store)
    alice.session.reply("With jitter, too.")
    assert in_background(alice).uploaded == 2
    [new] = set(pieces(store)) - set(before)
    assert "Moved them" not in opened(new, bob)
    assert in_background(bob).downloaded == 3  # the two heads, and the piece
    texts = ["Move retries to the job runner", "Moved them.", "With jitter, too."]
    assert [text for _, text in said(bob, alice.session.id)] == texts

    with alice.stopped():
        for file in alice.index.files():
            file.unlink(missing_ok=True)
    result = alice.team.schedule.run(is_asked=False)  # while the index is being rebuilt
    assert (result.uploaded, result.deleted) == (0, 0)


def test_long_sessions_forks_and_subagents_arrive_whole_and_once(alice, bob, store, monkeypatch):
    monkeypatch.setattr(packing, "PIECE_CHARS", 300)
    for number in range(9):
        alice.session.turn(f"Step {number}")
    alice.session.subagent("a1").turn("Find the callers")
    alice.session.fork().turn("In the fork")
    sync(alice, bob)
    assert len(pieces(store)) > 8
    assert [len(found(bob, text)) for text in ("Step", "callers", "In the fork")] == [9, 1, 1]
    assert len(said(bob, alice.session.id)) == 22

    whole = said(bob, alice.session.id)
    own = [path for path in pieces(store) if alice.session.id in opened(path, bob)]
    for path in [path for path in own if "Step" in opened(path, bob)][:3]:
        path.unlink()
        [problem] = bob.team.run().problems
        assert f"{path.parent}/{path.name[:12]}-* is missing" in problem
        sync(alice, bob)
        assert said(bob, alice.session.id) == whole
        assert bob.team.status().teammates[0].turns == 12


def test_teammates_turns_stay_apart_and_are_not_shared_on(member, alice, bob, store):
    carol = member("carol", stranger=True)
    bob.team.add(carol.team.status().card), carol.team.add(bob.team.status().card)
    bob.claude.session(SHOP).turn("Tune the cache")
    bob.settle()
    bob.team.share(SHOP, confirm=True)
    carol.team.run()
    sync(bob, carol)
    assert found(bob, "retries") and not bob.search("retries")
    assert len(bob.archived()) == 1
    assert found(carol, "cache") and not found(carol, "retries")
    assert not any(opened(path, carol) for path in store.glob("alice/**/*.age"))

    carol.team.add(alice.team.status().card)
    [problem] = carol.team.run().problems
    assert "alice has yet to add your card" in problem
    alice.team.add(carol.team.status().card)
    sync(alice, carol)
    assert found(carol, "retries")


def test_withdrawing_removes_the_objects_and_the_copies(alice, bob, store):
    alice.team.withdraw(SHOP)
    assert not pieces(store)
    in_background(bob)
    assert not found(bob, "retries")
    assert not any(b"retri" in data for data in files_under(bob.home.data).values())
    with pytest.raises(NotFound, match="is not shared"):
        alice.team.withdraw(SHOP)


def test_a_withdrawal_cuts_short_the_pass_that_is_sending(alice, bob, store, monkeypatch):
    for _ in range(12):
        alice.claude.session(SHOP).turn("Shared by mistake")
    sent, put = [], Store.put

    def slow_put(self, name, data, for_others):
        put(self, name, data, for_others)
        sent.append(name)
        if "head" not in name:
            alice.team.schedule.halting.wait(20)

    monkeypatch.setattr(Store, "put", slow_put)
    with ThreadPoolExecutor() as pool:
        running = pool.submit(alice.team.run)
        eventually(lambda: sent)
        alice.team.withdraw(SHOP)
        assert "cut short" in str(running.exception())
    assert len(sent) < 12 and not pieces(store)
    assert alice.team.problems() == []


def test_a_withdrawal_made_offline_is_finished_by_the_next_pass(alice, bob, store, home):
    store.rename(home / "away")
    store.mkdir()
    with pytest.raises(StoreError, match=r"objects are left until .* mount its disk"):
        alice.team.withdraw(SHOP)
    with pytest.raises(StoreError, match="mount its disk"):
        bob.team.run()
    with pytest.raises(StoreError, match="--force"):
        bob.team.leave(force=False)
    assert found(bob, "retries") and not files_under(store)
    (home / "away").replace(store)
    assert in_background(alice).deleted == 1


def test_a_removed_teammate_can_open_nothing_in_the_store(member, alice, bob, store):
    carol = member("carol")
    sync(alice, bob, carol)
    alice.team.remove("bob")
    assert not any(opened(path, bob) for path in store.glob("alice/**/*.age"))
    sync(alice, carol)
    assert found(carol, "retries")
    assert not bob.team.run().ok and not found(bob, "retries")
    carol.team.remove("alice")
    assert not found(carol, "retries")


def test_one_member_on_two_machines_and_leaving(member, alice, bob, store):
    desktop = member("alice", machine="desktop")
    desktop.claude.session(SHOP).turn("Retries need jitter")
    desktop.settle()
    desktop.team.share(SHOP, confirm=True)
    sync(desktop, alice, bob)
    assert [hit.author for hit in found(bob, "etries")] == ["alice", "alice"]

    assert alice.team.leave(force=False)
    assert [path.name for path in store.iterdir()] == ["bob"]
    assert not (alice.folder / "recall/team").exists()
    with pytest.raises(StoreError, match="no longer holds anything"):
        desktop.team.run()
    sync(bob)
    assert not found(bob, "etries")


@pytest.mark.parametrize("fault", ["flipped", "swapped", "forged", "unsigned", "stray"])
def test_a_bad_object_is_named_and_the_rest_arrives(member, alice, store, fault):
    bob, carol = member("bob"), member("carol")
    sync(alice, carol)
    [good] = pieces(store)
    alice.session.turn("Add jitter")
    sync(alice)
    [path] = set(pieces(store)) - {good}
    lie = envelope.pack_document(json.loads(opened(path, carol).replace("Add", "Ban")))
    if fault == "flipped":
        path.write_bytes(path.read_bytes()[:-1] + bytes([path.read_bytes()[-1] ^ 1]))
    elif fault == "swapped":
        shutil.copy(good, path)
    elif fault == "forged":
        vault_of(carol, store).put(str(path.relative_to(store)), lie)
    elif fault == "unsigned":
        path.write_bytes(encrypt(lie, vault_of(carol, store).recipients))
    else:
        path = path.rename(path.with_name("notes.txt"))

    [problem] = bob.team.run().problems
    assert str(path) in problem and ("damaged" if fault == "flipped" else "foreign") in problem
    assert found(bob, "retries") and not found(bob, "jitter")
    path.unlink()
    sync(alice)
    assert in_background(bob).ok and found(bob, "Add jitter")


def test_a_member_speaks_only_under_their_own_name(member, alice, bob, store):
    carol = member("carol")
    sync(alice, carol)
    [genuine], [head] = pieces(store), store.glob("carol/*/head.age")
    copy = json.loads(opened(genuine, carol))
    copy["turns"][0]["messages"][1] |= {"record": "x", "text": f"Lie \x1b[2J\ud800 {TOKEN}"}
    copy["turns"][0]["messages"].append({**copy["turns"][0]["messages"][0], "kind": "later"})
    name = str(head.parent.relative_to(store) / genuine.parent.name / genuine.name)
    vault_of(carol, store).put_document(name, copy)
    sync(bob)
    [hit] = found(bob, "Lie")
    assert hit.author == "carol" and TOKEN not in hit.text and "\x1b" not in hit.text
    assert said(bob, f"{alice.session.id}@alice")[1:] == [("reply", "Moved them.")]

    copy["turns"][0]["started"] = 10**30
    vault_of(carol, store).put_document(after(name), copy)
    assert "is malformed" in bob.team.run().problems[0]
    vault_of(carol, store).put_document(str(head.relative_to(store)), Head(2, ""))
    assert bob.team.run().problems == ["carol shares in a newer format; upgrade recall"]


@pytest.mark.parametrize("is_running", [True, False])
def test_a_lost_or_damaged_shelf_is_fetched_anew(alice, bob, is_running):
    path = bob.folder / "recall/team/index.db"
    if is_running:
        path.unlink()
        with pytest.raises(Unavailable, match="team sync"):
            found(bob, "retries")
    else:
        with bob.stopped():
            bob.team.shelf().close()
            path.write_bytes(b"x" * 9000)
        assert bob.team.notes() == ["Not yet fetched in full: alice. Run `recallctl team sync`."]
    assert in_background(bob).ok and found(bob, "retries") and not bob.team.notes()


def test_a_reversal_by_another_teammate_names_them(member, alice, bob):
    carol = member("carol")
    alice.session.turn("Which store for the ledger?", "We decided to use Redis for the ledger.")
    carol.claude.session(SHOP, day=2).turn(
        "Replace Redis with Postgres for the ledger", "Switched the ledger from Redis to Postgres."
    )
    carol.settle()
    carol.team.share(SHOP, confirm=True)
    sync(alice, carol, bob)
    [hit] = found(bob, "Which store")
    assert hit.author == "alice" and hit.superseded_by.text.startswith("[by carol] ")


def test_mistakes_in_joining_and_adding_change_nothing(member, alice, bob, store, home):
    before, card = files_under(store), bob.team.status().card
    with pytest.raises(Conflict, match="team leave"):
        alice.team.join(Target(str(home / "other")), str(alice.key), "alice", 0)
    carol = member("carol", stranger=True)
    carol.team.leave(force=False)
    with pytest.raises(Conflict, match="written with another key"):
        carol.team.join(Target(str(store)), str(home / "new.key"), "alice", 0)
    with pytest.raises(BadRequest, match="a name is"):
        carol.team.join(Target(str(store)), str(carol.key), "../alice", 0)
    with pytest.raises(BadRequest, match=r"^that is no card[^-]*$"):
        alice.team.add(bob.key.read_text())
    with pytest.raises(BadRequest, match="mistyped"):
        alice.team.add(card[:20] + ("p" if card[20] == "q" else "q") + card[21:])
    with pytest.raises(Conflict, match="bob already has"):
        alice.team.add(card.replace("bob", "rob", 1))
    assert files_under(store) == before and not (home / "new.key").exists()

    alice.team.join(Target(str(store)), str(alice.key), "alice", 0)
    assert sync(alice).deleted == 0 and alice.team.status().projects == [SHOP]


@pytest.mark.skipif(not (shutil.which("age") and shutil.which("zstd")), reason="needs age, zstd")
def test_age_and_zstd_show_what_was_shared(alice, bob, store):
    command = ["sh", "-c", 'age -d -i "$0" "$1" | zstd -dc', bob.key, *pieces(store)]
    piece = json.loads(subprocess.check_output(command))
    assert list(piece) == sorted(Piece.__struct_fields__)
    assert piece["turns"][0]["messages"][1] == {
        "record": alice.session.last,
        "position": 0,
        "kind": "reply",
        "time": 1772442002000,
        "text": "Moved them.",
    }


def test_no_shape_of_a_signed_piece_breaks_its_reader(alice, bob, store):
    chance, [genuine] = random.Random(1), pieces(store)
    texts = ["", "retries\0", "git commit -m x", "Error: retries", "../..", "C:\\", "[]", "\ud800"]
    choices = {
        "kind": [kind.name.lower() for kind in Kind],
        "action": ["", *Action],
        "origin": [*Origin, ""],
        str: texts,
        bool: [True, False],
        "numbers": [0, 1, 10**12 - 1],
    }

    def any_of(struct, **given):
        fields = struct.__annotations__.items()
        pools = {n: choices.get(n) or choices.get(t, choices["numbers"]) for n, t in fields}
        return struct(**{name: chance.choice(pool) for name, pool in pools.items()} | given)

    vault, name = vault_of(alice, store), str(genuine.relative_to(store))
    for _ in range(20):
        turns = [any_of(Turn, messages=[any_of(Message) for _ in range(20)]) for _ in range(3)]
        name = after(name)
        vault.put_document(name, any_of(Piece, turns=turns))
    sync(bob)
    for text in ("why did we move retries", "Error: retries", "git commit"):
        hits = ask(bob, asking.find, Query(text, limit=50), Filters()).results
        assert hits and all(said(bob, hit.recall_id) and hit.author == "alice" for hit in hits)
