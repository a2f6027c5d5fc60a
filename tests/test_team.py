"""Sharing with a team: several homes in this process, and a folder as their store."""

import json
import random
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
import zstandard
from support.daemon import eventually
from support.damage import files_under
from support.machines import Machines
from support.repositories import Repository

from recalld.errors import BadRequest, Conflict, NotFound, StoreError, Unavailable
from recalld.history.scope import Filters
from recalld.index.text import Cleaner
from recalld.search.query import Query
from recalld.sync import envelope
from recalld.sync.keys import Key, encrypt
from recalld.sync.settings import Target
from recalld.sync.store import Store
from recalld.team import asking, packing
from recalld.team.layout import Head, Message, Piece, Turn, piece_name, place_of
from recalld.team.settings import parse_card
from recalld.team.vault import TeamVault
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
def sharer(member):
    sharer = member("sharer")
    sharer.session = sharer.claude.session(SHOP)
    sharer.opening = sharer.session.turn("Move retries to the job runner", "Moved them.")
    sharer.settle()
    sharer.team.share(SHOP, confirm=True)
    return sharer


@pytest.fixture
def reader(member, sharer):
    reader = member("reader")
    sync(sharer, reader)
    return reader


def sync(*members):
    for member in members:
        result = member.team.run()
        assert result.ok, result.problems
    return result


def in_background(member):
    member.settle()
    return member.team.schedule.run(is_asked=False)


def ask(member, how, *arguments):
    with member.team.team_index().read() as db:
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


def test_only_masked_turns_of_shared_projects_leave(sharer, reader, store):
    session = sharer.session
    session.user(f"Deploy with {TOKEN}")
    session.think("private musing")
    session.result(session.call("Read", file_path="a.py"), "private file content")
    session.run("pytest -q", f"private progress\n\n\n\nValueError: bad token {TOKEN}")
    session.run("recallctl query --team private", "Error: private answer")
    session.edit(f"{SHOP}/jobs.py", f"old = '{TOKEN}'", "retries = 3")
    session.branch = f"fix/{TOKEN}"
    session.turn("And then?")
    sharer.claude.session(DIARY).turn("A private entry")
    sync(sharer, reader)

    shared = "".join(opened(path, reader) for path in pieces(store))
    assert "retries = 3" in shared and "ValueError: bad token" in shared
    assert "private" not in shared and TOKEN not in shared
    names = " ".join(files_under(store))
    assert not any(word in names for word in ("shop", "laptop", session.id[:8]))
    assert not any(b"retries" in data for data in files_under(store).values())
    [hit] = found(reader, "ValueError")
    assert (hit.author, hit.project_path) == ("sharer", SHOP)
    kinds = [kind for kind, _ in said(reader, hit.recall_id)]
    assert kinds == ["prompt", "call", "result", "command", "result", "edit", "result"]


def test_a_session_that_also_worked_elsewhere_shares_only_its_turns_here(sharer, reader, store):
    session = sharer.claude.session(DIARY)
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
    sync(sharer, reader)
    assert len(found(reader, "jitter")) == 2
    assert not any("private" in opened(path, reader) for path in pieces(store))

    sharer.team.share(DIARY, confirm=True)
    sync(sharer, reader)
    assert len(found(reader, "private")) == 2
    sharer.team.withdraw(DIARY)
    assert not any("private" in opened(path, reader) for path in pieces(store))
    sync(sharer, reader)
    assert (len(found(reader, "jitter")), found(reader, "private")) == (2, [])


def test_an_excluded_folder_is_not_shared_though_its_past_is_stored(sharer, reader, store, home):
    root = Repository(home / "payroll").folder
    (root / "salaries").mkdir()
    sharer.claude.session(str(root)).turn("Add jitter")
    sharer.claude.session(f"{root}/salaries").turn("A private figure")
    sharer.team.share(str(root), confirm=True)
    sync(sharer, reader)
    assert len(found(reader, "private")) == 1

    with sharer.stopped():
        sharer.exclude = ("salaries",)
    sync(sharer, reader)
    assert sharer.search("private") and sharer.team.share(str(root), confirm=False).turns == 1
    assert not any("private" in opened(path, reader) for path in pieces(store))
    assert (len(found(reader, "jitter")), found(reader, "private")) == (1, [])


