"""The other agents: first what holds for all of them, then each format's own ways."""

import hashlib
import json
import os
import shutil
import tempfile
from datetime import UTC, datetime
from pathlib import Path

import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st
from support.daemon import eventually
from support.engine import Engine
from support.other_transcripts import (
    WRITERS,
    Antigravity,
    Codex,
    Copilot,
    Cursor,
    Gemini,
    LegacyGemini,
    OpenCode,
    undated,
)
from support.transcripts import SHARED

from recalld.errors import BadRequest
from recalld.history.scope import Filters, resolve_scope
from recalld.search.fixes import find_fix

SAMPLES = SHARED / "samples/other-agents"
ERROR = "ModuleNotFoundError: No module named 'quokka'"

each_format = pytest.mark.parametrize("writer", WRITERS)
each_agent = pytest.mark.parametrize("writer", [*WRITERS, OpenCode])


@pytest.fixture
def shop(home):
    (home / "my-shop.v2/.git").mkdir(parents=True)
    return home / "my-shop.v2"


def work(session):
    session.prompt("Why do the tests fail? ✓")
    session.think("Perhaps a wombat.")
    session.run("pytest", ERROR, code=1)
    session.edit(f"{session.project}/cart.py", "import quokka", "import numbat")
    session.run("pytest", "3 passed")
    session.reply("The import was wrong.")
    session.turn("yes", "Once.")
    session.turn("yes", "Twice.")
    return session


def prompts(engine):
    engine.sync()
    sql = "SELECT text FROM passages WHERE id >> 4 & 15 = 0 ORDER BY id"
    return [text for (text,) in engine.index.writer.execute(sql)]


def test_a_misspelt_agent_is_an_error(engine):
    with pytest.raises(BadRequest, match="no agent 'cursr'; use claude, codex, gemini, cursor"):
        engine.search("anything", agent="cursr")


@each_agent
def test_each_format_gives_the_same_turns(home, shop, engine, writer):
    session = work(writer(home, shop))
    turns = engine.said(session.id)
    assert [[said for said in turn if said[0] != "result"] for turn in turns] == [
        [
            ("prompt", "Why do the tests fail? ✓"),
            ("thinking", "Perhaps a wombat."),
            ("command", "pytest"),
            ("edit", "import numbat"),
            ("command", "pytest"),
            ("reply", "The import was wrong."),
        ],
        [("prompt", "yes"), ("reply", "Once.")],
        [("prompt", "yes"), ("reply", "Twice.")],
    ]
    assert (("result", "3 passed") in turns[0]) == writer.has_results
    [hit] = engine.search("import wrong", agent=writer.agent).results
    assert (hit.project_path, hit.timestamp[:15]) == (str(shop), "2026-03-02T09:0")
    assert engine.turns("import wrong", agent="claude") == engine.turns("zsh") == []
    [last] = engine.search("twice").results
    assert engine.said(last.recall_id) == [turns[2]]


@pytest.mark.parametrize("writer", [w for w in [*WRITERS, OpenCode] if w.has_subagents])
def test_a_subagent_is_a_turn_of_its_parent_session(home, shop, engine, writer):
    session = writer(home, shop)
    session.prompt("review")
    session.subagent().turn("audit the cart", "It leaks.")
    assert [found.session_id for found in engine.sessions()] == [session.id]
    assert [("task", "audit the cart"), ("reply", "It leaks.")] in engine.said(session.id)


@pytest.mark.parametrize("writer", [Codex, Gemini, LegacyGemini, Copilot, OpenCode])
def test_a_summary_stands_beside_the_turn_that_it_interrupts(home, shop, engine, writer):
    session = writer(home, shop)
    session.prompt("go")
    session.compact("So far, a bandicoot.")
    session.reply("Gone.")
    assert engine.said(session.id) == [
        [("prompt", "go"), ("reply", "Gone.")],
        [("summary", "So far, a bandicoot.")],
    ]
    assert len(engine.content()["compactions"]) == 1


