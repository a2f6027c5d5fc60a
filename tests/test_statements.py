"""Search, lessons, notes and hooks read a sentence alike."""

import pytest
from support.lessons import Lessons
from support.repositories import Repository

from recalld.language.statements import superseding, tag
from recalld.lessons.fingerprint import fingerprint
from recalld.lessons.store import StoredLesson

DECISION = "Let's use Redis for the job queue, because we already run it."
QUESTION = "what did we decide about the job queue?"


def is_marked(engine, turn):
    [hit] = [hit for hit in engine.search(QUESTION).results if hit.recall_id.endswith(turn)]
    return bool(hit.superseded_by)


@pytest.mark.parametrize(
    ("later", "supersedes"),
    [
        ("Ditch Redis.", True),
        ("Never use Redis.", True),
        ("Remove Redis.", True),
        ("Scrap Redis, it loses jobs.", True),
        ("We got rid of Redis.", True),
        ("Redis is no longer used.", True),
        ("Move the job queue off Redis.", True),
        ("Change of plan: the job queue goes on SQS.", True),
        ("Let's use SQS for the job queue.", True),
        ("Redisはもう使わない。", True),
        ("RedisをSQSに置き換えて。", True),
        ("RedisではなくSQSで。", True),
        ("RedisからSQSに移行して。", True),
        ("Don't ditch Redis.", False),
        ("Should we ditch Redis?", False),
        ("We might ditch Redis.", False),
        ("If it loses jobs, ditch Redis.", False),
        ("Ditch Redis for the page cache.", False),
        ("Remove the Redis debug logging.", False),
        ("The job queue is not empty.", False),
        ("Let's use Postgres for the ledger.", False),
    ],
)
def test_search_and_lessons_agree_on_what_supersedes(claude, engine, later, supersedes):
    old = claude.session().turn(DECISION)
    claude.session(day=9).turn(later)
    lesson = Lessons(engine).distilled()[0]
    assert (is_marked(engine, old), lesson.status == "invalidated") == (supersedes, supersedes)


@pytest.mark.parametrize(
    "said",
    [
        "Let's use Redis for the job queue.",
        "We'll go with Redis for the job queue.",
        "We decided on Redis for the job queue.",
        "We agreed on Redis for the job queue.",
        "We settled on Redis for the job queue.",
        "I'm sticking with Redis for the job queue.",
        "Decision: the job queue runs on Redis.",
        "Use Redis for the job queue, because it is fast.",
        "ジョブキューはRedisでいきましょう。",
    ],
)
def test_search_and_lessons_agree_on_what_decides(claude, engine, said):
    claude.session().turn(said)
    assert [hit.category for hit in engine.search("Redis").results] == ["decision"]
    assert [lesson.kind for lesson in Lessons(engine).distilled()] == ["decision"]


@pytest.mark.parametrize(
    ("earlier", "later", "supersedes"),
    [
        (
            "The integration tests need Postgres running.",
            "The integration tests need Redis running.",
            False,
        ),
        ("Always run the browser tests in CI.", "Never run the browser tests on a laptop.", False),
        ("Always use mocks in unit tests.", "Never use mocks in integration tests.", False),
        ("Never push release tags to main.", "Always push release tags to the fork.", False),
        ("Always use mocks in unit tests.", "Never use mocks in unit tests.", True),
        ("The API returns JSON.", "The CLI never returns JSON.", False),
        ("Use mocks in unit tests.", "Use fakes instead of mocks in browser tests.", False),
        ("Always indent Python files with tabs.", "Use spaces, not tabs, in Python files.", True),
        ("The API uses Postgres.", "The API uses Redis.", False),
        ("Use Postgres in the tests.", "Use Redis in the tests.", False),
        ("Always start Kafka before the app.", "Always start MySQL before the app.", False),
        ("The image has npm installed.", "The image has yarn installed.", False),
        ("The job queue uses Redis.", "The job queue uses SQS.", True),
        ("The project uses npm.", "The project uses pnpm.", True),
        ("必ずnpmを使ってください。", "必ずpnpmを使ってください。", True),
        ("Always run the migrations first.", "Remove the migrations.", False),
        ("Always squash commits.", "From now on avoid squashing commits.", True),
        ("Cap the backoff at 60 seconds.", "Cap the backoff at 30 seconds.", True),
        ("Cap the backoff at 60 seconds.", "Cap the timeout at 30 seconds.", False),
        ("Limit uploads to 10 MB.", "Limit uploads to 50 MB.", True),
        ("Limit uploads to 10 MB.", "Limit video uploads to 50 MB.", False),
        ("Deploy step 2 of the plan.", "Deploy step 3 of the plan.", False),
        ("必ず署名して。", "今後は署名しないで。", True),
    ],
)
def test_a_note_falls_only_when_both_cannot_be_true(earlier, later, supersedes):
    assert bool(superseding([tag(later)], [tag(earlier)], is_choice=False)) == supersedes