def test_a_project_is_its_remote(sharer, reader, home):
    def clone(folder, remote):
        repository = Repository(home / folder)
        repository.git("remote", "add", "origin", remote)
        return repository.path

    first = clone("a/api", "https://me:hunter2@example.com/acme/api.git")
    sharer.claude.session(first).turn("Paginate the orders")
    sharer.claude.session(clone("a/api2", "git@example.com:acme/api")).turn("Paginate the users")
    sharer.claude.session(clone("a/api/own", "git@example.com:me/own")).turn("Paginate my own")
    sharer.settle()
    with pytest.raises(NotFound, match="neither in a repository"):
        sharer.team.share(str(home / "a"), confirm=True)
    preview = sharer.team.share(first, confirm=False)
    assert (preview.turns, preview.shared, preview.readers) == (2, False, ["reader"])
    assert sync(sharer).uploaded == 0

    sharer.team.share(first, confirm=True)
    shutil.rmtree(first)
    sharer.claude.session(clone("a/api", "git@example.com:me/other")).turn("Paginate another")
    sync(sharer, reader)
    here = clone("b/backend", "ssh://git@example.com/acme/api")
    assert len(found(reader, "Paginate")) == len(found(reader, "Paginate", project_dir=here)) == 2
    assert found(reader, "retries") and not found(reader, "retries", project_dir=here)
    assert b"hunter2" not in b"".join(files_under(reader.home.data).values())


def test_only_new_data_travels(sharer, reader, store):
    for member in (sharer, reader):
        assert sync(member).uploaded == 0
        result = in_background(member)
        assert (result.uploaded, result.requests) == (0, 3)
    before = pieces(store)
    sharer.session.reply("With jitter, too.")
    assert in_background(sharer).uploaded == 2
    [new] = set(pieces(store)) - set(before)
    assert "Moved them" not in opened(new, reader)
    assert in_background(reader).downloaded == 3  # the two heads, and the piece
    texts = ["Move retries to the job runner", "Moved them.", "With jitter, too."]
    assert [text for _, text in said(reader, sharer.session.id)] == texts

    with sharer.stopped():
        for file in sharer.index.files():
            file.unlink(missing_ok=True)
    result = sharer.team.schedule.run(is_asked=False)  # while the index is being rebuilt
    assert (result.uploaded, result.deleted) == (0, 0)


def test_long_sessions_forks_and_subagents_arrive_whole_and_once(
    sharer, reader, store, monkeypatch
):
    monkeypatch.setattr(packing, "PIECE_CHARS", 300)
    for number in range(9):
        sharer.session.turn(f"Step {number}")
    sharer.session.subagent("a1").turn("Find the callers")
    sharer.session.fork().turn("In the fork")
    sync(sharer, reader)
    assert len(pieces(store)) > 8
    assert [len(found(reader, text)) for text in ("Step", "callers", "In the fork")] == [9, 1, 1]
    assert len(said(reader, sharer.session.id)) == 22

    whole = said(reader, sharer.session.id)
    own = [path for path in pieces(store) if sharer.session.id in opened(path, reader)]
    for path in [path for path in own if "Step" in opened(path, reader)][:3]:
        path.unlink()
        [problem] = reader.team.run().problems
        assert f"{path.parent}/{path.name[:12]}-* is missing" in problem
        sync(sharer, reader)
        assert said(reader, sharer.session.id) == whole
        assert reader.team.status().teammates[0].turns == 12


