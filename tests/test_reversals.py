"""A later turn that reverses a hit comes first, and the hit is marked."""

import pytest

from recalld.search.query import fetch_turn

QUESTION = "what did we decide to use for the job queue?"


def outcome(engine, question=QUESTION, **options):
    """Return each turn found, with the turn that superseded it."""
    return [
        (
            hit.recall_id.split(":")[1],
            hit.superseded_by and hit.superseded_by.recall_id.split(":")[1],
        )
        for hit in engine.search(question, **options).results
    ]


def decide(session):
    return session.turn(
        "What should we use for the job queue?",
        "We decided to use Redis for the job queue instead of RabbitMQ, with 3 workers.",
    )


@pytest.mark.parametrize(
    ("prompt", "reply"),
    [
        ("Switch the queue from Redis to Postgres.", "Done."),
        ("jobs get lost", "I replaced Redis with Postgres, because the queue must be durable."),
        ("Let's drop Redis, and keep jobs in Postgres.", "Done."),
        ("Actually, use Postgres for the job queue instead.", "Done."),
        ("Change of plan: the job queue goes on Postgres.", "Done."),
        ("jobs get lost", "We no longer use Redis. The queue is now a Postgres table."),
        ("Redis is painful. Go back to RabbitMQ.", "Done. Jobs use RabbitMQ; Redis is removed."),
        ("The job queue loses work. Go back to RabbitMQ.", "Done."),
        ("the queue is slow", "I raised it from 3 workers to 12."),
        ("Don't use Redis for the queue anymore, use Postgres.", "Done."),
        ("Switch from Redis to Postgres for now.", "Done."),
        ("Switch from Redis to Postgres for durability.", "Done."),
        ("Switch from Redis to Postgres for its JSONB indexes.", "Done."),
        ("Replace Redis with Postgres for a smaller bill.", "Done."),
        ("Replace Redis with Postgres in the next release.", "Done."),
        ("Drop Redis for Postgres.", "I replaced Redis with Postgres."),
        ("Switch from Redis to Postgres for the cache and the queue.", "Done."),
    ],
)
def test_a_stated_reversal(claude, engine, prompt, reply):
    old = decide(claude.session())
    new = claude.session(day=20).turn(prompt, reply)
    assert outcome(engine) == [(new, None), (old, new)]
    assert outcome(engine, limit=1) == [(new, None)]
    first, second = engine.search(QUESTION).results
    assert first.confident
    assert first.score >= second.score
    assert second.superseded_by.text in f"{prompt} {reply}"
    assert second.superseded_by.timestamp == first.timestamp
    with engine.history() as history:
        [by_id] = fetch_turn(history, old, frozenset(), 0).results
    assert by_id.superseded_by.recall_id == first.recall_id
    assert outcome(engine, "We decided", exact=True) == [(old, new)]


@pytest.mark.parametrize(
    "said",
    [
        "Add a metric for the Redis job queue.",
        "As decided, the job queue uses Redis instead of RabbitMQ.",
        "Document that the job queue uses Redis rather than RabbitMQ.",
        "Should we switch the job queue from Redis to Postgres?",
        "Maybe one day we could replace Redis with Kafka for the job queue.",
        "We will not switch the job queue from Redis to Postgres.",
        "I replaced the logger with structlog. The Redis job queue is untouched.",
        "I removed the Redis debug logging from the job queue's tests.",
        "Use tabs instead. Then look at the job queue.",
    ],
)
def test_a_later_mention_is_not_a_reversal(claude, engine, said):
    old = decide(claude.session())
    claude.session(day=20).turn(said, "Noted.")
    assert outcome(engine)[0] == (old, None)
    assert outcome(engine, "We decided", exact=True) == [(old, None)]


@pytest.mark.parametrize(
    "said",
    [
        "Redisはやめて、ジョブキューをPostgresにします。",
        "ジョブキューをRedisからPostgresに変更して",
    ],
)
def test_a_reversal_in_japanese(claude, engine, said):
    old = claude.session().turn("ジョブキューは何を使う？", "ジョブキューにはRedisを採用しました。")
    mention = claude.session(day=9).turn("ジョブキューのRedisに監視を足して", "足しました。")
    new = claude.session(day=20).turn(said, "完了しました。")
    found = outcome(engine, "ジョブキューは何に決めましたか")
    assert found[:2] == [(new, None), (old, new)]
    assert mention in dict(found)


