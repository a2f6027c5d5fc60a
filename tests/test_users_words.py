"""The user's words are found wherever they arrive, and nothing else is taken for theirs."""

import json

import pytest
from support.damage import files_holding
from support.other_transcripts import Codex, Copilot, Cursor, Gemini, OpenCode
from support.transcripts import encode, new_id

REQUEST = "\n## My request for Codex:\n"
COMMENT = "# Diff comments:\n\n## User Comment 1\nFile: a.py\nLines: 3\nComment:\nUse cents\n"


@pytest.fixture
def codex(home):
    return Codex(home, home / "shop")


def titles(engine):
    return [found.title for found in engine.sessions()]


def append(path, *records):
    with open(path, "ab") as file:
        file.writelines(map(encode, records))


@pytest.mark.parametrize(("who", "kind"), [(' user="ann"', "prompt"), ("", "report")])
@pytest.mark.parametrize("is_queued", [False, True])
def test_a_channel_speaks_for_a_person_if_it_names_one(claude, engine, who, kind, is_queued):
    session = claude.session()
    session.turn("listen")
    sent, origin = f'<channel source="chat"{who}>\nPrune it\n</channel>', {"kind": "channel"}
    if is_queued:
        queued = {"type": "queued_command", "prompt": sent, "origin": origin, "isMeta": True}
        session.add("attachment", attachment=queued)
    else:
        session.user(sent, isMeta=True, origin=origin)
    assert engine.said(session.id)[-1][-1] == (kind, "Prune it")


def test_the_note_that_a_tool_was_loaded_is_no_prompt(claude, engine):
    session = claude.session()
    session.user("fetch it")
    result = {"type": "tool_result", "tool_use_id": session.call("ToolSearch"), "content": ""}
    session.user([result, {"type": "text", "text": "Tool loaded."}])
    session.reply("Fetched.")
    [turn] = engine.said(session.id)
    assert "Tool loaded." not in str(turn)


@pytest.mark.parametrize("writer", [Codex, Gemini, Copilot, OpenCode])
def test_an_answer_to_a_question_is_the_users(home, engine, writer):
    session = writer(home, home / "shop")
    session.prompt("plan it")
    asked = {"questions": [{"id": "q", "question": "Which store?"}]}
    if writer is Codex:
        given = {"q": {"answers": ["None of the above", "user_note: Plain files"]}}
        session.call("request_user_input", asked, json.dumps({"answers": given}))
    elif writer is Gemini:
        session.call("ask_user", asked, json.dumps({"answers": {"0": "Plain files"}}))
    elif writer is Copilot:
        session.call("ask_user", {"question": "Which store?"}, "User responded: Plain files")
    else:
        session.call("question", asked, "Answered.", answers=[["Plain files"]])
    assert engine.said(session.id)[0][-2:] == [("reply", "Which store?"), ("answer", "Plain files")]
    assert len(engine.turns("plain files", fields=["prompt"])) == 1


def test_review_comments_are_the_users_and_findings_are_not(engine, codex):
    codex.turn(COMMENT + REQUEST)
    codex.turn(f"# Review findings:\n\n## Finding 1\nIt leaks.\n{REQUEST}Mend it")
    codex.turn(f"# Context from my IDE setup:\n\n## Active selection:\n{COMMENT}{REQUEST}Explain")
    comment, findings, selected = engine.said(codex.id)
    assert comment[0] == ("prompt", "a.py:3\nUse cents")
    assert findings[:2] == [("prompt", "Mend it"), ("report", "## Finding 1\nIt leaks.")]
    assert selected[0][1].startswith("Explain") and "```\na.py:3" in selected[0][1]