def test_teammates_turns_stay_apart_and_are_not_shared_on(member, sharer, reader, store):
    third = member("third", stranger=True)
    reader.team.add(third.team.status().card), third.team.add(reader.team.status().card)
    reader.claude.session(SHOP).turn("Tune the cache")
    reader.settle()
    reader.team.share(SHOP, confirm=True)
    third.team.run()
    sync(reader, third)
    assert found(reader, "retries") and not reader.search("retries")
    assert len(reader.archived()) == 1
    assert found(third, "cache") and not found(third, "retries")
    assert not any(opened(path, third) for path in store.glob("sharer/**/*.age"))

    third.team.add(sharer.team.status().card)
    [problem] = third.team.run().problems
    assert "sharer has yet to add your card" in problem
    sharer.team.add(third.team.status().card)
    sync(sharer, third)
    assert found(third, "retries")


def test_withdrawing_removes_the_objects_and_the_copies(sharer, reader, store):
    sharer.team.withdraw(SHOP)
    assert not pieces(store)
    in_background(reader)
    assert not found(reader, "retries")
    assert not any(b"retri" in data for data in files_under(reader.home.data).values())
    with pytest.raises(NotFound, match="is not shared"):
        sharer.team.withdraw(SHOP)


def test_a_withdrawal_cuts_short_the_pass_that_is_sending(sharer, reader, store, monkeypatch):
    for _ in range(12):
        sharer.claude.session(SHOP).turn("Shared by mistake")
    sent, put = [], Store.put

    def slow_put(self, name, data, for_others):
        put(self, name, data, for_others)
        sent.append(name)
        if "head" not in name:
            sharer.team.schedule.halting.wait(20)

    monkeypatch.setattr(Store, "put", slow_put)
    with ThreadPoolExecutor() as pool:
        running = pool.submit(sharer.team.run)
        eventually(lambda: sent)
        sharer.team.withdraw(SHOP)
        assert "cut short" in str(running.exception())
    assert len(sent) < 12 and not pieces(store)
    assert sharer.team.problems() == []


def test_a_withdrawal_made_offline_is_finished_by_the_next_pass(sharer, reader, store, home):
    store.rename(home / "away")
    store.mkdir()
    with pytest.raises(StoreError, match=r"objects are left until .* mount its disk"):
        sharer.team.withdraw(SHOP)
    with pytest.raises(StoreError, match="mount its disk"):
        reader.team.run()
    with pytest.raises(StoreError, match="--force"):
        reader.team.leave(force=False)
    assert found(reader, "retries") and not files_under(store)
    (home / "away").replace(store)
    assert in_background(sharer).deleted == 1


def test_a_removed_teammate_can_open_nothing_in_the_store(member, sharer, reader, store):
    third = member("third")
    sync(sharer, reader, third)
    sharer.team.remove("reader")
    assert not any(opened(path, reader) for path in store.glob("sharer/**/*.age"))
    sync(sharer, third)
    assert found(third, "retries")
    assert not reader.team.run().ok and not found(reader, "retries")
    third.team.remove("sharer")
    assert not found(third, "retries")


def test_one_member_on_two_machines_and_leaving(member, sharer, reader, store):
    desktop = member("sharer", machine="desktop")
    desktop.claude.session(SHOP).turn("Retries need jitter")
    desktop.settle()
    desktop.team.share(SHOP, confirm=True)
    sync(desktop, sharer, reader)
    assert [hit.author for hit in found(reader, "etries")] == ["sharer", "sharer"]

    assert sharer.team.leave(force=False)
    assert [path.name for path in store.iterdir()] == ["reader"]
    assert not (sharer.folder / "recall/team").exists()
    with pytest.raises(StoreError, match="no longer holds anything"):
        desktop.team.run()
    sync(reader)
    assert not found(reader, "etries")