@pytest.mark.parametrize(("prompt", "reverses"), [("/status", False), ("go ahead", True)])
def test_a_report_of_a_change_is_not_the_change(claude, engine, prompt, reverses):
    old = claude.session().turn("Which queue?", "We decided on Redis for the job queue.")
    new = claude.session(day=9).turn(prompt, "Replaced Redis with Postgres for the job queue.")
    assert dict(outcome(engine, "job queue"))[old] == (new if reverses else None)


@pytest.mark.parametrize(
    ("prompt", "reply"),
    [
        ("Switch from Redis to Memcached for the page cache, because it is simpler.", "Done."),
        ("Move the page cache from Redis to Memcached.", "Replaced Redis with Memcached."),
        ("Drop Redis for the page cache.", "Done. The job queue is untouched."),
        ("Use Memcached instead of Redis for caching.", "Done."),
        ("Replace Redis with Memcached in the page cache.", "Done."),
        ("slow", "I replaced Redis with Memcached for the cache and kept Redis for the job queue."),
    ],
)
def test_giving_a_thing_up_for_one_use_leaves_its_other_uses(claude, engine, prompt, reply):
    old = decide(claude.session())
    claude.session(day=20).turn(prompt, reply)
    for question in (QUESTION, "why do we use Redis for the job queue?"):
        assert outcome(engine, question)[0] == (old, None)
    assert outcome(engine, "We decided", exact=True) == [(old, None)]


def test_a_switch_that_was_tried_and_taken_back_reverses_nothing(claude, engine):
    old = decide(claude.session())
    reply = "I tried it, but Kafka loses our priorities. I reverted my change."
    claude.session(day=20).turn("Replace Redis with Kafka for the job queue.", reply)
    assert outcome(engine)[0] == (old, None)


def test_a_chain_ends_at_what_is_current(claude, engine):
    old = decide(claude.session())
    middle = claude.session(day=5).turn("Move the job queue from Redis to Postgres.")
    new = claude.session(day=9).turn("Move the job queue from Postgres to SQS.")
    assert outcome(engine) == [(new, None), (middle, new), (old, middle)]
    assert outcome(engine, "why RabbitMQ") == [(new, None), (middle, new), (old, middle)]


def test_a_reversal_later_in_the_session_needs_none_of_the_questions_words(claude, engine):
    session = claude.session()
    old = decide(session)
    new = session.turn("On second thought, get rid of Redis. Postgres will do.")
    assert outcome(engine) == [(new, None), (old, new)]


def test_another_project_reverses_nothing(claude, engine):
    old = decide(claude.session())
    claude.session("/work/blog", day=20).turn("Switch the job queue from Redis to Postgres.")
    assert dict(outcome(engine))[old] is None


@pytest.mark.parametrize("only", [{"until": "2026-03-10"}, {"branch": "main"}])
def test_a_filter_hides_the_reversal_but_keeps_the_mark(claude, engine, only):
    old = decide(claude.session())
    new = claude.session(day=20, branch="next").turn("Switch the queue from Redis to Postgres.")
    assert outcome(engine, **only) == [(old, new)]


def test_undoing_a_turns_lines_reverses_it_and_adding_to_them_does_not(claude, engine):
    lines = "\n".join(f"upload_size_limit_{kind} = 10 * MEGABYTE" for kind in "abcdef")
    session = claude.session()
    old = session.user("limit the upload size")
    session.edit("/work/shop/limits.py", "", lines)
    session.reply("The upload size limit is 10 MB.")
    session.user("and video")
    session.edit("/work/shop/limits.py", lines, f"{lines}\nupload_size_limit_video = GIGABYTE")
    question = "what is the upload size limit?"
    assert dict(outcome(engine, question))[old] is None

    new = session.user("make it 50")
    session.edit("/work/shop/limits.py", lines, lines.replace("10", "50"))
    session.reply("The upload size limit is 50 MB.")
    found = outcome(engine, question)
    assert (found[0], dict(found)[old]) == ((new, None), new)


