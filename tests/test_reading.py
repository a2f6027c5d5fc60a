"""What counts as a turn, and what in Claude Code's records is conversation."""

import os

import pytest
from support.transcripts import encode, new_id

from recalld.transcripts.model import Kind

REFUSAL = "The user doesn't want to proceed with this tool use. The tool use was rejected."


def test_a_turn_is_a_prompt_and_everything_until_the_next(claude, engine):
    session = claude.session()
    first = session.user("list the files")
    session.think("ls will do")
    session.run("ls", "cart.py")
    session.reply("One file.")
    second = session.turn("thanks", "Welcome.")

    assert engine.said(session.id) == [
        [
            ("prompt", "list the files"),
            ("thinking", "ls will do"),
            ("command", "ls"),
            ("result", "cart.py"),
            ("reply", "One file."),
        ],
        [("prompt", "thanks"), ("reply", "Welcome.")],
    ]
    ids = [turn.recall_id for turn in engine.show(session.id).turns]
    assert ids == [f"{session.id}:{first}", f"{session.id}:{second}"]


@pytest.mark.parametrize(
    ("text", "fields"),
    [
        ("zebra skill body", {"isMeta": True}),
        ("<system-reminder>zebra</system-reminder>", {}),
        ("<local-command-stdout>zebra</local-command-stdout>", {}),
        ("<command-name>/model</command-name><command-args>zebra</command-args>", {}),
        ("<task-notification><summary>zebra ended</summary></task-notification>", {}),
        ("<ide_opened_file>zebra.py</ide_opened_file>", {}),
    ],
)
def test_injected_text_is_neither_a_turn_nor_indexed(claude, engine, text, fields):
    session = claude.session()
    session.turn("hello")
    session.user(text, **fields)
    assert engine.said(session.id) == [[("prompt", "hello"), ("reply", "Done.")]]
    assert engine.turns("zebra", fields=["text,tool,result"]) == []


def test_bookkeeping_records_are_not_indexed(claude, engine):
    session = claude.session()
    session.turn("hello")
    session.note("api-request-blob", message={"role": "user", "content": "zebra"})
    session.note("last-prompt", lastPrompt="zebra")
    session.add("attachment", attachment={"type": "hook_additional_context", "content": ["zebra"]})
    session.add("assistant", message={"model": "<synthetic>", "content": "API Error: zebra"})
    assert engine.turns("zebra") == []
    assert engine.counts().skipped == 0


@pytest.mark.parametrize(
    ("typed", "prompt"),
    [
        ("<ide_selection>x = 1</ide_selection>explain this", "explain this"),
        ("<objective>ship it</objective>", "<objective>ship it</objective>"),
        ('see <pasted_content id="7">a log</pasted_content>', "see \n```\na log\n```"),
        ("what does <system-reminder> mean?", "what does <system-reminder> mean?"),
        ("<bash-input>make</bash-input>", "! make"),
        (
            "<command-message>review</command-message><command-name>/review</command-name>"
            "<command-args>the cart</command-args>",
            "/review the cart",
        ),
        ([{"type": "image", "source": {"data": "AAAA"}}], "[image]"),
    ],
)
def test_a_prompt_is_what_the_user_typed(claude, engine, typed, prompt):
    session = claude.session()
    session.user(typed)
    assert engine.said(session.id) == [[("prompt", prompt)]]


@pytest.mark.parametrize("has_attachment", [True, False])
def test_text_typed_mid_turn_opens_one_turn(claude, engine, has_attachment):
    session = claude.session()
    session.user("build it")
    call = session.call("Bash", command="make")
    session.note("queue-operation", operation="enqueue", content="keep the old API")
    session.note("queue-operation", operation="remove")
    if has_attachment:
        session.add(
            "attachment", attachment={"type": "queued_command", "prompt": "keep the old API"}
        )
    session.result(call, "built")
    session.reply("Kept.")
    assert engine.said(session.id) == [
        [("prompt", "build it"), ("command", "make"), ("result", "built")],
        [("prompt", "keep the old API"), ("reply", "Kept.")],
    ]
    [hit] = engine.search("old API").results
    assert engine.said(hit.recall_id) == [[("prompt", "keep the old API"), ("reply", "Kept.")]]


