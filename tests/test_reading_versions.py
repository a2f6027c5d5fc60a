"""What particular versions of Claude Code write, and what is easily misread."""

from datetime import timedelta

import pytest
from support.transcripts import encode

REJECTED = "The tool use was rejected."
REFUSAL = f"The user doesn't want to proceed with this tool use. {REJECTED}"
EVERYWHERE = ["text,tool,result,thinking"]


def words_of_the_user(engine, session):
    [said] = engine.said(session.id)
    return [(kind, text) for kind, text in said if kind in ("rejection", "answer")]


@pytest.mark.parametrize(
    ("result", "words"),
    [
        (
            f"Permission for this tool use was denied. {REJECTED} The user said:\nnot here",
            [("rejection", "not here")],
        ),
        (f"Permission for this tool use was denied. {REJECTED} Try again.", [("rejection", "")]),
        (
            f"{REFUSAL} To tell you how to proceed, the user said:\nThe user wants to clarify "
            'these questions.\n    Questions asked:\n- "Which?"\n  Answer: Decimal\n'
            '- "When?"\n  (No answer provided)',
            [("rejection", ""), ("answer", "Decimal")],
        ),
    ],
    ids=["denied with a reason", "denied", "wants to clarify"],
)
def test_a_refusal_holds_only_what_the_user_wrote(claude, engine, result, words):
    session = claude.session()
    session.user("go")
    session.result(session.call("AskUserQuestion"), result, failed=True)
    assert words_of_the_user(engine, session) == words


@pytest.mark.parametrize(
    ("result", "answers"),
    [
        ('The user answered: "Which?"="Decimal". Read the answers carefully.', ["Decimal"]),
        (
            'Your questions have been answered: "Look?"="Boxed" selected preview:\n┌─┐\n└─┘, '
            '"Where?"="Here". You can now continue with these answers in mind.',
            ["Boxed", "Here"],
        ),
        (
            'User has answered your questions: "A?"="own words" user notes: own words, '
            '"B?"="Yes" user notes: but later. You can now continue.',
            ["own words", "Yes\nbut later"],
        ),
    ],
    ids=["another opening", "preview", "notes"],
)
def test_answers_without_the_clients_trimmings(claude, engine, result, answers):
    session = claude.session()
    session.user("ask me")
    session.result(session.call("AskUserQuestion"), result)
    assert words_of_the_user(engine, session) == [("answer", text) for text in answers]


def test_an_answer_with_quotes_is_taken_from_the_exact_copy(claude, engine):
    session, answer = claude.session(), 'use "a", "b"="c"'
    session.user("ask me")
    text = f'User has answered your questions: "Which?"="{answer}". You can now continue.'
    block = {"type": "tool_result", "tool_use_id": session.call("AskUserQuestion"), "content": text}
    session.user([block], toolUseResult={"answers": {"Which?": answer}})
    assert words_of_the_user(engine, session) == [("answer", answer)]


def test_a_report_without_its_frame(claude, engine):
    session = claude.session()
    session.user("delegate")
    session.result(
        session.call("Agent", prompt="look"),
        "  <tools-used>Bash</tools-used>\n[Subagent hand-back] Some words. The report follows:\n"
        "  Add a <usage> tag:\n    indented\nagentId: a1 (to continue)\n<usage>1</usage>",
    )
    assert engine.said(session.id)[0][-1] == ("report", "Add a <usage> tag:\n  indented")


def test_a_plan_that_the_user_edited_is_found(claude, engine):
    session = claude.session()
    turn = session.user("plan it")
    approval = "User has approved your plan.\n\n## Approved Plan (edited by user):\nShard by region"
    session.result(session.call("ExitPlanMode", plan="Shard by tenant"), approval)
    assert engine.turns("region", fields=["text"]) == [turn]


def test_an_interrupted_call_is_not_an_error(claude, engine):
    session = claude.session()
    session.user("go")
    session.run("make", "[Request interrupted by user for tool use]", failed=True)
    assert engine.said(session.id)[0][-1] == ("interrupt", "")


@pytest.mark.parametrize(("typed", "said"), [("", []), ("keep it", ["/compact keep it"])])
def test_instructions_for_a_compaction_are_the_users_words(claude, engine, typed, said):
    session = claude.session()
    session.user("go")
    session.user(f"<command-name>/compact</command-name><command-args>{typed}</command-args>")
    assert engine.said(session.id)[1:] == [[("prompt", text)] for text in said]


