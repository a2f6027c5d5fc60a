"""Matching, ranking and excerpts."""

import random
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.engine import Engine
from support.transcripts import Claude

from recalld.errors import BadRequest
from recalld.index.postings import Postings
from recalld.search.bm25 import Matches
from recalld.search.excerpts import EXCERPT_CHARS, GAP
from recalld.transcripts.model import Kind


@pytest.mark.parametrize(
    ("written", "asked"),
    [
        ("we retried it", "retrying"),
        ("set maxRetryCount", "maxRetryCount"),
        ("set maxRetryCount", "retry"),
        ("set maxRetryCount", "max_retry_count"),
        ("set MAX_RETRY_COUNT", "maxretrycount"),
        ("parseHTTPResponse", "http"),
        ("see src/cart/total.py", "total.py"),
        ("le café est prêt", "cafe"),
        ("resume writing", "résumé"),
        ("cafe\u0301", "CAFÉ"),
        ("ошибка соединения", "ОШИБКА"),
        ("откати миграцию", "миграция"),
        ("обработка ошибок", "ошибка"),
        ("новые настройки", "настроек"),
        ("всё ещё падает", "еще"),
        ("οι συνδέσεις", "συνδεση"),
        ("أُعيد تشغيل الخَادِمُ", "الخادم"),
        ("הַשָּׁרָת נפל", "השרת"),
        ("biuro w mieście Łódź", "Lodz"),
        ("Die Fehlermeldungen sind nicht klar", "Fehlermeldung"),
        ("hay que borrar las sesiones configuradas", "configurado"),
        ("数据库连接超时了", "连接"),
        ("リトライ処理を追加する", "処理"),
        ("ジョブrunnerで再試行", "runner"),
        ("猫が好き", "猫"),
        ("got error-401 back", "error-401"),
        ("status:500", "status:500"),
        ("written in C++", "c++"),
        ("it is NOT so", "NOT"),
        ("commit 4f1c9ab07d2e5511", "4f1c9ab"),
        ("\x1b[31mcrimson\x1b[0m", "crimson"),
        ("one word of these", "zebra quokka word"),
    ],
)
def test_is_found(claude, engine, written, asked):
    session = claude.session()
    session.turn("plan c", "Unrelated.")
    turn = session.turn("look", written)
    [hit] = engine.search(asked).results
    assert hit.recall_id.endswith(turn)
    assert hit.highlights
    assert all(word in hit.text for word in hit.highlights)


def test_english_is_not_read_as_another_language(claude, engine):
    claude.session().turn("look", "The helm chart is ready.")
    assert engine.turns("helmen") == []


def test_a_session_is_found_by_the_name_that_its_user_gave_it(claude, engine):
    session = claude.session()
    first = session.turn("the totals are off by a cent", "Fixed the rounding.")
    session.turn("thanks")
    mention = claude.session(day=1).turn("list the audit blockers", "A blue bird is the logo.")
    assert engine.turns("Bluebird audit") == [mention]
    session.note("custom-title", customTitle="Bluebird audit")
    for question in ("Bluebird audit", "bluebird", "what happened in the bluebird audits?"):
        found = engine.search(question)
        assert found.results[0].recall_id.endswith(first)
        assert (found.confident, found.notes) == (True, [])
    assert engine.turns("Bluebird audit", since="2026-03-03") == [mention]
    assert engine.turns("audit blockers")[0] == mention


def test_a_turn_dated_years_ahead_is_not_the_latest(claude, engine):
    real = claude.session().turn("Let's use Redis for the job queue.")
    ahead = claude.session(day=20_000).turn("Switch the job queue from Redis to Postgres.")
    assert engine.turns("job queue", since="2026-01-01") == [real]
    assert engine.turns("job queue", since="2070-01-01") == [ahead]
    assert engine.turns("job queue", exact=True) == [real, ahead]
    assert not any(hit.superseded_by for hit in engine.search("job queue").results)