def test_lines_that_are_undone_in_another_worktree_are_reversed_too(claude, engine):
    lines = "\n".join(f"upload_size_limit_{kind} = 10 * MEGABYTE" for kind in "abcdef")
    first, second = claude.session("/work/shop/.worktrees/limits"), claude.session(day=9)
    old = first.user("limit the upload size")
    first.edit("/work/shop/.worktrees/limits/limits.py", "", lines)
    new = second.user("make it 50")
    second.edit("/work/shop/limits.py", lines, lines.replace("10", "50"))
    for also in ((), ("Files over the maximum are refused.", "attachment, quota, megabytes, cap")):
        assert dict(outcome(engine, "what is the upload size limit?", also=also))[old] == new


@pytest.mark.parametrize(
    ("prompt", "reverses"), [("/simplify", False), ("make it 50 instead", True)]
)
def test_a_long_turn_that_rewrites_lines_must_say_so(claude, engine, prompt, reverses):
    lines = "\n".join(f"upload_size_limit_{n} = 10 * MEGABYTE" for n in range(12))
    session = claude.session()
    old = session.user("limit the upload size")
    session.edit("/work/shop/limits.py", "", lines)
    new = session.user(prompt)
    session.edit("/work/shop/limits.py", lines, lines.replace("10 *", "SIZE *"))
    session.reply("I renamed a helper. " + "The rest reads well. " * 200)
    found = dict(outcome(engine, "what is the upload size limit?"))
    assert found[old] == (new if reverses else None)


@pytest.mark.parametrize(
    ("removed", "reverses"), [("if error is not None:", False), ("upload_size = 10 * MEGA", True)]
)
def test_a_long_turn_is_reversed_only_by_losing_lines_on_the_subject(
    claude, engine, removed, reverses
):
    session = claude.session()
    old = session.user("limit the upload size")
    session.edit("/work/shop/api.py", "", "upload_size = 10 * MEGA\nif error is not None:")
    session.reply("The rest reads well. " * 200)
    new = session.user("remove the page that shows the upload size limit")
    session.edit("/work/shop/api.py", removed, "")
    found = dict(outcome(engine, "what is the upload size limit?"))
    assert found[old] == (new if reverses else None)


def test_passing_another_argument_through_a_turns_lines_reverses_nothing(claude, engine):
    lines = "\n".join(f"{name}_credentials = helper.look_up(url)" for name in "abcdefghijkl")
    session = claude.session()
    old = session.user("look up credentials with the helper")
    session.edit("/work/shop/auth.py", "", lines)
    session.user("the helper should look up credentials for a redirected host too")
    session.edit("/work/shop/auth.py", lines, lines.replace("(url)", "(url, host)"))
    assert dict(outcome(engine, "how do we look up credentials?"))[old] is None


@pytest.mark.parametrize(
    ("prompt", "reply", "reverses"),
    [
        ("revert that", "Done.", True),
        ("now nothing starts", "Reverted. The pipe blocks.", True),
        ("やっぱり元に戻して", "戻しました。", True),
        ("revert the logo", "Done.", False),
    ],
)
def test_taking_back_the_turn_before(claude, engine, prompt, reply, reverses):
    session = claude.session()
    old = session.user("read the records in chunks")
    session.edit("/work/shop/reader.py", "read(1)", "read(4096)")
    session.reply("Records are read in chunks. " + "It is quicker. " * 100)
    new = session.turn(prompt, reply)
    assert dict(outcome(engine, "are records read in chunks?"))[old] == (new if reverses else None)


def test_results_are_the_same_after_a_rebuild(claude, engine):
    claude.session(day=20).turn("Switch the queue from Redis to Postgres.")
    engine.sync()
    session = claude.session()
    decide(session)
    engine.sync()
    session.fork().turn("show the job queue", "It is empty.")
    for day in range(40):
        claude.session(day=day % 3).turn("is the job queue empty", "It is.")
        engine.sync()
    before = engine.search(QUESTION, explain=True)
    engine.restart(without_index=True)
    assert engine.search(QUESTION, explain=True) == before


def test_a_diagnosis_is_not_reversed_by_its_cure(claude, engine):
    session = claude.session()
    why = session.turn("Jobs fail to run. What happened?", "The cause is that Redis evicts them.")
    session.turn("Move the jobs out of Redis.")
    assert dict(outcome(engine, "why did jobs fail"))[why] is None
