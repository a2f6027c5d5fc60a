"""What becomes a lesson, what merges, and what is invalidated."""

import pytest
from support.lessons import Lessons

from recalld.language.statements import is_same, superseding, tag
from recalld.lessons import editing, store
from recalld.memory.forgetting import purge_sessions

RULE = "Always run the migrations before the seed script."


@pytest.fixture
def lessons(engine):
    return Lessons(engine)


@pytest.mark.parametrize(
    ("said", "kept"),
    [
        (RULE, RULE),
        ("ok, and never log card numbers", "Never log card numbers."),
        (
            "Add the form. From now on, prices are whole cents.",
            "From now on, prices are whole cents.",
        ),
        ("We never mock the database in tests.", "We never mock the database in tests."),
        ("don't squash merges - it breaks bisect", "Don't squash merges - it breaks bisect."),
        ("今後は必ず日本語でコミットメッセージを書いてください。",) * 2,
        ("テストでは絶対にモックを使わないでください。",) * 2,
        ("Always use pnpm.", "Always use pnpm."),
        ("今後は必ずpnpmを使ってください。",) * 2,
        ("In this project we always write comments in English.",) * 2,
        ("Can you always use absolute imports?", "Always use absolute imports."),
        ("Use pnpm, never npm.",) * 2,
        ("I want you to always answer in Japanese.",) * 2,
        ("Never embed secrets in the image.",) * 2,
        ("We never shipped the cart page.", None),
        ("Always be careful.", None),
        ("Never mind the footer links.", None),
        ("The cart total is always wrong on Mondays.", None),
        ("Should we always round the cart total?", None),
        ("Never touch the schema for now.", None),
        ("Always do it like that.", None),
        ("He wrote:\n> Always deploy on Fridays", None),
        ("Never edit generated files.\n" + "A pasted brief. " * 80, None),
        ("ビルドがいつも失敗します。", None),
    ],
)
def test_a_standing_preference(claude, lessons, said, kept):
    claude.session().turn(said)
    assert lessons.texts() == ([kept] if kept else [])


@pytest.mark.parametrize(
    ("said", "kind", "kept"),
    [
        ("Remember that the staging database is read-only.", "preference", "The staging data"),
        ("Please remember: we use tabs, not spaces.", "preference", "We use tabs, not spaces."),
        ("Use uv instead of pip in this repo.", "preference", "Use uv instead of pip"),
        ("We use yarn here, not npm.", "preference", "We use yarn"),
        ("Rule: every endpoint needs a smoke test.", "preference", "Every endpoint"),
        ("Whenever you add a migration, update the schema page.", "preference", "Whenever you"),
        ("I'm going with Zustand for state management.", "decision", "I'm going with Zustand"),
        ("We settled on 30 seconds for the payment timeout.", "decision", "We settled on 30"),
        ("Stop using print for debugging.", "preference", "Stop using print"),
        ("Important: do not modify files under vendor/.", "preference", "Do not modify files"),
        ("Actually, let's go with SQLite for the cache.", "decision", "Go with SQLite"),
        ("We decided to drop support for Node 16.", "decision", "We decided to drop"),
        ("Decision: we'll store images in S3.", "decision", "We'll store images in S3."),
        ("We'll use Vitest for tests, Jest is too slow.", "decision", "We'll use Vitest"),
        ("ok lets switch to fastify, express is unmaintained", "decision", "Switch to fastify"),
        ("DBはPostgreSQLでいきましょう。", "decision", "DBはPostgreSQL"),
    ],
)
def test_a_plain_statement_waits_for_review(claude, lessons, said, kind, kept):
    claude.session().turn(said)
    [lesson] = lessons.distilled()
    assert (lesson.kind, lesson.status, lesson.text[: len(kept)]) == (kind, "pending", kept)