def test_queued_text_that_was_withdrawn_or_sent_later_is_not_repeated(claude, engine):
    session = claude.session()
    session.user("start")
    session.note("queue-operation", operation="enqueue", content="never mind")
    session.note("queue-operation", operation="popAll")
    session.note("queue-operation", operation="enqueue", content="then test")
    session.note("queue-operation", operation="dequeue")
    session.user("then test")
    session.note("queue-operation", operation="remove")
    session.reply("Tested.")
    assert engine.said(session.id) == [
        [("prompt", "start")],
        [("prompt", "then test"), ("reply", "Tested.")],
    ]


def test_the_users_words_inside_results_are_theirs(claude, engine):
    session = claude.session()
    turn = session.user("clean up")
    reason = " To tell you how to proceed, the user said:\nspare the cache"
    session.run("rm -rf build", REFUSAL + reason, failed=True)
    session.result(
        session.call("AskUserQuestion", questions=[{"question": "Which currency?"}]),
        'User has answered your questions: "Which currency?"="Decimal", "Round "up"?"="No, down". '
        "You can now continue with the user's answers in mind.",
    )
    [said] = engine.said(session.id)
    assert [text for kind, text in said if kind in ("rejection", "answer")] == [
        "spare the cache",
        "Decimal",
        "No, down",
    ]
    for word, found in [("cache", [turn]), ("decimal", [turn]), ("currency", [])]:
        assert engine.turns(word, fields=["prompt"]) == found


def test_plans_and_reports_are_text(claude, engine):
    session = claude.session()
    planned = session.user("plan it")
    session.call("ExitPlanMode", plan="Shard by tenant")
    delegated = session.user("Implement the following plan:\n\nMigrate the ledger")
    session.result(session.call("Task", prompt="look"), "Found a quokka\nagentId: a1 (to resume)")
    session.user("<task-notification><result>Saw a wombat</result></task-notification>")
    assert engine.turns("tenant", fields=["text"]) == [planned]
    for word in ("ledger", "quokka", "wombat"):
        assert engine.turns(word, fields=["text"]) == [delegated]
    assert engine.turns("agentId") == engine.turns("ledger", fields=["prompt"]) == []


def test_a_session_that_opens_with_a_plan_goes_by_its_heading(claude, engine):
    lead = "Implement the following plan:\n\n"
    claude.session().turn(f"{lead}# Plan: Shard by tenant\n\n## Context\nIt is slow.")
    claude.session(day=1).turn(f"{lead}Shard it")
    titles = [session.title for session in engine.sessions()]
    assert titles == ["Plan: Shard by tenant", "Implement the following plan: Shard it"]


def test_a_turn_goes_on_after_a_compaction(claude, engine):
    session = claude.session()
    session.user("migrate")
    session.compact("We were migrating.")
    session.reply("Migrated.")
    assert engine.said(session.id) == [
        [("prompt", "migrate"), ("reply", "Migrated.")],
        [("summary", "We were migrating.")],
    ]


def test_records_appended_again_are_indexed_once(claude, engine):
    session = claude.session()
    session.turn("first", "An aardvark.")
    old = session.path.read_bytes()
    session.turn("second")
    before = engine.content()["passages"]
    session.write(old.splitlines(keepends=True)[1] + old)
    assert engine.content()["passages"] == before


