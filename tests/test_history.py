"""Whole turns, read back from the archive."""

import pytest

from recalld.errors import BadRequest, NotFound
from recalld.history.sessions import find_session
from recalld.history.turns import find_turn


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


def test_an_id_is_found_in_any_case_and_the_case_as_typed_wins(claude, engine):
    for day, (session, turn) in enumerate(
        [("bf428e1d-77", "c0ffee12-34"), ("ses_aB", "msg_xY"), ("ses_Ab", "msg_Xy")]
    ):
        claude.session(id=session, day=day).user("hello", uuid=turn)
    engine.sync()
    with engine.history() as history:
        db = history.db
        for typed, meant in [("BF428E1D", "bf428e1d-77"), ("ses_a", "ses_aB"), ("ses_Ab",) * 2]:
            assert find_session(db, typed).session_id == engine.archive.whole_id(typed) == meant
        for typed in ("C0FFEE12", "BF428E1D:C0FFEE12", "bf428e1d:C0FFEE12-34", "BF42:c0ffee"):
            assert find_turn(db, typed).recall_id == "bf428e1d-77:c0ffee12-34"
        for typed in ("msg_Xy", "ses_Ab:MSG_XY", "SES_AB:msg_X"):
            assert find_turn(db, typed).recall_id == "ses_Ab:msg_Xy"
        for find, typed in [(find_session, "SES_AB"), (find_turn, "MSG_XY")]:
            with pytest.raises(BadRequest, match="several"):
                find(db, typed)
        for typed in ("ses_aB:C0FFEE12", "none:c0ffee12", "BF428E1D:"):
            with pytest.raises(NotFound):
                find_turn(db, typed)