def test_steering_a_session_is_no_lesson(claude, lessons):
    session = claude.session()
    for said in [
        "Let's go with option B.",
        "Let's use the second one.",
        "Let's switch to the other branch.",
        "Let's use SQLite for the cache for now.",
        "Remember when we fixed the login page?",
        "No, the header is blue, not green.",
    ]:
        session.turn(said)
    assert lessons.distilled() == []


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (
            "No, put the specs in spec/, not beside the source.",
            "No - specs go in spec/, not beside the source.",
        ),
        ("no, use pnpm, not npm", "Use pnpm instead of npm"),
        ("don't add docstrings to private helpers", "I said don't add docstrings to helpers"),
        ("no, use single quotes", "I said use single quotes!"),
        ("npmではなくpnpmを使ってください。", "だから、npmではなくpnpmを使って"),
    ],
)
def test_a_correction_counts_the_second_time(claude, lessons, first, second):
    early, late = claude.session(), claude.session(day=1)
    one = early.turn(first)
    claude.session("/work/blog").turn(first)
    assert lessons.distilled() == []
    two = late.turn(second)
    [lesson] = lessons.distilled()
    assert (lesson.kind, lesson.status) == ("preference", "approved")
    assert [s.recall_id for s in lesson.sources] == [f"{early.id}:{one}", f"{late.id}:{two}"]


@pytest.mark.parametrize(
    ("prompt", "reply", "status"),
    [
        ("Let's use Redis for the session store because it survives restarts.", "Ok.", "approved"),
        ("Let's use Redis for the session store.", "Ok.", "pending"),
        ("We chose Postgres over MongoDB because the data is relational.", "Ok.", "approved"),
        ("Use Postgres for the queue, because we need transactions.", "Ok.", "approved"),
        ("Use the debugger because I want to see it.", "Ok.", None),
        ("queue?", "We decided on RabbitMQ rather than Kafka for order events.", "pending"),
        ("cache", "I chose LRU over TTL for the price cache because stock is bursty.", "approved"),
        (
            "DBを選んで",
            "同時書き込みが多いため、SQLiteではなくPostgreSQLを使うことにしました。",
            "approved",
        ),
        ("Maybe let's use Redis for sessions because it survives restarts?", "Ok.", None),
        ("Why did we pick it?", "We chose Redis for sessions because it survives restarts.", None),
    ],
)
def test_a_decision_is_approved_only_with_its_reason(claude, lessons, prompt, reply, status):
    claude.session().turn(prompt, reply)
    found = [(lesson.kind, lesson.status) for lesson in lessons.distilled()]
    assert found == ([("decision", status)] if status else [])


def mend(session, reply, error="Error: connect ECONNREFUSED ledger gateway"):
    turn = session.user("run the import")
    session.run("make import", error, failed=True)
    session.edit("/work/shop/src/ledger.py", "localhost", "127.0.0.1")
    session.run("make import", "ok")
    session.reply(reply)
    return turn


def test_an_error_is_paired_with_its_cause_and_fix(claude, lessons):
    session = claude.session()
    cause = "The root cause was that the ledger gateway listens on IPv4 only."
    turn = mend(session, f"{cause} Fixed by connecting to `127.0.0.1` in the ledger client.")
    [lesson] = lessons.distilled()
    assert lesson.text == (
        "On `Error: connect ECONNREFUSED ledger gateway`: The ledger gateway listens on IPv4 only. "
        "Fix: connecting to `127.0.0.1` in the ledger client."
    )
    assert (lesson.kind, lesson.status, lesson.files) == ("fix", "approved", ["src/ledger.py"])
    assert [(s.recall_id, s.quote) for s in lesson.sources] == [(f"{session.id}:{turn}", cause)]


def test_a_diagnosis_in_japanese(claude, lessons):
    cause = "原因は、ゲートウェイがIPv4でしか待ち受けていないことでした。"
    mend(claude.session(), f"{cause}接続先を127.0.0.1に変更しました。")
    [text] = lessons.texts()
    assert "ECONNREFUSED" in text and "IPv4でしか" in text and "127.0.0.1に変更" in text


@pytest.mark.parametrize(
    "reply",
    [
        "Done, it passes now.",
        "Fixed. All 42 tests pass now.",
        "The issues fixed in each row are now sorted by their summary.",
        "The issue is probably that the ledger gateway listens on IPv4 only.",
        "The issue was that I had mistyped the ledger gateway host name.",
        "The problem is in the ledger client's connection setup code.",
    ],
)
def test_a_guess_or_a_slip_is_no_lesson(claude, lessons, reply):
    mend(claude.session(), reply)
    assert lessons.distilled() == []