@pytest.mark.parametrize("fault", ["flipped", "swapped", "forged", "unsigned", "stray"])
def test_a_bad_object_is_named_and_the_rest_arrives(member, sharer, store, fault):
    reader, third = member("reader"), member("third")
    sync(sharer, third)
    [good] = pieces(store)
    sharer.session.turn("Add jitter")
    sync(sharer)
    [path] = set(pieces(store)) - {good}
    lie = envelope.pack_document(json.loads(opened(path, third).replace("Add", "Ban")))
    if fault == "flipped":
        path.write_bytes(path.read_bytes()[:-1] + bytes([path.read_bytes()[-1] ^ 1]))
    elif fault == "swapped":
        shutil.copy(good, path)
    elif fault == "forged":
        vault_of(third, store).put(str(path.relative_to(store)), lie)
    elif fault == "unsigned":
        path.write_bytes(encrypt(lie, vault_of(third, store).recipients))
    else:
        path = path.rename(path.with_name("notes.txt"))

    [problem] = reader.team.run().problems
    assert str(path) in problem and ("damaged" if fault == "flipped" else "foreign") in problem
    assert found(reader, "retries") and not found(reader, "jitter")
    path.unlink()
    sync(sharer)
    assert in_background(reader).ok and found(reader, "Add jitter")


def test_a_member_speaks_only_under_their_own_name(member, sharer, reader, store):
    third = member("third")
    sync(sharer, third)
    [genuine], [head] = pieces(store), store.glob("third/*/head.age")
    copy = json.loads(opened(genuine, third))
    copy["turns"][0]["messages"][1] |= {"record": "x", "text": f"Lie \x1b[2J\ud800 {TOKEN}"}
    copy["turns"][0]["messages"].append({**copy["turns"][0]["messages"][0], "kind": "later"})
    name = str(head.parent.relative_to(store) / genuine.parent.name / genuine.name)
    vault_of(third, store).put_document(name, copy)
    sync(reader)
    [hit] = found(reader, "Lie")
    assert hit.author == "third" and TOKEN not in hit.text and "\x1b" not in hit.text
    assert said(reader, f"{sharer.session.id}@sharer")[1:] == [("reply", "Moved them.")]

    copy["turns"][0]["started"] = 10**30
    vault_of(third, store).put_document(after(name), copy)
    assert "is malformed" in reader.team.run().problems[0]
    vault_of(third, store).put_document(str(head.relative_to(store)), Head(2, ""))
    assert reader.team.run().problems == ["third shares in a newer format; upgrade recall"]


@pytest.mark.parametrize("is_running", [True, False])
def test_a_lost_or_damaged_shelf_is_fetched_anew(sharer, reader, is_running):
    path = reader.folder / "recall/team/index.db"
    if is_running:
        path.unlink()
        with pytest.raises(Unavailable, match="team sync"):
            found(reader, "retries")
    else:
        with reader.stopped():
            reader.team.team_index().close()
            path.write_bytes(b"x" * 9000)
        assert reader.team.notes() == [
            "Not yet fetched in full: sharer. Run `recallctl team sync`."
        ]
    assert in_background(reader).ok and found(reader, "retries") and not reader.team.notes()


def test_a_reversal_by_another_teammate_names_them(member, sharer, reader):
    third = member("third")
    sharer.session.turn("Which store for the ledger?", "We decided to use Redis for the ledger.")
    third.claude.session(SHOP, day=2).turn(
        "Replace Redis with Postgres for the ledger", "Switched the ledger from Redis to Postgres."
    )
    third.settle()
    third.team.share(SHOP, confirm=True)
    sync(sharer, third, reader)
    [hit] = found(reader, "Which store")
    assert hit.author == "sharer" and hit.superseded_by.text.startswith("[by third] ")


def test_a_teammates_proposal_comes_with_its_refusal(sharer, reader):
    sharer.session.turn("the catalogue is slow", "I suggest adding memcached. Shall I set it up?")
    sharer.session.turn(refusal := "No, we are not running one more server.", "Understood.")
    sync(sharer, reader)
    [hit] = found(reader, "memcached")
    assert (hit.sequel.kind, hit.sequel.text) == ("objection", refusal)