def test_a_goal_is_a_prompt_once_unless_the_model_set_it(engine, codex):
    def set_goal(objective):
        codex.record("event_msg", type="thread_goal_updated", goal={"objective": objective})

    for reply in ("Begun.", "Done."):
        set_goal("Port the till")
        codex.message("user", '<codex_internal_context source="goal">zsh</codex_internal_context>')
        codex.reply(reply)
    codex.record("response_item", type="function_call", name="create_goal", call_id="c")
    set_goal("Rewrite everything")
    [turn] = engine.said(codex.id)
    assert turn[:3] == [("prompt", "Port the till"), ("reply", "Begun."), ("reply", "Done.")]
    assert titles(engine) == ["Port the till"]


def test_a_codex_prompt_is_found_once_in_either_stream_or_both(engine, codex):
    codex.message("user", "# AGENTS.md instructions for /shop\nzsh")
    codex.message("user", "only seen, with PASSWORD=Vx7qLm2Zt9Rw")
    engine.sync()
    codex.reply("One.")
    codex.turn("both", "Two.")
    codex.record("event_msg", type="user_message", message="event first")
    codex.message("user", "event first")
    codex.reply("Three.")
    codex.message("user", "<b>bold</b> and never answered")
    codex.record("event_msg", type="error", message="The usage limit is reached.")
    assert engine.said(codex.id) == [
        [("prompt", "only seen, with PASSWORD=[masked]"), ("reply", "One.")],
        [("prompt", "both"), ("reply", "Two.")],
        [("prompt", "event first"), ("reply", "Three.")],
        [("prompt", "<b>bold</b> and never answered"), ("error", "The usage limit is reached.")],
    ]


def test_what_a_hook_or_an_editor_adds_in_gemini_is_left_out(home, engine):
    session, hook = Gemini(home, home / "shop"), "<hook_context>A bilby.</hook_context>"
    session.prompt("Here is the user's editor context as a JSON object. A bilby.")
    session.prompt(f"{hook}\n\nFix the cart{hook}")
    session.call("read_file", {}, f"Empty.\n\n{hook}")
    assert titles(engine) == ["Fix the cart"]
    assert "bilby" not in str(engine.said(session.id))


def test_a_codex_thread_has_the_last_name_that_it_was_given(engine, codex):
    codex.turn("look")
    names = codex.root / "session_index.jsonl"
    append(names, {"id": codex.id, "thread_name": "Draft"}, {"id": "gone", "thread_name": "Other"})
    assert titles(engine) == ["Draft"]
    append(names, {"id": codex.id, "thread_name": "Tax rules"})
    assert titles(engine) == ["Tax rules"]
    assert [key.session for key in engine.archive.sessions()] == [codex.id]
    names.unlink()
    engine.restart(without_index=True)
    assert titles(engine) == ["Tax rules"]


@pytest.mark.parametrize(("by_user", "title"), [("true", "Ann's: tax"), ("false", "look")])
def test_a_copilot_session_has_the_name_that_the_user_gave(home, engine, by_user, title):
    (session := Copilot(home, home / "shop")).turn("look")
    workspace = session.path.with_name("workspace.yaml")
    workspace.write_bytes(f"name: 'Ann''s: tax'\r\nuser_named: {by_user}\r\n".encode())
    assert titles(engine) == [title]


@pytest.mark.parametrize("is_noted_late", [False, True])
@pytest.mark.parametrize("has_original", [False, True])
def test_what_codex_imported_is_listed_once(claude, engine, codex, has_original, is_noted_late):
    original = claude.session()
    if has_original:
        original.turn("Which queue?", "Postgres.")
    codex.record("event_msg", type="task_started", turn_id="external-import-turn-1")
    codex.record("event_msg", type="user_message", message="Which queue?")
    codex.reply("Postgres.")
    if is_noted_late:
        engine.sync()
    noted = {"source_path": str(original.path), "imported_thread_id": codex.id}
    (codex.root / "external_agent_session_imports.json").write_text(
        json.dumps({"records": [noted]})
    )
    engine.sync()
    assert [s.session_id for s in engine.sessions()] == [original.id if has_original else codex.id]
    codex.turn("Go on", "Gone.")
    assert len(engine.said(codex.id)) == (1 if has_original else 2)
    assert len(engine.turns("queue")) == 1