@pytest.mark.parametrize(
    ("error", "told"),
    [
        (
            "Error: bind: address already in use 0.0.0.0:5432",
            "The local Postgres was listening on 5432, so I mapped the container to 5433.",
        ),
        ("sqlite3.OperationalError: database is locked", "Enabling WAL mode fixed it."),
        (
            "FATAL ERROR: JavaScript heap out of memory",
            "Fixed by setting NODE_OPTIONS=--max-old-space-size=4096 in the build script.",
        ),
    ],
)
def test_a_cure_told_without_a_diagnosis_waits_for_review(claude, lessons, error, told):
    mend(claude.session(), f"{told} It works now.", error)
    assert lessons.texts("pending") == [f"On `{error}`: {told}"]


def test_a_fact_about_a_tool_is_approved_if_the_work_ran_into_it(claude, lessons):
    mend(
        claude.session(), "Docker doesn't expand variables in exec-form commands, so I wrapped it."
    )
    claude.session(day=1).turn("tell me of locks", "SQLite has no row-level write locks.")
    claude.session(day=2).turn("and ours", "PriceCache has no row-level write locks.")
    assert lessons.texts() == ["Docker doesn't expand variables in exec-form commands."]
    assert lessons.texts("pending") == ["SQLite has no row-level write locks."]


def test_a_diagnosis_that_was_mended_without_a_word_of_how_waits_for_review(claude, lessons):
    cause = "The problem is that the importer only logs when the `VERBOSE` env var is set."
    session = claude.session()
    session.user("why is the log empty?")
    session.edit("/work/shop/src/importer.py", "a", "b")
    session.reply(cause)
    assert (lessons.texts(), len(lessons.texts("pending"))) == ([], 1)


def test_a_claim_about_a_tool_that_the_work_left_behind_waits_for_review(claude, lessons):
    guess = "Docker doesn't expand variables in exec-form commands."
    session = claude.session()
    session.user("the image will not start")
    session.reply(guess)
    session.edit("/work/app/Dockerfile", "a", "b")
    session.reply("It starts now. The base image had moved.")
    assert (lessons.texts(), lessons.texts("pending")) == ([], [guess])


@pytest.mark.parametrize(
    ("reply", "kept"),
    [
        ("Stripe tokens can't be reused across accounts.", ...),
        ("Celery sends the chord callback twice when a worker restarts.", None),
        ("Celery emits duplicate chord callbacks when a worker restarts.", ...),
        ("Celery emits heartbeat events to every monitor.", None),
        ("Nginx rejects the upload before buffering starts.", None),
        ("Nginx rejects the `Expect` header on proxied uploads.", ...),
        ("If it passes now: Nginx rejects chunked proxied uploads.", None),
        ("Vite won't automatically know which folder holds assets.", None),
        (
            "Zsh has no way to suspend and redraw a widget; anything here would be a hack.",
            "Zsh has no way to suspend and redraw a widget.",
        ),
    ],
)
def test_a_fact_about_a_tool_is_a_surprise_that_stands_alone(claude, lessons, reply, kept):
    mend(claude.session(), reply)
    assert lessons.texts() == {...: [reply], None: []}.get(kept, [kept])


@pytest.mark.parametrize(
    ("cause", "status"),
    [
        ("`loadPrices()` always runs before the currency table is read, so totals lag", "pending"),
        ("the price loader was passing `--frozen` to the Poetry installer", "approved"),
        ("the Stripe secret `STRIPE_KEY` isn't configured in the pipeline yet", None),
    ],
)
def test_a_cause_in_the_projects_own_code_goes_with_its_fix(claude, lessons, cause, status):
    session = claude.session()
    session.user("totals look stale")
    session.edit("/work/shop/src/prices.py", "old", "new")
    session.reply(f"Root cause: {cause}. Fix: reordered the price loader's start-up steps.")
    assert [lesson.status for lesson in lessons.distilled()] == ([status] if status else [])