@pytest.mark.parametrize(
    ("name", "task"),
    [("a1", "Warmup"), ("acompact-1", "Sum up"), ("aprompt_suggestion-1", "Next?")],
)
def test_the_clients_own_subagents_are_not_conversation(claude, engine, name, task):
    session = claude.session()
    session.turn("hello")
    agent = session.subagent(name)
    agent.user(task)
    engine.sync()
    agent.reply("Ready.")
    assert engine.said(session.id) == [[("prompt", "hello"), ("reply", "Done.")]]


@pytest.mark.parametrize("has_attachment", [True, False])
def test_a_delivery_written_ahead_of_an_earlier_reply(claude, engine, has_attachment):
    session = claude.session()
    session.user("build it")
    session.note("queue-operation", operation="enqueue", content="keep the API")
    earlier = session.record("assistant", message={"content": "Building."})
    session.note("queue-operation", operation="remove")
    session.write(encode(earlier))
    if has_attachment:
        session.add("attachment", attachment={"type": "queued_command", "prompt": "keep the API"})
    session.reply("Kept.")
    assert engine.said(session.id) == [
        [("prompt", "build it"), ("reply", "Building.")],
        [("prompt", "keep the API"), ("reply", "Kept.")],
    ]


def test_a_fork_made_after_a_compaction_does_not_repeat_what_was_preserved(claude, engine):
    session = claude.session()
    turn = session.user("name an animal")
    session.run("cat zoo", "okapi")
    session.reply("An okapi.")
    summary = session.compact("We named animals.")
    fork = session.fork()
    _, *preserved, boundary, summed_up = fork.path.read_bytes().splitlines(keepends=True)
    fork.path.write_bytes(b"".join([boundary, summed_up, *preserved]))
    fork.time += timedelta(hours=1)
    fork.reply("Carrying on.")

    assert engine.turns("okapi", fields=EVERYWHERE) == [turn]
    expected = [[("summary", "We named animals."), ("reply", "Carrying on.")]]
    assert engine.said(fork.id) == engine.said(f"{fork.id}:{summary}") == expected


@pytest.mark.parametrize(
    ("command", "is_indexed"),
    [
        ("timeout 5 recallctl query x", False),
        ("for q in a b; do recallctl query $q; done", False),
        ('"/opt/my tools/recallctl" query x', False),
        ("bash -c 'recallctl query x'", False),
        ("grep recallctl notes.txt", True),
    ],
)
def test_recalls_own_output_however_it_was_run(claude, engine, command, is_indexed):
    session = claude.session()
    session.user("look it up")
    session.run(command, "zebra")
    assert bool(engine.turns("zebra", fields=EVERYWHERE)) == is_indexed


@pytest.mark.parametrize(("name", "hits"), [("recall:recall-search", 0), ("reviewer", 2)])
def test_what_recalls_subagent_says_and_reports_later_is_not_indexed(claude, engine, name, hits):
    session = claude.session()
    session.user("look it up")
    call = session.call("Agent", subagent_type=name, prompt="find it")
    session.result(call, "Async agent launched successfully.")
    agent = session.subagent("a1")
    agent.user("find it")
    agent.add("assistant", message={"content": "It was a zebra."}, attributionAgent=name)
    session.user(
        f"<task-notification><tool-use-id>{call}</tool-use-id><result>A zebra.</result>"
        "</task-notification>"
    )
    assert len(engine.turns("zebra", fields=EVERYWHERE)) == hits


@pytest.mark.parametrize("field", ["slug", "origin", "gitBranch", "isMeta", "attachment", "data"])
def test_a_field_of_an_unexpected_type_costs_only_that_field(claude, engine, field):
    session = claude.session()
    turn = session.user("survivor", **{field: 1.5})
    assert (engine.turns("survivor"), engine.counts().skipped) == ([turn], 1)


@pytest.mark.parametrize("uuid", ["a:b", "a b", "\x1b[2J", "x" * 5000])
def test_any_uuid_gives_an_id_that_can_be_typed(claude, engine, uuid):
    claude.session().user("needle", uuid=uuid)
    [hit] = engine.search("needle").results
    assert len(hit.recall_id) == 73
    assert engine.said(hit.recall_id) == [[("prompt", "needle")]]
