"""Which turn answers: categories, intent, echoes, spelling, time words and "nothing found"."""

import re
import shlex
from datetime import UTC, datetime, timedelta

import pytest
from support.transcripts import START

from recalld.times import format_time
from recalld.when import find_period

QUESTION = "what did we decide about webhook retries?"


def decide(session):
    return session.turn(
        "How should we handle webhook retries?",
        "We decided on exponential backoff with five attempts, because the gateway rate limits us.",
    )


@pytest.fixture
def shop(claude):
    session = claude.session()
    return {
        "decision": decide(session),
        "issue": session.turn(
            "The webhook test is failing", "Fixed. The root cause was a frozen clock."
        ),
        "pattern": session.turn("From now on, always use Decimal for webhook amounts", "Noted."),
        "learning": session.turn(
            "look at the webhook logs", "It turns out that the gateway signs only the body."
        ),
        None: session.turn("list the webhook files", "There are three."),
    }


@pytest.mark.parametrize("exact", [False, True])
def test_turns_have_categories_and_can_be_filtered_by_them(engine, shop, exact):
    hits = engine.search("webhook", exact=exact).results
    assert {hit.category: hit.recall_id.split(":")[1] for hit in hits} == shop
    for category in filter(None, shop):
        assert engine.turns("webhook", category=category, exact=exact) == [shop[category]]


@pytest.mark.parametrize(
    ("question", "category"),
    [
        ("what did we decide about the webhook", "decision"),
        ("how did we solve the webhook", "issue"),
        ("what is our convention for the webhook", "pattern"),
        ("what did we learn about the webhook", "learning"),
    ],
)
def test_wording_favours_a_kind_and_hides_none(engine, shop, question, category):
    found = engine.turns(question)
    assert (found[0], set(found)) == (shop[category], set(shop.values()))


@pytest.mark.parametrize("question", [QUESTION, "webhook retries", "how do webhook retries work?"])
def test_a_decision_outranks_its_mentions_summaries_and_commit(claude, engine, question):
    session = claude.session()
    decision = decide(session)
    session.user("commit it")
    session.run("git commit -m 'Webhook retries: exponential backoff, five attempts'")
    session.reply("Committed the webhook retries.")
    session.compact("We decided on exponential backoff for webhook retries, with five attempts.")
    for day in range(1, 9):
        claude.session(day=day).turn(f"show the log of day {day}", "It lists two webhook retries.")
    assert engine.turns(question)[0] == decision


def test_a_japanese_decision_outranks_its_mentions(claude, engine):
    session = claude.session()
    decision = session.turn(
        "キャッシュの保存先はどうしますか",
        "再起動に強いため、キャッシュはRedisに保存することにしました。",
    )
    session.turn("ログを見せて", "キャッシュの保存は昨夜三回ありました。")
    session.turn("これはどうなっていましたか", "それについてはそのようにしていました。")
    reply = engine.search("キャッシュの保存先はどこに決めたんでしたっけ？")
    assert engine.turns("キャッシュの保存先はどこに決めたんでしたっけ？")[0] == decision
    assert (reply.count, reply.confident, reply.results[0].category) == (2, True, "decision")
    assert not engine.search("請求書のキャッシュを暗号化した理由は？").confident


@pytest.mark.parametrize("then", ["nothing", "promise", "recall", "recall and other work", "hook"])
def test_asking_or_repeating_never_outranks_the_original(claude, engine, then):
    decision = decide(claude.session())
    later = claude.session(day=30)
    later.user(QUESTION)
    if then == "promise":
        later.reply("Let me search for the webhook retries decision.")
    if then == "hook":
        context = "<recalled-context>We decided on exponential backoff</recalled-context>"
        later.add(
            "attachment", attachment={"type": "hook_additional_context", "content": [context]}
        )
        later.reply(
            "According to an earlier session, we decided that webhook retries use exponential "
            "backoff with five attempts, since the gateway has a rate limit."
        )
    if then.startswith("recall"):
        later.run("recallctl query webhook retries", "We decided on exponential backoff")
        later.reply("We decided that webhook retries use exponential backoff instead of a loop.")
    if then == "recall and other work":
        later.edit("/work/shop/README.md", "teh", "the")
    first, second = engine.search(QUESTION).results
    assert first.recall_id.endswith(decision)
    assert (first.confident, first.superseded_by, second.confident) == (True, None, False)