@pytest.mark.parametrize(
    ("question", "answer", "status"),
    [
        (
            "Should refunds go to the original card, or become store credit?",
            "Store credit",
            "approved",
        ),
        ("Where should the refund receipts for gift orders live?", "Account page", "pending"),
        ("Should this phase cover card refunds, or only store credit?", "Store credit", None),
    ],
)
def test_a_picked_option_needs_a_question_that_names_the_choice(
    claude, lessons, question, answer, status
):
    session = claude.session()
    session.user("design refunds")
    answers = f'User has answered your questions: "{question}"="{answer}"'
    session.result(session.call("AskUserQuestion"), answers)
    found = [(lesson.text, lesson.status) for lesson in lessons.distilled()]
    assert found == ([(f"{question} → {answer}", status)] if status else [])


def test_distilling_keeps_to_the_cap(claude, lessons):
    with lessons.state.write() as db:
        for number in range(500):
            store.save(
                db, store.StoredLesson(f"l{number}", "fix", "/work/shop", f"n{number}", number)
            )
    claude.session().turn(RULE)
    approved, pending = lessons.texts(), lessons.texts("pending")
    assert (len(approved), len(pending)) == (60, 440)
    assert RULE in approved and "n499" in approved and "n0" not in pending


def test_subagents_and_forks_add_nothing(claude, lessons):
    session = claude.session()
    session.turn(RULE)
    session.subagent("a1").turn("Never write outside the build folder.")
    session.fork()
    [lesson] = lessons.distilled()
    assert (lesson.text, len(lesson.sources)) == (RULE, 1)


def test_repetitions_merge_and_add_confidence(claude, lessons):
    claude.session().turn("I prefer tables in status reports")
    assert [lesson.status for lesson in lessons.distilled()] == ["pending"]
    claude.session(day=1).turn("I really prefer tables in the status report.")
    claude.session("/work/blog").turn("I prefer tables in status reports")
    shop, blog = sorted(lessons.distilled(), key=lambda lesson: lesson.project_path, reverse=True)
    assert (shop.status, shop.confidence, len(shop.sources)) == ("approved", 0.84, 2)
    assert blog.status == "pending"


@pytest.mark.parametrize(
    ("earlier", "later", "verdict"),
    [
        ("Always use pnpm, not npm.", "Use pnpm instead of npm", "same"),
        ("Always use pnpm, not npm.", "Always use npm, not pnpm.", "contradicts"),
        ("Always squash commits.", "Never squash commits.", "contradicts"),
        ("Never squash commits.", "From now on, squash commits.", "contradicts"),
        ("Let's use Redis for sessions because it is fast.", "Stop using Redis.", "contradicts"),
        ("Use Redis for sessions.", "Switch sessions from Redis to Postgres.", "contradicts"),
        ("Always indent with tabs.", "From now on indent with spaces, not tabs.", "contradicts"),
        ("必ずnpmを使ってください。", "今後はnpmではなくpnpmを使ってください。", "contradicts"),
        (
            "Which queue should orders use? → Kafka",
            "Which queue should orders use? → SQS",
            "contradicts",
        ),
        ("Always indent with tabs.", "Always indent with spaces.", "contradicts"),
        ("Use Redis for the job queue.", "Use RabbitMQ for the job queue.", "contradicts"),
        ("Use Redis for the job queue.", "Use Postgres for the ledger.", "unrelated"),
        ("Use React for the frontend.", "Use TypeScript for the frontend.", "unrelated"),
        ("Use Redis for sessions.", "Don't use Redis for the job queue.", "unrelated"),
        ("Always mock the network.", "Never mock the clock.", "unrelated"),
        ("Always run the linter.", "Always run the formatter.", "unrelated"),
        ("The timeout is 30 seconds.", "The timeout is 60 seconds.", "unrelated"),
        ("Deploys need the VPN.", "Staging deploys do not need approval.", "unrelated"),
        ("Always run the tests before a commit.", "Don't commit.", "unrelated"),
        ("Always run the tests before a commit.", "don't run the tests", "unrelated"),
        ("Never push to main.", "Always push to the fork.", "unrelated"),
        ("Never use mocks.", "Mocks live in the support folder.", "unrelated"),
    ],
)
def test_likeness(earlier, later, verdict):
    found = is_same(earlier, later), bool(superseding([tag(later)], [tag(earlier)], False))
    assert found == (verdict == "same", verdict == "contradicts")


