"""A hit says how its matter ended, also where that came a turn or a month later."""

import pytest

from recalld.search.sequels import add_sequels

PROPOSAL = "The catalogue is read often. I could cache it in Memcached. Shall I?"
ERROR = "KeyError: 'tenant_id' in billing/export_invoices.py"


def sequel(engine, question, turn):
    hits = engine.search(question).results
    with engine.history() as history:
        add_sequels(history, hits)
    [found] = [hit.sequel for hit in hits if hit.recall_id.endswith(turn)]
    return found and (found.kind, found.recall_id.split(":")[1], found.text)


@pytest.mark.parametrize(
    ("answer", "kind"),
    [
        ("No, we are not running one more server.", "objection"),
        ("Too much to operate for so little.", "reply"),
        ("Yes please.", "reply"),
        ("What time is the release?", None),
        ("/review", None),
    ],
)
def test_a_proposal_comes_with_the_users_answer(claude, engine, answer, kind):
    session = claude.session()
    proposal = session.turn("the catalogue is slow", PROPOSAL)
    later = session.turn(answer, "Understood.")
    assert sequel(engine, "memcached", proposal) == (kind and (kind, later, answer))


@pytest.mark.parametrize(
    ("prompt", "answers"),
    [("take 4.2.1", True), ("is 4.2.1 out yet?", False), ("translate the footer", False)],
)
def test_a_prompt_in_the_words_of_a_turns_ending_answers_it(claude, engine, prompt, answers):
    session = claude.session()
    session.user("upgrade the parser")
    session.edit("/work/shop/requirements.txt", "parser==3.9", "parser==4.0.0")
    session.reply("The parser is at 4.0.0. Should you prefer 4.2.1, it is a small change.")
    later = session.turn(prompt, "Done.")
    [hit] = engine.search("upgrade the parser", limit=1).results
    expected = ("reply", later, prompt) if answers else None
    assert sequel(engine, "upgrade the parser", hit.recall_id) == expected


def test_a_proposal_that_is_refused_a_month_later_is_superseded(claude, engine):
    proposal = claude.session().turn("the catalogue is slow", PROPOSAL)
    refusal = claude.session(day=30).turn("We won't use Memcached for the catalogue.")
    assert engine.turns("cache the catalogue in memcached") == [refusal, proposal]


def discuss(session):
    raised = session.turn(
        "Uploads time out and the client gives up at once.",
        "The upload client could retry with a backoff. How many attempts?",
    )
    session.turn("Whatever the gateway allows.", "It allows four.")
    settled = "Settled: the upload client makes four attempts, with a backoff of up to 60 seconds."
    return raised, session.turn("Fine.", settled), settled


def test_a_discussion_comes_with_its_conclusion_and_no_other(claude, engine):
    session = claude.session()
    raised, last, settled = discuss(session)
    session.turn("Let's use Stripe for the invoices of each client.")
    assert sequel(engine, "why does it give up at once", raised) == ("decision", last, settled)


def test_a_discussion_falls_with_its_conclusion(claude, engine):
    raised, _, _ = discuss(claude.session())
    said = "Amendment: the upload client still makes four attempts, with a backoff of 30 seconds."
    amended = claude.session(day=30).turn("The balancer cuts idle connections.", said)
    first, second = engine.search("why does it give up at once").results[:2]
    assert first.recall_id.endswith(amended)
    assert second.recall_id.endswith(raised)
    assert second.superseded_by.recall_id == first.recall_id


def test_an_error_comes_with_its_fix_from_a_later_session(claude, engine):
    first = claude.session()
    met = first.user("the nightly export fails")
    first.run("pytest tests/export", ERROR, failed=True)
    first.reply("I cannot tell why yet.")
    assert sequel(engine, "nightly export_invoices tenant_id", met) is None

    second = claude.session(day=30)
    fixed = second.user("have another look")
    second.run("pytest tests/export", ERROR, failed=True)
    second.edit("/work/shop/billing/export_invoices.py", "row['tenant_id']", "row['tenant']")
    second.run("pytest tests/export", "3 passed")
    second.reply("The cause was that the column tenant_id is now called tenant.")
    assert sequel(engine, "nightly export_invoices tenant_id", met)[:2] == ("fix", fixed)


def test_the_terminal_says_how_it_ended_before_what_was_proposed(claude, recall):
    session = claude.session()
    session.turn("the catalogue is slow", PROPOSAL)
    session.turn("No, we are not running one more server.")
    printed = recall.run("query", "memcached").stdout
    assert printed.index("The user objected") < printed.index("one more") < printed.index("Shall I")
