"""Whole turns, read back from the archive."""


def test_turns_of_unrelated_sessions_that_share_ids_are_read_apart(claude, engine):
    for day, word in enumerate(["walrus", "pelican"]):
        session = claude.session(day=day)
        session.user(f"about the {word}", uuid="u1")
        session.add("assistant", uuid="u2", message={"content": f"A fine {word}."})
    engine.sync()
    with engine.history() as history:
        turns = [id for (id,) in history.db.execute("SELECT id FROM turns ORDER BY started")]
        read = history.entries(turns)
    assert [[entry.text for entry in read[turn]] for turn in turns] == [
        ["about the walrus", "A fine walrus."],
        ["about the pelican", "A fine pelican."],
    ]