@pytest.mark.parametrize("layout", ["folder", "deep", "flat", "inline", "progress", "both"])
def test_a_subagent_is_a_turn_of_its_parent_session(claude, engine, layout):
    session = claude.session()
    session.user("review")
    agent = session.subagent("a1", flat=layout == "flat")
    if layout == "deep":
        agent.path = agent.path.parent / "workflows/w1" / agent.path.name
    if layout == "inline":
        agent.path = session.path
        del agent.common["agentId"]
    records = [
        agent.record("user", message={"content": "audit the cart"}),
        agent.record("assistant", message={"content": [{"type": "text", "text": "It leaks."}]}),
    ]
    for record in records:
        if layout != "progress":
            agent.write(encode(record))
        if layout in ("progress", "both"):
            nested = {key: record[key] for key in ("type", "uuid", "timestamp", "message")}
            data = {"type": "agent_progress", "agentId": "a1", "message": nested}
            session.add("progress", data=data)
    session.reply("Reviewed.")

    assert engine.said(session.id) == [
        [("prompt", "review"), ("reply", "Reviewed.")],
        [("task", "audit the cart"), ("reply", "It leaks.")],
    ]
    [hit] = engine.search("leaks").results
    assert hit.recall_id == f"{session.id}:{records[0]['uuid']}"
    assert [listed.session_id for listed in engine.sessions()] == [session.id]


@pytest.mark.parametrize("marked", [True, False])
def test_a_forked_turn_is_indexed_once_and_cites_the_original(claude, engine, marked):
    session = claude.session()
    turn = session.turn("choose a queue", "RabbitMQ.")
    fork = session.fork(marked)
    fork.turn("go on")
    if marked:
        session.time = fork.time
        session.turn("the original lasts longer")

    [hit] = engine.search("rabbitmq").results
    assert (hit.recall_id, hit.text.count("RabbitMQ")) == (f"{session.id}:{turn}", 1)
    [hit] = engine.search("rabbitmq", sessions="this", session_id=fork.id).results
    assert hit.session_id == fork.id
    assert engine.said(f"{fork.id}:{turn}") == engine.said(f"{session.id}:{turn}")


def test_titles_by_precedence(claude, engine):
    session, other = claude.session(), claude.session(day=1)
    session.turn("fix   the\ncart")
    other.turn("unrelated")

    def titles():
        return [listed.title for listed in engine.sessions()]

    session.note("summary", summary="Of a lost session", leafUuid=new_id())
    assert titles() == ["fix the cart", "unrelated"]
    other.note("summary", summary="Cart repair", leafUuid=session.last)
    assert titles() == ["Cart repair", "unrelated"]
    session.note("ai-title", aiTitle="Generated")
    assert titles() == ["Generated", "unrelated"]
    session.note("custom-title", customTitle="Mine")
    session.note("ai-title", aiTitle="Generated again")
    assert titles() == ["Mine", "unrelated"]


@pytest.mark.parametrize("file_first", [True, False])
def test_output_saved_beside_the_transcript_is_the_result(claude, engine, file_first):
    session = claude.session()
    turn = session.user("run it")
    steps = [
        lambda: session.side_file("tool-results/b1.txt", b"start\n" * 9000 + b"the okapi line"),
        lambda: session.run(
            "make",
            "<persisted-output>\nOutput too large. Full output saved to: "
            r"C:\Users\me\.claude\projects\x\y\tool-results\b1.txt" + "\n</persisted-output>",
        ),
    ]
    for step in steps if file_first else reversed(steps):
        step()
        engine.sync()
    for exact in (False, True):
        [hit] = engine.search("okapi", fields=["result"], exact=exact).results
        assert hit.recall_id.endswith(turn)
        assert "the okapi line" in hit.tool_result


def test_the_last_word_of_saved_output_is_found_at_once(claude, engine):
    session = claude.session()
    turn = session.user("run it")
    session.side_file("tool-results/b1.txt", b"the token\nwas fine\nit ends in okapi")
    session.run("make", "Full output saved to: /x/tool-results/b1.txt")
    assert engine.turns("okapi", fields=["result"]) == [turn]