@pytest.mark.parametrize(("place", "supersedes"), [("unit", False), ("integration", True)])
def test_a_choice_falls_only_in_its_own_place(claude, engine, place, supersedes):
    claude.session().turn("Let's use Testcontainers in integration tests, because mocks drift.")
    claude.session(day=9).turn(f"Stop using Testcontainers in {place} tests.")
    assert (Lessons(engine).distilled()[0].status == "invalidated") == supersedes


@pytest.mark.parametrize("edits", [False, True])
@pytest.mark.parametrize(
    "said",
    [
        "Let's switch the job queue from Redis to SQS, because Redis lost jobs.",
        "Check what recall has on the job queue. Then replace Redis with SQS.",
        "ジョブキュー (job queue) をRedisからSQSに変更して",
    ],
)
def test_a_decision_stands_though_its_turn_consulted_recall(claude, engine, said, edits):
    old, session = claude.session().turn(DECISION), claude.session(day=9)
    new = session.user(said)
    session.run("recallctl query job queue", DECISION)
    if edits:
        session.edit("/work/shop/config.py", "6379", "443")
    session.reply("Done.")
    assert engine.turns(QUESTION) == [new, old]
    assert is_marked(engine, old)


@pytest.mark.parametrize(("owner", "supersedes"), [("globex", False), ("acme", True)])
def test_only_a_clone_supersedes_a_repository_of_the_same_name(
    claude, engine, tmp_path, owner, supersedes
):
    first, second = Repository(tmp_path / "one/api"), Repository(tmp_path / "two/api")
    first.git("remote", "add", "origin", "git@example.invalid:acme/api.git")
    second.git("remote", "add", "origin", f"git@example.invalid:{owner}/api.git")
    old = claude.session(first.path).turn(DECISION)
    claude.session(second.path, day=9).turn("Switch the job queue from Redis to SQS.")
    assert is_marked(engine, old) == supersedes
    [exact] = engine.search("already run it", exact=True).results
    assert bool(exact.superseded_by) == supersedes


@pytest.mark.parametrize(("answer", "status"), [("Good.", "approved"), ("No, never.", "pending")])
def test_an_agents_choice_that_the_user_refused_waits_for_review(claude, engine, answer, status):
    session = claude.session()
    session.turn("cache", "I chose LRU over TTL for the price cache because stock is bursty.")
    session.turn(answer)
    assert [lesson.status for lesson in Lessons(engine).distilled()] == [status]


@pytest.mark.parametrize(
    ("text", "stored"),
    [
        ("Always use pnpm, not npm.", "3fa3ccacde329859"),
        ("Ditch Redis, because it loses jobs.", "f913fce0fc9e75e0"),
        ("今後はnpmではなくpnpmを使ってください。", "2f26828cc0ded480"),
    ],
)
def test_a_dropped_lesson_keeps_the_fingerprint_that_was_stored(text, stored):
    assert fingerprint(StoredLesson("l1", "decision", "/work/shop", text, 0)) == stored