def test_a_new_answer_to_an_old_question_is_no_echo(claude, engine):
    decide(claude.session())
    reply = "Webhook retries run in `worker.py`, with jitter, and end in a dead letter table."
    later = claude.session(day=30).turn("how do webhook retries work?", reply)
    [hit] = [h for h in engine.search("webhook retries").results if h.recall_id.endswith(later)]
    assert hit.confident


@pytest.mark.parametrize(
    ("question", "first"),
    [
        ("the export stops after a minute", "fix"),
        ("what command did we use for the export?", "command"),
        ("which file did we put the export in?", "file"),
    ],
)
def test_a_symptom_a_command_and_a_file_each_find_their_turn(claude, engine, question, first):
    turns = {}
    for name in ("fix", "command", "file", "talk"):
        session = claude.session()
        turns[name] = session.user("the export stops in a minute")
        if name == "command":
            session.run("make export")
        if name == "file":
            session.edit("/work/shop/export.py", "", "pass")
        session.reply("Fixed. The root cause was a proxy." if name == "fix" else "I see.")
    assert engine.turns(question)[0] == turns[first]


@pytest.mark.parametrize(
    ("question", "confident"),
    [
        (QUESTION, True),
        ("backoff", True),
        ("which approach do we take to handle retries?", True),
        ("why does the gateway need exponential backoff", True),
        ("what did we decide about kubernetes autoscaling?", False),
        ("why did we move webhook delivery to Kafka?", False),
        ("gateway TLS certificate rotation", False),
    ],
)
def test_confidence_on_a_small_index(engine, shop, question, confident):
    assert engine.search(question).confident is confident


@pytest.mark.parametrize(
    ("asked", "note"),
    [
        ("idempotnecy", 'Read "idempotnecy" as "idempotency".'),
        ("idempotncy", 'Read "idempotncy" as "idempotency".'),
        ("idempottency", 'Read "idempottency" as "idempotency".'),
        ("idempatency", 'Read "idempatency" as "idempotency".'),
        ("jobrunner", 'Read "jobrunner" as "job runner".'),
        ("time out", None),
    ],
)
def test_typos_splits_and_joins(claude, engine, asked, note):
    turn = claude.session().turn("why", "The job runner has the idempotency key and a timeout.")
    reply = engine.search(asked)
    assert engine.turns(asked) == [turn]
    assert (reply.notes, reply.confident) == ([note] if note else [], True)
    assert reply.results[0].highlights


@pytest.mark.parametrize(
    ("asked", "meant"),
    [
        ("systemd", None),
        ("launchd", None),
        ("containerd", None),
        ("systemm", "system"),
        ("databasr", "database"),
    ],
)
def test_a_word_and_one_more_letter_is_a_name(claude, engine, asked, meant):
    claude.session().turn(
        "launch the system in a container now", "Systems, containers and the database launched."
    )
    assert engine.search(asked).notes == ([f'Read "{asked}" as "{meant}".'] if meant else [])


def test_a_word_that_history_has_is_not_corrected(claude, engine):
    session = claude.session()
    trial = session.turn("start the trial")
    session.turn("follow the trail")
    assert engine.turns("trial") == [trial]


@pytest.mark.parametrize(
    ("words", "first", "after"),
    [
        ("yesterday", "2026-05-13", "2026-05-14"),
        ("last week", "2026-05-04", "2026-05-12"),
        ("3 days ago", "2026-05-10", "2026-05-12"),
        ("in March", "2026-03-01", "2026-04-01"),
        ("in December", "2025-12-01", "2026-01-01"),
        ("in March 2024", "2024-03-01", "2024-04-01"),
        ("last month", "2026-04-01", "2026-05-01"),
        ("on Monday", "2026-05-11", "2026-05-12"),
        ("in the last 0 days", "2026-05-14", "2026-05-15"),
        ("先週", "2026-05-04", "2026-05-12"),
        ("3月", "2026-03-01", "2026-04-01"),
    ],
)
def test_time_words(words, first, after):
    period, rest = find_period(f"deploy {words}", datetime(2026, 5, 14, 15, tzinfo=UTC))
    assert [format_time(at)[:10] for at in period] == [first, after]
    assert rest.split() in (["deploy"], ["deploy", "in", "the"])