@pytest.mark.parametrize("start", [b"see postgres://app:", b"db_password:\n  "])
def test_a_last_word_that_may_be_half_a_secret_waits_for_its_file_to_rest(claude, engine, start):
    session = claude.session()
    turn = session.user("run it")
    session.side_file("tool-results/b1.txt", start + b"okapi")
    session.run("make", "Full output saved to: /x/tool-results/b1.txt")
    assert engine.turns("okapi", fields=["result"]) == []
    for file in claude.root.rglob("*"):
        os.utime(file, (1e9, 1e9))
    engine.sync()
    engine.pipeline.queue_idle(0)
    assert engine.turns("okapi", fields=["result"]) == [turn]


@pytest.mark.parametrize(
    ("tool", "input"),
    [
        ("Bash", {"command": "cd x && recallctl query zebra | head"}),
        ("mcp__recall__search", {"text": "zebra"}),
        ("Agent", {"subagent_type": "recall", "prompt": "zebra"}),
    ],
)
def test_recalls_own_calls_are_not_indexed(claude, engine, tool, input):
    session = claude.session()
    session.user("look it up")
    session.result(session.call(tool, **input), "Error: zebra")
    for exact in (False, True):
        assert engine.turns("zebra", fields=["text,tool,result"], exact=exact) == []


def test_only_edits_that_worked_change_files(claude, engine):
    session = claude.session(cwd="D:\\shop")
    session.user("edit")
    session.edit("D:\\shop\\src\\cart.py", "a", "b")
    session.edit("D:\\shop\\.claude\\worktrees\\w1\\src\\tax.py", "a", "b")
    session.edit("D:\\shop\\src\\failed.py", "a", "b", failed=True)
    session.result(session.call("Read", file_path="D:\\shop\\read.py"), "1→x")
    assert engine.sessions()[0].files_changed == ["src/cart.py", "src/tax.py"]


def test_every_kind_fits_in_a_passage_id():
    assert list(Kind) == list(range(16))


@pytest.mark.parametrize("day", [0, 1])
def test_unrelated_sessions_that_share_record_ids_stay_apart(claude, engine, day):
    sessions = {"walrus": claude.session(id="s1"), "pelican": claude.session(day=day, id="s10")}
    for word, session in sessions.items():
        session.user(f"about the {word}", uuid="u1")
        session.add("assistant", uuid="u2", message={"content": f"A fine {word}."})
    for word, session in sessions.items():
        [hit] = engine.search(word).results
        assert hit.recall_id == f"{session.id}:u1"
        said = [("prompt", f"about the {word}"), ("reply", f"A fine {word}.")]
        assert engine.said(hit.recall_id) == [said]


@pytest.mark.parametrize("marked", [True, False])
@pytest.mark.parametrize("fork_first", [True, False])
def test_the_order_of_reading_does_not_choose_a_forked_turns_branch(
    claude, engine, marked, fork_first
):
    session = claude.session()
    session.turn("needle")
    fork = session.fork(marked)
    fork.path.write_bytes(fork.path.read_bytes().replace(b'"main"', b'"feature"'))
    later = session.path if fork_first else fork.path
    content = later.read_bytes()
    later.unlink()
    engine.sync()
    later.write_bytes(content)
    assert engine.search("needle").results[0].branch == ("main" if marked else "feature")


@pytest.mark.parametrize("whole_comes_first", [True, False])
def test_a_copy_that_names_no_folder_leaves_a_turn_its_project(claude, engine, whole_comes_first):
    session = claude.session()
    session.turn("needle")
    fork = session.fork()
    fork.path.write_text(fork.path.read_text().replace('"/work/shop"', '""'))
    late = (fork if whole_comes_first else session).path
    held = late.rename(claude.root / "held")
    engine.sync()
    held.rename(late)
    assert [hit.project_path for hit in engine.search("needle").results] == ["/work/shop"]
    assert len(engine.projects()) == 1