def typed(session, text, project="/work/shop", **fields):
    return {
        "display": text,
        "timestamp": 1775000000000,
        "project": project,
        "sessionId": session,
    } | fields


def test_prompts_of_purged_sessions_come_from_the_history_file(claude, engine):
    (kept := claude.session()).turn("still here")
    engine.exclude = ("/work/private",)
    engine.restart()
    lost, pastes = new_id(), {"1": {"content": "a trace"}}
    append(
        claude.root / "history.jsonl",
        typed(kept.id, "still here"),
        typed(lost, "Why? [Pasted text #1 +3 lines]", pastedContents=pastes),
        typed(new_id(), "a secret plan", "/work/private"),
        typed(lost, "/clear"),
    )
    assert engine.said(lost) == [[("prompt", "Why? \n```\na trace\n```")]]
    assert {s.session_id: s.purged for s in engine.sessions()} == {kept.id: False, lost: True}
    assert {key.session for key in engine.archive.sessions()} == {kept.id, lost}
    kept.path.unlink()
    engine.sync()
    assert engine.said(kept.id) == [[("prompt", "still here"), ("reply", "Done.")]]

    claude.session(id=lost).turn("Why?", "Because.")  # its transcript turns up
    engine.sync()
    assert engine.said(lost) == [[("prompt", "Why?"), ("reply", "Because.")]]


@pytest.mark.parametrize("is_archived_first", [False, True])
@pytest.mark.parametrize("left", ["tasks/{}/.lock", "file-history/{}/0123456789abcdef@v1"])
def test_files_that_outlive_the_purge_do_not_stand_for_its_prompts(
    claude, engine, left, is_archived_first
):
    path = claude.root / left.format(lost := new_id())
    path.parent.mkdir(parents=True)
    path.write_text("left over")
    if is_archived_first:
        engine.sync()
    append(claude.root / "history.jsonl", typed(lost, "rename the cart"))
    assert engine.said(lost) == [[("prompt", "rename the cart")]]


def test_a_session_that_moved_into_an_excluded_folder_stays_out_after_the_purge(claude, engine):
    engine.exclude = ("/work/private",)
    engine.restart()
    (session := claude.session()).turn("go over there")
    session.cwd = "/work/private"
    session.turn("zzprivate")
    claude.session("/work/private").turn("zzprivate")
    append(claude.root / "history.jsonl", typed(session.id, "zzprivate"))
    engine.sync()
    session.path.unlink()
    for without_index in (False, True):
        assert engine.sessions() == [] and files_holding(engine.folder, "zzprivate") == set()
        engine.restart(without_index)
    assert engine.sessions() == [] and list(engine.archive.excluded) == [("claude", session.id)]
    engine.exclude = ()
    engine.restart()
    assert engine.said(session.id) == [[("prompt", "zzprivate")]]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_cursors_text_files_are_read(home, engine, newline):
    session = Cursor(home, home / "shop")
    path = session.path.parent.with_suffix(".txt")
    path.parent.mkdir(parents=True)
    first = (
        "user:\n<files>zsh</files>\n<user_query>\nWhat does\nassistant:\nmean?\n</user_query>\n\n"
    )
    second = """A:
[Thinking] Hm.
Looking.
[Tool call] Shell
  command: grep role
  description: Search

[Tool result] Shell

assistant:
A role.
"""
    for text in (first, first + second):
        path.write_text(text, newline=newline)
        engine.sync()
    assert engine.said(session.id) == [
        [
            ("prompt", "What does\nassistant:\nmean?"),
            ("thinking", "Hm."),
            ("reply", "Looking."),
            ("command", "grep role\n# Search"),
            ("reply", "A role."),
        ]
    ]