@pytest.mark.parametrize("in_order", [True, False])
def test_a_contradicted_lesson_is_invalidated_with_the_date(claude, lessons, in_order):
    said = [(0, "Always use pnpm, not npm."), (3, "From now on use npm, not pnpm.")]
    for day, text in said if in_order else said[::-1]:
        claude.session(day=day).turn(text)
        found = lessons.distilled()
    old, new = found
    assert (old.status, old.invalidated_at[:10]) == ("invalidated", "2026-03-05")
    assert old.invalidated_by in (new.id, new.sources[0].recall_id)
    claude.session(day=5).turn("Always use pnpm, not npm.")
    assert [lesson.status for lesson in lessons.distilled()] == [*["invalidated"] * 2, "approved"]


def test_a_decision_falls_to_a_plain_reversal_but_not_to_an_aside(claude, lessons):
    claude.session().turn("Let's use Redis for the session store because it survives restarts.")
    claude.session(day=1).turn("Don't use Redis for now. Redis is not running.")
    claude.session(day=1).turn("Should we stop using Redis?")
    assert len(lessons.texts()) == 1
    claude.session(day=2).turn("Change of plan: the session store goes in Postgres instead.")
    assert len(lessons.texts("invalidated")) == 1


@pytest.mark.parametrize("verb", ["Change", "Lower"])
def test_a_decision_falls_when_its_figure_is_changed(claude, lessons, verb):
    claude.session().turn("We decided on a 30 second HTTP timeout because the bank is slow.")
    claude.session(day=1).turn(f"{verb} the cache lifetime from 60 seconds to 10 seconds.")
    assert len(lessons.texts()) == 1
    claude.session(day=2).turn(f"{verb} the HTTP timeout from 30 seconds to 10 seconds.")
    assert len(lessons.texts("invalidated")) == 1


@pytest.mark.parametrize(
    ("prompt", "reply"),
    [
        ("Replace Redis with Kafka.", "I tried it, but it is too slow. I reverted my change."),
        ("Let's switch from Redis to Memcached for the page cache.", "Done."),
    ],
)
def test_a_decision_outlives_a_failed_switch_and_one_elsewhere(claude, lessons, prompt, reply):
    claude.session().turn("Let's use Redis for the session store because it survives restarts.")
    assert len(lessons.texts()) == 1
    claude.session(day=1).turn(prompt, reply)
    assert lessons.texts("invalidated") == []


def test_a_complaint_reverses_nothing_but_giving_up_a_tool_does(claude, lessons):
    claude.session().turn("Let's use Redis for the session store because it survives restarts.")
    claude.session(day=1).turn("Redis is not starting anymore.")
    assert len(lessons.texts()) == 1
    claude.session(day=2).turn("We are not using Redis anymore.")
    assert len(lessons.texts("invalidated")) == 1


def test_what_a_person_did_outlives_a_rebuild_and_a_repetition(claude, engine, lessons):
    session = claude.session()
    session.turn(RULE)
    session.turn("Never log card numbers.")
    dropped, edited = lessons.distilled()
    with lessons.state.write() as db:
        editing.drop(db, store.find_lessons(db, [dropped.id]))
        editing.change(db, store.find_lessons(db, [edited.id]), "edit", text="PANs stay secret.")
    engine.restart(without_index=True)
    session.turn("carry on")
    again = claude.session(day=1)
    again.turn(RULE)
    again.turn("Never log card numbers.")
    [kept] = lessons.distilled()
    assert (kept.id, kept.text, len(kept.sources)) == (edited.id, "PANs stay secret.", 2)


def test_forgetting_erases_a_lesson_from_versions_and_keeps_what_others_said(claude, lessons):
    first = claude.session()
    first.turn("Never log card numbers anywhere.")
    claude.session(day=1).turn("never log card numbers")
    [lesson] = lessons.distilled()
    with lessons.state.write() as db:
        editing.change(db, store.find_lessons(db, [lesson.id]), "approve", approved=True)
    purge_sessions(lessons.state, {first.id}, drop_notes=False)
    stored = lessons.state.path.read_bytes()
    assert b"anywhere" not in stored and first.id.encode() not in stored
    with lessons.state.write() as db:  # the archive's tombstone does this
        db.execute("INSERT INTO distilled VALUES (?, ?)", (first.id, 1 << 60))
    assert lessons.texts() == ["Never log card numbers."]
