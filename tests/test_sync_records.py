"""Tombstones and notes in the store."""

import shutil
from pathlib import Path

import pytest
from support.machines import Machines

from recalld.archive.marks import EVERYWHERE, Marks
from recalld.lessons import store
from recalld.lessons.editing import add_note


@pytest.fixture
def machines(home):
    with Machines(home) as machines:
        yield machines


def forget(machine, session, everywhere=False, drop_notes=False):
    machine.settle()
    machine.local.erase([machine.archive.find(session.id)], [session.id], drop_notes, everywhere)
    if everywhere:
        Marks(machine.archive.folder, machine.name, EVERYWHERE).add("claude", session.id, 0)


def note(machine, text, sources=()):
    with machine.local.state.write() as db:
        add_note(db, machine.local.clean, text, "/work/shop", sources)


def notes(machine):
    with machine.local.state.read() as db:
        return sorted(record.text for record in store.select(db, "1"))


def test_a_local_forget_never_reaches_the_store_or_comes_back(machines):
    laptop, desktop = machines("laptop"), machines("desktop")
    (session := laptop.claude.session()).turn("The codename is quetzal")
    laptop.sync(), desktop.sync()
    for machine, other in ((desktop, laptop), (laptop, machines("third"))):
        forget(machine, session)
        machine.days_later = other.days_later = 30
        machine.sync(), other.sync(), machine.sync()
        assert not machine.archived() and other.search("quetzal")
    assert len(machines.pieces()) == 1


def test_a_lost_tombstone_comes_back_before_its_session_can(machines):
    laptop = machines("laptop")
    (session := laptop.claude.session()).turn("The codename is quetzal")
    laptop.sync()
    forget(laptop, session)
    laptop.sync()
    with laptop.stopped():
        shutil.rmtree(Path(laptop.home.archive, "laptop/.forgotten"))
    laptop.sync()
    assert list(laptop.archive.tombstones) == [("claude", session.id)]
    assert not laptop.archived()


@pytest.mark.parametrize("who", ["laptop", "desktop"])
def test_objects_wait_seven_days_from_when_the_store_is_told(machines, who):
    both = {name: machines(name) for name in ("laptop", "desktop")}
    (session := both["laptop"].claude.session()).turn("The codename is quetzal")
    both["laptop"].claude.session().turn("This one stays")
    for machine in both.values():
        machine.sync()
    machine = both[who]
    forget(machine, session, everywhere=True)  # its mark is dated long ago
    for days, pieces in ((0, 2), (6.9, 2), (7.01, 1)):
        machine.days_later = days
        assert machine.sync_in_background().ok
        assert len(machines.pieces()) == pieces
        if not days:
            (new := machines("new")).sync()
            assert not new.search("quetzal") and new.search("stays")
    assert len(list(machines.store.rglob("manifest-*"))) == 1
    for machine in both.values():
        machine.sync()
        assert len(machine.archived()) == 1
    assert len(machines.pieces()) == 1


def test_notes_converge_and_a_new_one_does_not_send_them_all(machines):
    laptop, desktop = machines("laptop"), machines("desktop")
    for number in range(40):
        note(laptop if number % 2 else desktop, f"Service {number} listens on port {number}")
    for machine in (laptop, desktop, laptop):
        assert machine.sync_in_background().ok
    assert len(notes(laptop)) == 40 and notes(laptop) == notes(desktop)
    assert [machine.sync().uploaded for machine in (desktop, laptop)] == [0, 0]

    note(laptop, "Deploys need the VPN")
    assert laptop.sync_in_background().uploaded == 2  # one group, and the head
    desktop.sync_in_background()
    assert "Deploys need the VPN" in notes(desktop)


def test_notes_survive_the_loss_of_their_database(machines):
    laptop = machines("laptop")
    note(laptop, "Deploys need the VPN")
    laptop.sync()
    objects = machines.objects()
    Path(laptop.home.state).write_text("garbage" * 1000)
    assert "notes were not synced" in laptop.sync(ok=False).problems[0]
    Path(laptop.home.state).unlink()
    laptop.sync()
    assert notes(laptop) == ["Deploys need the VPN"]
    assert machines.objects() == objects


def test_a_note_that_goes_with_a_local_forget_stays_elsewhere(machines):
    laptop = machines("laptop")
    (session := laptop.claude.session()).turn("Anything")
    note(laptop, "Deploys need the VPN", [store.Cited(session.id, "", 0)])
    laptop.sync()
    forget(laptop, session, drop_notes=True)
    laptop.sync()
    (desktop := machines("desktop")).sync()
    laptop.sync()
    assert (notes(laptop), notes(desktop)) == ([], ["Deploys need the VPN"])