@pytest.mark.parametrize("text", ["it may march on", "date.today() is wrong", "the last weekday"])
def test_words_that_name_no_time(text):
    assert find_period(text, START) == (None, text)


def test_a_named_time_favours_its_turns_and_hides_none(claude, engine):
    now = (datetime.now(UTC) - START) // timedelta(days=1)
    then = claude.session(day=now - 21).turn("deploy the shop, slowly and with care")
    for day in range(40):
        claude.session(day=now - 200 + day).turn("deploy")
    assert engine.turns("deploy")[0] != then
    reply = engine.search("deploy three weeks ago")
    assert reply.results[0].recall_id.endswith(then)
    assert (reply.count, reply.confident) == (10, True)
    assert "are favoured" in reply.notes[0]
    assert engine.search("deploy 999 years ago").count == 10


def test_explain_gives_the_parts_that_make_the_order(engine, shop):
    hits = engine.search("webhook backoff quokka", explain=True, recency="none").results
    totals = [sum(hit.explain.signals.values()) for hit in hits]
    assert totals == sorted(totals, reverse=True)
    assert (list(hits[0].explain.terms), hits[0].explain.missing) == (
        ["webhook", "backoff"],
        ["quokka"],
    )


def test_a_hit_says_which_fields_matched(claude, engine):
    session = claude.session()
    session.user("run the build")
    session.run("make", "Error: quokka overflow", failed=True)
    assert engine.search("quokka overflow").results[0].matched_in == ["result"]
    assert engine.search("build").results[0].matched_in == ["text", "prompt"]


def test_the_command_line_says_what_it_knows_and_its_guidance_runs(claude, recall):
    decide(claude.session())
    claude.session(day=9).turn("Use a queue for webhook retries instead of exponential backoff.")
    recall.run("status", "--wait")
    found = recall.run("query", "--explain", "--category", "decision", "webhook retries").stdout
    assert "[decision]" in found
    assert "superseded on 2026-03-11 by " in found
    assert re.search(r"signals: .*words \+4\.0", found)

    doubtful = "webhook's $(Kafka) partitions"
    assert "Nothing found that looks like an answer" in recall.run("query", doubtful).stdout
    steps = recall.json("query", doubtful)["results"][-1]["guidance"]["ifThisIsntIt"]
    assert shlex.split(steps[-1])[-1] == doubtful
    printed = [recall.run(*shlex.split(step)[1:]).stdout for step in steps]
    assert all("webhook" in text for text in printed[:-1])
    assert printed[-1].startswith("Nothing found in 2 sessions")


def test_the_words_that_only_ask_find_nothing(engine, shop):
    assert engine.turns("what did we decide about kubernetes?") == []
    assert engine.turns("decided") == [shop["decision"]]


@pytest.mark.parametrize("question", ["what did we do 9 days ago", "9日前は何をしましたか"])
def test_a_question_that_names_only_a_time_lists_its_turns(claude, engine, question):
    now = (datetime.now(UTC) - START) // timedelta(days=1)
    claude.session(day=now - 40).turn("what did we do")
    then = [claude.session(day=now - days).turn("tidy up") for days in (9, 10)]
    claude.session(day=now).turn("tidy up")
    assert (engine.turns(question), engine.search(question).confident) == (then, True)


@pytest.mark.parametrize(
    ("prompt", "reply"),
    [
        ("Which store for the cache?", "Let's use Redis for the cache, since it has TTLs."),
        ("It costs too much.", "Switched the cache from Redis to Postgres."),
        ("How should we key the cache?", "Key it by user, not by session."),
    ],
)
def test_plainly_worded_decisions(claude, engine, prompt, reply):
    decision = claude.session().turn(prompt, reply)
    claude.session(day=5).turn("add metrics to the cache", "Added counters to the cache.")
    assert engine.turns("cache", category="decision") == [decision]
    assert engine.turns("what did we decide about the cache")[0] == decision