def test_a_hit_is_confident_when_two_of_three_wordings_agree(claude, engine):
    claude.session().turn("speed up the cart page", "It ran one query per item, so I batched them.")
    question, near = "why is paying sluggish", "The cart page ran a query for each item."
    assert engine.search(question, also=(near, "cart, batch, query")).confident
    alone = engine.search(question, also=(near, "gateway latency, timeout"))
    assert (alone.count, alone.confident) == (1, False)


@pytest.mark.parametrize(
    "also", [("???", "the"), ("The gateway timed out.", "latency, CDN"), ("Sluggsh cart",) * 2]
)
def test_poor_rewordings_do_not_outvote_a_question_that_history_holds(claude, engine, also):
    turn = claude.session().turn("the cart is sluggish", "It ran one query per item.")
    [hit] = engine.search("sluggsh cart", also=also).results
    assert hit.recall_id.endswith(turn) and hit.confident


def test_a_typo_that_the_rewordings_repeat_is_corrected_in_them_too(claude, engine):
    claude.session().turn("the cart is sluggish", "It ran one query per item.")
    also = ("The cart is sluggsh.", "Sluggsh, query")
    assert engine.search("is paying by voucher sluggsh", also=also).confident


def test_a_short_excerpt_keeps_the_ending_and_drops_the_steps_on_the_way(claude, engine):
    session = claude.session()
    session.user("Why is the export slow? " + "It matters to the accountants. " * 20)
    for number in range(30):
        session.reply(f"Let me check why the export is slow in module {number}:")
        session.run("cat export.py")
    session.reply("It sorted the rows once for each page.")
    [hit] = engine.search("why is the export slow", brief=True).results
    assert hit.text.startswith("Why is the export slow?")
    assert hit.text.endswith("It sorted the rows once for each page.")
    assert (len(hit.text) <= 1200, hit.tool_call) == (True, "")


@pytest.mark.parametrize("lines_before", [0, 20])
def test_a_short_excerpt_of_an_edit_starts_with_the_end_of_its_path(claude, engine, lines_before):
    session = claude.session()
    session.user("tidy up")
    text = "pad = 'some filler'\n" * lines_before + "quokka = True\n" + "more = 'filler'\n" * 30
    session.edit(f"/work/shop/{'deeper/' * 40}flags.py", "", text)
    [hit] = engine.search("quokka", brief=True).results
    path, quoted = hit.tool_call.split(GAP)
    assert path == "deeper/" * 27 + "flags.py" and "quokka = True" in quoted
    assert len(hit.tool_call) <= 400


def test_no_text_is_a_syntax_error():
    syntax = st.sampled_from(
        ['"', "'", "*", "^", "(", "NEAR(", " AND ", "NOT ", ":", "-", "\0", "%"]
    )
    with tempfile.TemporaryDirectory() as scratch:
        Claude(Path(scratch, "claude")).session().turn("a needle", "in a haystack")
        with Engine(Path(scratch, "engine"), Path(scratch, "claude")) as engine:

            @given(st.lists(syntax | st.text(st.characters(), max_size=5)).map("".join))
            def check(noise):
                assert engine.search(f"needle {noise}").count == 1
                assert engine.search(f"zebra{noise}", exact=True).count == 0

            check()


def test_rarer_words_and_more_of_them_rank_higher(claude, engine):
    session = claude.session()
    both = session.turn("the webhook retry")
    rare = session.turn("the webhook thing")
    for number in range(4):
        session.turn(f"retry number {number}")
    assert engine.turns("webhook retry")[:2] == [both, rare]


def test_recency_decides_between_equals_but_never_buries_a_better_answer(claude, engine):
    best = claude.session(day=0).turn("postgres replica lag", "Raise the slot limit.")
    old = claude.session(day=1).turn("postgres tuning")
    new = claude.session(day=250).turn("postgres tuning")
    assert engine.turns("postgres replica lag") == [best, new, old]
    first, second = engine.search("tuning", recency="none").results
    assert first.score == second.score
    assert [hit.score for hit in engine.search("tuning", recency="boost").results] == [1.0, 0.7]