@pytest.mark.parametrize("writer", [Codex, Gemini, LegacyGemini, Copilot, OpenCode, Antigravity])
def test_an_error_leads_to_its_fix(home, shop, engine, writer):
    session = writer(home, shop)
    session.prompt("test it")
    session.run("pytest", ERROR, code=1)
    session.prompt("mend it")
    session.edit("cart.py", "import quokka", "import numbat")
    session.run("pytest", "3 passed")
    session.reply("The import was wrong.")
    with engine.history() as history:
        fix = find_fix(history, ERROR, resolve_scope(history.db, Filters()))
    assert "The import was wrong." in str(fix)


@each_agent
def test_what_recall_answered_is_not_indexed(home, shop, engine, writer):
    session = writer(home, shop)
    session.prompt("look it up")
    session.ask_recall("echidna", "An echidna.")
    session.run("recallctl query echidna", "An echidna.")
    session.run("grep platypus")
    assert engine.turns("echidna", fields=["text", "tool", "result"]) == []
    assert len(engine.turns("platypus")) == 1


@each_format
def test_the_commands_work_on_a_root_that_appears_later(home, shop, recall, writer):
    assert recall.json("status", "--wait")["sessions"] == 0
    session = work(writer(home, shop))
    secrets = ["auth.json", "oauth_creds.json", "tmp/x/logs.json", "projects/x/mcp-auth.json"]
    for name in [*secrets, "sessions/auth.json"]:
        (session.root / name).parent.mkdir(parents=True, exist_ok=True)
        (session.root / name).write_text('{"sessionId": "x", "token": "t"}\n')

    def ask(*arguments):
        return recall.json(*arguments, cwd=shop)

    eventually(lambda: ask("query", "twice", "--agent", writer.agent)["count"] == 1)
    session.turn("and a dingo", "Howl.")
    assert ask("query", "dingo")["results"][0]["sessionId"] == session.id
    assert str(session.root) in ask("status")["roots"]
    assert ask("why", "cart.py")["results"][0]["sessionId"] == session.id
    for command in (["query", "dingo"], ["sessions"], ["why", "cart.py"]):
        assert f"[{writer.agent}]" in recall.run(*command, cwd=shop).stdout
    resume = "--conversation" if writer is Antigravity else "resume"
    assert f"{resume} {session.id}" in recall.run("resume", cwd=shop).stdout
    assert "cart.py" in json.dumps(ask("digest", "--since", "2026-03-01"))

    original = session.path.read_bytes()
    shutil.rmtree(session.path.parent)
    recall.json("status", "--wait")
    assert ask("query", "dingo")["results"][0]["purged"]
    assert [file["path"] for file in ask("restore", "--all")["files"]] == [str(session.path)]
    assert undated(session.path.read_bytes()) == undated(original)
    assert ask("check", "--deep")["ok"]

    ask("forget", session.id, "--yes")
    session.turn("another dingo")
    assert ask("query", "dingo")["count"] == 0
    assert list(recall.folder.rglob("*.zst")) == []


@each_agent
@pytest.mark.parametrize("how", ["exclude", "capture off"])
def test_a_project_that_is_not_captured_leaves_nothing(home, shop, engine, writer, how):
    if how == "exclude":
        engine.exclude = (str(shop),)
        engine.restart()
    else:
        engine.capture(False, str(shop))
    private = writer(home, shop)
    private.now = datetime.now(UTC)  # a row of a database has no other time
    engine.sync()
    private.turn("private")
    (home / "other/.git").mkdir(parents=True)
    (public := writer(home, home / "other")).turn("public")
    assert prompts(engine) == ["public"]
    assert [key.session for key in engine.archive.sessions()] == [public.id]


