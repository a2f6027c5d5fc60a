"""A long session is read a portion at a time, and comes out as it would whole."""

import json

import pytest

from recallctl import Client
from recallctl.protocol.transcript import as_markdown
from recallctl.types.base import as_json
from recallctl.views.transcript import as_one_document, as_text
from recalld.history import listing


def portions_of(engine, id):
    start = 0
    while start is not None:
        with engine.history() as history:
            yield (portion := listing.show(history, id, start, portion=True))
        start = portion.next


@pytest.mark.parametrize(("size", "count"), [(1, 6), (10**9, 1)])
def test_portions_join_up_to_the_whole(claude, engine, monkeypatch, size, count):
    monkeypatch.setattr(listing, "PORTION_BYTES", size)
    session = claude.session()
    for number in range(6):
        session.user(f"step {number}")
        session.run("make", "built")
        if number % 2:
            session.compact(f"summary {number}")
        if number in (2, 3):
            session.subagent(f"a{number}").turn("look around")
        session.reply(f"done {number}")
    whole, portions = engine.show(session.id), list(portions_of(engine, session.id))
    assert (len(portions), len(whole.compactions)) == (count, 3)
    assert "".join(as_one_document(iter(portions))) == json.dumps(as_json(whole)) + "\n"
    for render in (as_text, as_markdown):
        assert list(render(portions, True, True)) == list(render([whole], True, True))


def test_the_command_and_the_client_follow_the_portions(claude, recall):
    session = claude.session()
    for word in ("alder", "birch", "cedar"):
        session.user(word, padding="x" * (listing.PORTION_BYTES // 2))
    recall.run("status", "--wait")
    shown = recall.json("show", session.id)
    assert [turn["messages"][0]["text"] for turn in shown["turns"]] == ["alder", "birch", "cedar"]
    assert recall.run("show", session.id).stdout.count("User") == 3
    with Client(recall.folder) as client:
        assert [len(portion.turns) for portion in client.show_in_portions(session.id)] == [2, 1]