@pytest.mark.parametrize(
    ("fields", "found"),
    [
        ([], {"asked", "answered", "ran", "broke"}),
        (["prompt"], {"asked"}),
        (["text"], {"asked", "answered"}),
        (["tool"], {"ran"}),
        (["result"], {"printed", "broke"}),
        (["thinking,tool"], {"pondered", "ran"}),
        (["thinking", "prompt"], {"pondered", "asked"}),
    ],
)
@pytest.mark.parametrize("exact", [False, True])
def test_fields(claude, engine, fields, found, exact):
    session = claude.session()
    session.user("asked")
    session.think("pondered")
    session.run("ran", "printed\nError: fine")
    session.run("true", "ValueError: broke")
    session.reply("answered")
    words = ("asked", "pondered", "ran", "printed", "broke", "answered")
    assert {word for word in words if engine.turns(word, fields=fields, exact=exact)} == found


def test_an_unknown_field_is_named(engine):
    with pytest.raises(BadRequest, match="'tools'"):
        engine.search("x", fields=["text,tools"])


def test_line_numbers_do_not_hide_a_listed_files_words(claude, engine):
    session = claude.session()
    turn = session.user("read")
    session.result(session.call("Read", file_path="/a"), "   41→timeout = 900\n   42→done")
    assert [engine.turns(w, fields=["result"]) for w in ("timeout", "900", "42")] == [
        [turn],
        [turn],
        [],
    ]


def test_exact_is_literal_newest_first_and_counts_all(claude, engine):
    session = claude.session()
    turns = [session.turn(f"use --no-Verify_{n}%") for n in range(3)]
    session.turn("use --no-verify")
    reply = engine.search("o-Verify_", exact=True, limit=2)
    assert [hit.recall_id.split(":")[1] for hit in reply.results] == [turns[2], turns[1]]
    assert (reply.count, reply.total_matched) == (2, 3)
    assert engine.search("Verify_%", exact=True).total_matched == 0


@pytest.mark.parametrize("separator", [" ", "\n", ""])
def test_exact_finds_text_that_runs_across_passages(claude, engine, separator):
    text = separator.join(f"w{number}" for number in range(900))
    claude.session().turn("list", text)
    for start in range(0, len(text) - 60, 53):
        wanted = text[start : start + 60].strip()
        [hit] = engine.search(wanted, exact=True).results
        assert wanted in hit.text


def test_an_excerpt_is_verbatim_and_bounded_and_has_request_match_and_ending(claude, engine):
    session = claude.session()
    texts = [
        "Please look into it. " + "Background. " * 300,
        "Filler sentence. " * 200 + "The quokka flag is off. " + "More filler. " * 200,
        "All finished now.",
    ]
    session.user(texts[0])
    session.reply(texts[1])
    session.run("echo " + "a " * 900 + "quokka " + "b " * 900)
    session.reply(texts[2])
    [hit] = engine.search("quokka flag").results
    assert len(hit.text + hit.tool_call) <= EXCERPT_CHARS
    assert all(any(piece in text for text in texts) for piece in hit.text.split(GAP))
    for part in ("Please look into it.", "The quokka flag is off.", "All finished now."):
        assert part in hit.text
    assert "quokka" in hit.tool_call


def test_a_turn_scores_the_same_in_scope_and_out_of_it(claude, engine):
    chance, words = random.Random(1), ["walrus", "pelican", "okapi", "heron", "stoat"]
    session = claude.session()
    for _ in range(30):
        session.turn(*(" ".join(chance.choices(words, k=2)) for _ in range(2)))
    with engine.history() as history:
        turns = [turn for (turn,) in history.db.execute("SELECT id FROM turns")]
        terms = {"pelican": 1, "okapi": 0.5, "absent": 1}

        def scores(in_scope):
            matches = Matches(history.db, Postings(history.db, Kind), terms, in_scope)
            by_turn = [[each.tolist() for each in matches.in_turn(turn)] for turn in turns]
            return by_turn, matches.best_among(turns[10:], 3)

        expected = scores(None)
        assert 10 < sum(bool(ids) for ids, _ in expected[0]) < len(turns)
        for count in (0, 1, 12, 30):
            assert scores(chance.sample(turns, count)) == expected