def test_a_fix_by_another_teammate_names_them(member, sharer, reader):
    third, error = member("third"), "ModuleNotFoundError: No module named 'quetzal_ledger'"
    sharer.session.user("the nightly importer fails")
    sharer.session.run("python importer.py", error, failed=True)
    fixing = third.claude.session(SHOP, day=2)
    fixing.user("get the importer going")
    fixing.run("python importer.py", error, failed=True)
    fixing.reply("quetzal_ledger is not installed.")
    fixing.run("pip install quetzal-ledger", "Installed")
    fixing.run("python importer.py", "ok")
    third.settle()
    third.team.share(SHOP, confirm=True)
    sync(sharer, third, reader)
    hits = ask(reader, asking.find, Query("nightly quetzal_ledger ModuleNotFoundError"), Filters())
    [hit] = [hit for hit in hits.results if hit.author == "sharer"]
    assert hit.sequel.kind == "fix" and hit.sequel.text.startswith("[by third] ")


def test_mistakes_in_joining_and_adding_change_nothing(member, sharer, reader, store, home):
    before, card = files_under(store), reader.team.status().card
    with pytest.raises(Conflict, match="team leave"):
        sharer.team.join(Target(str(home / "other")), str(sharer.key), "sharer", 0)
    third = member("third", stranger=True)
    third.team.leave(force=False)
    with pytest.raises(Conflict, match="written with another key"):
        third.team.join(Target(str(store)), str(home / "new.key"), "sharer", 0)
    with pytest.raises(BadRequest, match="a name is"):
        third.team.join(Target(str(store)), str(third.key), "../sharer", 0)
    with pytest.raises(BadRequest, match=r"^that is no card[^-]*$"):
        sharer.team.add(reader.key.read_text())
    with pytest.raises(BadRequest, match="mistyped"):
        sharer.team.add(card[:20] + ("p" if card[20] == "q" else "q") + card[21:])
    with pytest.raises(Conflict, match="reader already has"):
        sharer.team.add(card.replace("reader", "other", 1))
    assert files_under(store) == before and not (home / "new.key").exists()

    sharer.team.join(Target(str(store)), str(sharer.key), "sharer", 0)
    assert sync(sharer).deleted == 0 and sharer.team.status().projects == [SHOP]


@pytest.mark.skipif(not (shutil.which("age") and shutil.which("zstd")), reason="needs age, zstd")
def test_age_and_zstd_show_what_was_shared(sharer, reader, store):
    command = ["sh", "-c", 'age -d -i "$0" "$1" | zstd -dc', reader.key, *pieces(store)]
    piece = json.loads(subprocess.check_output(command))
    assert list(piece) == sorted(Piece.__struct_fields__)
    assert piece["turns"][0]["messages"][1] == {
        "record": sharer.session.last,
        "position": 0,
        "kind": "reply",
        "time": 1772442002000,
        "text": "Moved them.",
    }


def test_no_shape_of_a_signed_piece_breaks_its_reader(sharer, reader, store):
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

    vault, name = vault_of(sharer, store), str(genuine.relative_to(store))
    for _ in range(20):
        turns = [any_of(Turn, messages=[any_of(Message) for _ in range(20)]) for _ in range(3)]
        name = after(name)
        vault.put_document(name, any_of(Piece, turns=turns))
    sync(reader)
    for text in ("why did we move retries", "Error: retries", "git commit"):
        hits = ask(reader, asking.find, Query(text, limit=50), Filters()).results
        assert hits and all(said(reader, hit.recall_id) and hit.author == "sharer" for hit in hits)


@pytest.mark.parametrize("remotes", [(None, None), ("a/one", None), (None, "b/two")])
def test_sharing_covers_no_other_repository_at_the_same_path(home, member, remotes):
    sharer, reader, app = member("sharer"), member("reader"), home / "app"
    for number, remote in enumerate([remotes[1], *remotes]):
        shutil.rmtree(app, ignore_errors=True)
        repository = Repository(app)
        repository.git("commit", "--amend", "--allow-empty", "-m", f"Repository {number}")
        if remote:
            repository.git("remote", "add", "origin", f"git@example.com:{remote}")
        sharer.claude.session(str(app), day=number).turn(f"Work {number}")
        sharer.settle()
        if number == 1:
            sharer.team.share(str(app), confirm=True)
    sync(sharer, reader)
    assert [number for number in range(3) if found(reader, f"Work {number}")] == [1]