@each_agent
@pytest.mark.parametrize("lost", ["index", "manifest"])
def test_the_archive_alone_gives_the_same_turns(home, shop, engine, writer, lost):
    session = writer(home, shop)
    session.turn("first")
    engine.sync()
    before = engine.show(work(session).id).turns
    if lost == "manifest":
        engine.stored(session).manifest_path.unlink()
    else:
        shutil.rmtree(session.root)
    engine.restart(without_index=True)
    assert engine.show(session.id).turns == before
    assert [found.project_path for found in engine.sessions()] == [str(shop)]


@each_format
@settings(max_examples=12)
@given(steps=st.dictionaries(st.integers(0, 9999), st.booleans(), max_size=6))
def test_any_appends_and_restarts_give_the_index_of_one_whole_read(writer, steps):
    """A cut is a share of the file, because its length differs from one example to the next."""
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        (home / "shop").mkdir()
        session = work(writer(home, home / "shop"))
        whole = session.path.read_bytes()
        session.path.write_bytes(b"")
        with Engine(home / "tailed", home / "claude") as tailed:
            for share, restarts in [*sorted(steps.items()), (10_000, False)]:
                with open(session.path, "ab") as file:
                    file.write(whole[file.tell() : len(whole) * share // 10_000])
                tailed.sync()
                if restarts:
                    tailed.restart()
            with Engine(home / "whole", home / "claude") as at_once:
                assert tailed.content() == at_once.content()
                assert tailed.generations(session) == [whole]


@each_format
def test_a_field_of_any_other_type_loses_no_other_record(home, shop, engine, writer):
    session = work(writer(home, shop))
    is_object = writer is LegacyGemini
    lines = session.path.read_text().splitlines()
    records = session.messages if is_object else list(map(json.loads, lines))

    def spoilt(value):
        yield from (None, 7, "x", [], [[]], {"a": {}})
        if isinstance(value, dict):
            yield from ({**value, k: other} for k, item in value.items() for other in spoilt(item))
        elif isinstance(value, list):
            yield from ([other] for item in value for other in spoilt(item))

    for odd in [odd for record in records for odd in spoilt(record)]:
        session.messages.append(odd) if is_object else session.append(odd)
    session.turn("a kookaburra")
    assert prompts(engine)[-1] == "a kookaburra"
    assert engine.pipeline.problems == {}


def test_a_rollout_that_is_compressed_and_archived_is_kept_once(home, shop, engine):
    session = work(Codex(home, shop))
    plain, before = session.path.read_bytes(), prompts(engine)
    packed = session.path.with_name(f"{session.path.name}.zst")
    packed.write_bytes(zstandard.compress(plain))
    engine.sync()
    session.path.unlink()
    engine.sync()
    (session.root / "archived_sessions").mkdir()
    packed = packed.rename(session.root / "archived_sessions" / packed.name)
    assert (prompts(engine), engine.generations(session)) == (before, [plain])
    assert not engine.sessions()[0].purged

    packed.write_bytes(packed.read_bytes()[:-9])
    assert engine.generations(session) == [plain]
    assert "cut short" in str(engine.pipeline.problems)


def test_forget_names_a_compressed_rollout_as_what_stays(home, shop, recall):
    session = work(Codex(home, shop))
    packed = Path(f"{session.path}.zst")
    packed.write_bytes(zstandard.compress(session.path.read_bytes()))
    session.path.unlink()
    recall.json("status", "--wait")
    assert recall.json("forget", session.id, "--yes")["sources"] == [str(packed)]


def test_a_rollout_that_is_first_seen_compressed_is_read_and_mended(home, shop, engine):
    session = work(Codex(home, shop))
    plain = session.path.read_bytes()
    Path(f"{session.path}.zst").write_bytes(
        zstandard.compress(plain[:99]) + zstandard.compress(plain[99:])
    )
    session.path.unlink()
    assert len(prompts(engine)) == 3
    next(engine.stored(session).folder.rglob("*.zst")).unlink()
    assert engine.check() == [("000000000000.zst", True)]
    assert engine.generations(session) == [plain]


@pytest.mark.parametrize("has_turn_ids", [True, False])
def test_what_a_codex_fork_or_subagent_inherits_is_indexed_once(home, shop, engine, has_turn_ids):
    session = Codex(home, shop)
    session.turn("yes")
    if not has_turn_ids:
        session.path.write_text(session.path.read_text().replace("turn_id", "x"))
    (fork := session.fork()).turn("yes", "In the fork.")
    fork.fork().turn("deeper")
    session.fork(is_subagent=True).turn("a task")
    assert sorted(prompts(engine)) == ["deeper", "yes", "yes"]
    assert [turn[0] for turn in engine.said(session.id)] == [("prompt", "yes"), ("task", "a task")]


def test_a_rollout_that_carries_on_from_another_counts_its_own_prompts(home, shop, engine):
    session = Codex(home, shop)
    session.turn("yes", "Once.")
    earlier = session.path.rename(session.path.with_name(f"earlier-{session.path.name}"))
    session.start(history_base={"thread_id": session.id, "end_byte_offset": earlier.stat().st_size})
    session.turn("yes", "Twice.")
    assert [turn[1:] for turn in engine.said(session.id)] == [
        [("reply", "Once.")],
        [("reply", "Twice.")],
    ]


def test_a_codex_command_that_ends_later_fails_once_and_never_passes(home, shop, engine):
    session = Codex(home, shop)
    session.prompt("test")
    waiting = "Chunk ID: 1\nProcess running with session ID 42\nOutput:\n"
    session.call("exec_command", {"cmd": "make test"}, waiting + "building")
    session.call("write_stdin", {"session_id": 42, "chars": ""}, waiting)
    ended = "Chunk ID: 2\nProcess exited with code 2\nOutput:\nboom"
    session.call("write_stdin", {"session_id": 42, "chars": ""}, ended)
    assert [row[-3:-1] for row in engine.content()["commands"]] == [(1, "make test")]
    assert engine.said(session.id)[0][-1] == ("result", "boom")


def test_a_codex_patch_or_script_names_each_file(home, shop, engine):
    session = Codex(home, shop)
    session.prompt("## Open tabs:\n- a.py\n## My request for Codex:\nsplit it")
    patch = (
        "*** Begin Patch\n*** Add File: a\n+x\n*** Update File: b\n*** Move to: c\n*** End Patch"
    )
    session.call("apply_patch", patch, "Exit code: 0\nOutput:\nSuccess.")
    session.call("apply_patch", patch.replace(": a", ": z"), "apply_patch verification failed: no")
    added = json.dumps("*** Begin Patch\n*** Add File: d\n+x\n*** End Patch")
    script = f'await tools.exec_command({{cmd: "ls"}}); await tools.apply_patch({added})'
    session.call("exec", script, [{"text": "Script completed\nWall time 1 seconds\nOutput:\n"}])
    session.record("event_msg", type="thread_name_updated", thread_name="The split")
    assert sorted(row[-1] for row in engine.content()["edits"]) == ["a", "b", "c", "d"]
    assert ("command", "ls") in engine.said(session.id)[0]
    assert (prompts(engine), engine.sessions()[0].title) == (["split it"], "The split")


def test_a_gemini_history_that_is_set_or_rewound_is_indexed_once(home, shop, engine):
    session = work(Gemini(home, shop))
    before = engine.said(session.id)
    session.append({"$set": {"messages": session.messages, "summary": "Mend the import"}})
    renamed = [message | {"id": session.new_id()} for message in session.messages[-4:]]
    session.append({"$set": {"messages": renamed}})
    assert engine.said(session.id) == before
    assert engine.sessions()[0].title == "Mend the import"

    session.append({"$rewindTo": renamed[2]["id"]})
    session.turn("no", "Undone.")
    assert engine.said(session.id)[2:] == [
        [*before[2], ("interrupt", "")],
        [("prompt", "no"), ("reply", "Undone.")],
    ]


def test_what_gemini_loads_for_a_subagent_is_no_part_of_its_task(home, shop, engine):
    session = Gemini(home, shop)
    session.prompt("review")
    session.subagent().prompt("<loaded_context>\nFrom GEMINI.md\n</loaded_context>\naudit it")
    assert engine.said(session.id) == [[("prompt", "review")], [("task", "audit it")]]


def test_a_legacy_gemini_chat_that_is_resumed_as_a_log_is_indexed_once(home, shop, engine):
    session = work(LegacyGemini(home, shop))
    before = engine.said(session.id)
    session.path = session.path.with_suffix(".jsonl")
    for record in [session.header, *session.messages]:
        session.append(record)
    assert engine.said(session.id) == before


@pytest.mark.parametrize("clue", ["projects.json", "a path", "none"])
def test_a_gemini_project_is_found_from_its_hash(home, shop, engine, clue):
    session = LegacyGemini(home, shop)
    session.prompt("go")
    session.edit(f"{shop}/src/cart.py" if clue == "a path" else "/elsewhere/cart.py", "a", "b")
    folder = session.path.parents[1]
    (folder / ".project_root").unlink()
    folder.rename(folder.with_name(hashlib.sha256(bytes(shop)).hexdigest()))
    if clue == "projects.json":
        (session.root / clue).write_text(json.dumps({"projects": {str(shop): "shop"}}))
    assert engine.sessions()[0].project_path == ("" if clue == "none" else str(shop))


def test_a_cursor_turn_without_a_time_gets_that_of_its_writing(home, shop, engine):
    session = Cursor(home, shop)
    for prompt, seconds in [("early", 1_772_000_000), ("late", 1_772_003_600)]:
        session.prompt(prompt, is_timed=False)
        os.utime(session.path, (seconds, seconds))
        engine.sync()
    shutil.rmtree(session.root)
    engine.restart(without_index=True)
    turns = engine.show(session.id).turns
    times = ["2026-02-25T06:13:20.000Z", "2026-02-25T07:13:20.000Z"]
    assert [turn.timestamp for turn in turns] == times
    assert [turn.messages[0].timestamp for turn in turns] == times


def test_a_cursor_project_that_is_gone_is_found_from_the_paths_in_it(home, engine):
    work(Cursor(home, Path("/gone/my-shop")))
    assert engine.sessions()[0].project_path == "/gone/my-shop"


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="needs the samples of other agents")
def test_every_sample_is_searchable_with_each_prompt_once(home, engine):
    expected = []
    for path in sorted(SAMPLES.glob("*/*.json*")):
        text = path.read_text("utf-8")
        if path.parent.name == "codex":
            folder = home / ".codex/sessions/2026/01/01"
            payloads = [json.loads(line)["payload"] for line in text.splitlines()]
            said = [p["message"] for p in payloads if p.get("type") == "user_message"]
        elif path.parent.name == "cursor":
            folder = home / ".cursor/projects/p/agent-transcripts"
            said = [part.split("\\n")[1] for part in text.split("<user_query>")[1:]]
        else:
            folder = home / ".gemini/tmp/p/chats"
            is_log = path.suffix == ".jsonl"
            messages = (
                map(json.loads, text.splitlines()) if is_log else json.loads(text)["messages"]
            )
            said = [m["content"] for m in messages if m.get("type") == "user"]
            said = [content[0]["text"] if is_log else content for content in said]
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, folder)
        expected += [text.strip()[:40] for text in said if not text.startswith("System: ")]

    shown = [turn for found in engine.sessions() for turn in engine.show(found.session_id).turns]
    assert sorted(turn.messages[0].text[:40] for turn in shown) == sorted(expected)
    for start in set(expected):
        assert engine.search(start, exact=True, limit=50).results
    assert {row[-2:] for row in engine.content()["files"]} == {(0, 0)}  # damaged, unknown
