"""Strength, the cap, versions, and what machines exchange."""

import pytest
from msgspec.structs import replace

from recalld.errors import NotFound
from recalld.hooks.ranking import Card, rank
from recalld.index.text import Cleaner
from recalld.language.wording import subject_terms
from recalld.lessons import ageing, editing, store, versions
from recalld.lessons.ageing import Use, record_uses
from recalld.lessons.store import Cited, StoredLesson
from recalld.memory.forgetting import purge_sessions
from recalld.memory.replication import export_notes, merge_notes
from recalld.state.database import State
from recalld.times import now

DAY, SHOP = 86_400_000, "/work/shop"
clean = Cleaner()


@pytest.fixture
def db(home):
    with State(home / "state.db").write() as db:
        yield db


def lesson(id, days_old=0, **fields):
    return StoredLesson(id, "fix", SHOP, f"text of {id}", now() - days_old * DAY, 0.8, **fields)


def texts(db):
    return sorted(record.text for record in store.lessons_of(db, None))


def test_disuse_fades_and_use_strengthens():
    new, time = lesson("new"), now()
    assert ageing.strength(new, [], time) == pytest.approx(0.8)
    assert ageing.strength(new, [], time + 60 * DAY) == pytest.approx(0.4)
    assert ageing.strength(new, [time, time + 60 * DAY], time + 60 * DAY) == pytest.approx(1.9)


def test_the_cap_evicts_the_weakest(db):
    named = [
        lesson("waiting", approved=False),
        lesson("faded", 300),
        lesson("used", 400),
        lesson("pinned", 900, pinned=True),
        lesson("chosen", 900, touched=1),
        lesson("history", 900, invalidated=1),
        replace(lesson("elsewhere", 900), project="/work/blog"),
    ]
    for record in named + [lesson(f"l{number}", 10) for number in range(497)]:
        store.save(db, record)
    record_uses(db, [Use("used", "session", SHOP, now())])
    assert [record.id for record in ageing.enforce_cap(db, [SHOP])] == ["waiting", "faded"]
    assert ageing.weakest_first(db, [SHOP])[1] == 500
    assert len(store.lessons_of(db, None)) == 502


def test_pins_win_even_over_the_cap(db):
    for number in range(502):
        store.save(db, lesson(f"l{number}", pinned=number > 0))
    note = editing.add_note(db, clean, "just written", SHOP)
    assert [record.id for record in ageing.enforce_cap(db, [SHOP], spared=note.id)] == ["l0"]
    assert len(store.lessons_of(db, None)) == 502


def test_twelve_versions_are_kept_and_a_restore_can_be_undone(db):
    for number in range(14):
        editing.add_note(db, clean, f"port {number:02}", SHOP)
    kept, before = versions.list_versions(db, [SHOP]), texts(db)
    assert len(kept) == 12
    versions.restore_version(db, kept[-1].id)
    assert texts(db) == ["port 00", "port 01"]
    versions.restore_version(db, versions.list_versions(db, [SHOP])[0].id)
    assert texts(db) == before
    with pytest.raises(NotFound, match="no version 1 is kept"):
        versions.restore_version(db, 1)


def test_a_note_that_says_more_takes_the_old_ones_place(db):
    first = editing.add_note(db, clean, "Deploys need the VPN", SHOP)
    assert editing.add_note(db, clean, "deploys need the office VPN.", SHOP).id == first.id
    editing.add_note(db, clean, "Deploys need the staging token", SHOP)
    assert texts(db) == ["Deploys need the staging token", "deploys need the office VPN."]


def send(one, other):
    with one.read() as db:
        exported = export_notes(db)
    with other.write() as db:
        return merge_notes(db, clean, exported), texts(db)


def test_machines_agree_on_notes_edits_and_drops(home):
    desk, laptop = State(home / "desk.db"), State(home / "laptop.db")
    with desk.write() as db:
        kept, gone = (editing.add_note(db, clean, text, SHOP) for text in ("kept", "gone"))
        store.save(db, lesson("distilled"))
    assert send(desk, laptop) == (2, ["gone", "kept"])
    with laptop.write() as db:
        editing.change(db, [kept], "edit", text="reworded")
        editing.drop(db, [gone])
    assert send(desk, laptop) == (0, ["reworded"])
    assert send(laptop, desk) == (2, ["reworded", "text of distilled"])
    assert send(laptop, desk)[0] == send(desk, laptop)[0] == 0


@pytest.mark.parametrize("everywhere", [False, True])
def test_a_forgotten_note_never_comes_back(home, everywhere):
    desk, laptop = State(home / "desk.db"), State(home / "laptop.db")
    with desk.write() as db:
        editing.add_note(db, clean, "private", SHOP, [Cited("session", "turn", 1, "said")])
    send(desk, laptop)
    purge_sessions(desk, {"session"}, drop_notes=True, everywhere=everywhere)
    assert send(laptop, desk)[1] == []
    assert send(desk, laptop)[1] == ([] if everywhere else ["private"])


def test_words_and_paths_lead_and_standing_breaks_ties():
    cards = [
        Card("weak", "fix", "Webhook retries back off", confidence=0.2),
        Card("strong", "fix", "Webhook retries are logged", confidence=2),
        Card("big", "module", "Sends every webhook", ["src/app.py"], importance=9),
        Card("named", "module", "Runs jobs", ["src/jobs/runner.py"], importance=1),
        Card("other", "module", "Paints charts", ["src/charts.py"], importance=99),
    ]

    def ranked(question):
        return [match.card.id for match in rank(cards, question, subject_terms(question))]

    assert ranked("webhook retries logged back") == ["strong", "weak", "big"]
    assert ranked("webhook in jobs/runner.py")[0] == "named"
