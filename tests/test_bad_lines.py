"""Damage costs only the damaged bytes, and how a file was written makes no difference."""

import json
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.engine import Engine
from support.transcripts import Claude, encode

from recalld.index.passages import MAX_ENTRY_CHARS
from recalld.transcripts import jsonl

DAMAGE = {
    "garbage": (lambda line: b"not json\n" + line, 1),
    "torn record before": (lambda line: line[:90] + line, 1),
    "torn record after": (lambda line: line[:-1] + line[:90] + b"\n", 1),
    "NULs before": (lambda line: b"\0" * 2000 + line, 1),
    "two on a line": (lambda line: b'{"type":"mode","sessionId":"s"}' + line, 0),
    "not an object": (lambda line: b"[1]\n42\n" + line, 2),
    "wrong types": (lambda line: b'{"type":"user","uuid":7,"message":[]}\n' + line, 1),
    "unknown type": (lambda line: b'{"type":"hologram"}\n' + line, 1),
    "deep nesting": (lambda line: b'{"a":' * 5000 + b"\n" + line, 1),
    "lone surrogate": (lambda line: line.replace(b"middle", b"middle \\ud83d"), 0),
    "invalid UTF-8": (lambda line: line.replace(b"middle", b"middle \xff\xfe"), 0),
    "NaN": (lambda line: line.replace(b'"role"', b'"cost":NaN,"role"'), 0),
    "escaped NUL": (lambda line: line.replace(b"middle", b"\\u0000 middle"), 0),
    "bad timestamp": (lambda line: line.replace(b"2026-03-02T", b"yesterday "), 0),
}
SPELLINGS = {
    "CRLF": lambda data: data.replace(b"\n", b"\r\n"),
    "BOM": lambda data: b"\xef\xbb\xbf" + data,
    "blank lines": lambda data: b"\n" + data.replace(b"\n", b"\n \n\n"),
    "no last newline": lambda data: data[:-1],
    "spacing and key order": lambda data: b"".join(
        b" " + json.dumps(json.loads(line), sort_keys=True).encode() + b"\t\n"
        for line in data.splitlines()
    ),
}


def eventful(session):
    session.note("ai-title", aiTitle="Café work")
    session.user("fix the café's 連接 retryPolicy")
    session.think("where is it")
    first, second = session.call("Bash", command="make"), session.call("Read", file_path="/a.py")
    session.note("queue-operation", operation="enqueue", content="and keep the API")
    session.result(second, "1→x = 1\n2→y = 2")
    session.note("queue-operation", operation="remove")
    session.result(first, "Exit code 2\nerror: no rule", failed=True)
    session.edit("/work/shop/a.py", "x = 1", "x = 2")
    task = {"type": "user", "uuid": "nested", "message": {"content": "audit"}}
    session.add("progress", data={"type": "agent_progress", "agentId": "a1", "message": task})
    session.compact("So far, so good.")
    session.reply("A long reply. " * 150)
    session.note("pr-link", prUrl="https://example.com/shop/pull/1")
    session.turn("thanks")


@pytest.mark.parametrize("name", DAMAGE)
def test_the_records_in_and_around_damage_are_kept(claude, engine, name):
    damage, skipped = DAMAGE[name]
    session = claude.session()
    session.user("before")
    session.write(damage(session.line("middle")))
    session.user("after")
    assert [len(engine.turns(word)) for word in ("before", "middle", "after")] == [1, 1, 1]
    assert engine.counts().skipped == skipped


@pytest.mark.parametrize("name", SPELLINGS)
def test_another_spelling_gives_the_same_turns(home, claude, engine, name):
    session = claude.session()
    eventful(session)
    other = Claude(home / "other").session(id=session.id)
    other.write(SPELLINGS[name](session.path.read_bytes()))
    with Engine(home / "other-engine", home / "other") as respelt:
        assert respelt.show(session.id) == engine.show(session.id)
        assert respelt.content()["terms"] == engine.content()["terms"]
        assert respelt.counts().skipped == 0


def test_a_huge_line_is_indexed_up_to_the_cap_and_an_oversized_one_skipped(
    claude, engine, monkeypatch
):
    monkeypatch.setattr(jsonl, "MAX_LINE_BYTES", 6 << 20)
    session = claude.session()
    session.user("early " + "x " * MAX_ENTRY_CHARS + " late")
    session.user("oversized " + "y" * (7 << 20))
    session.user("after")
    found = {word: len(engine.turns(word)) for word in ("early", "late", "oversized", "after")}
    assert found == {"early": 1, "late": 0, "oversized": 0, "after": 1}
    assert engine.counts().skipped == 1


def test_a_half_written_line_waits_and_is_not_pending(claude, engine):
    session = claude.session()
    line = session.line("gradual " + "z " * (3 << 20))
    session.write(line[:-50])
    assert engine.turns("gradual") == []
    assert (engine.pipeline.pending, engine.counts().skipped) == (0, 0)
    session.write(line[-50:])
    assert len(engine.turns("gradual")) == 1


def test_an_object_inside_a_half_written_line_is_not_taken_for_a_record(claude, engine):
    session = claude.session()
    quoted = {"type": "user", "sessionId": "other", "message": {"content": "impostor"}}
    line = encode(session.record("user", toolUseResult=quoted, message={"content": "genuine"}))
    for cut in (line.index(b"}}") + 2, line.index(b"genuine"), len(line)):
        session.write(line[session.path.stat().st_size if session.path.exists() else 0 : cut])
        engine.sync()
    assert engine.said(session.id) == [[("prompt", "genuine")]]
    assert engine.counts().skipped == 0


def test_a_second_record_on_a_line_is_kept_though_it_names_no_session(claude, engine):
    session = claude.session()
    session.write(session.line("hello")[:-1] + b'{"type":"ai-title","aiTitle":"Greeting"}\n')
    assert [listed.title for listed in engine.sessions()] == ["Greeting"]


@given(st.data())
def test_any_appends_and_restarts_give_the_index_of_one_whole_read(data):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        whole = Claude(folder / "whole").session(id="s")
        eventful(whole)
        lines = whole.path.read_bytes().splitlines(keepends=True)
        places = st.integers(0, len(lines) - 1)
        for place, name in data.draw(
            st.dictionaries(places, st.sampled_from(list(DAMAGE)), max_size=3)
        ).items():
            lines[place] = DAMAGE[name][0](lines[place])
        content = b"".join(lines)
        if data.draw(st.booleans()):
            content = SPELLINGS["CRLF"](SPELLINGS["BOM"](content))
        whole.path.write_bytes(content)

        after_braces = [at + 1 for at, byte in enumerate(content) if byte in b"}\r\n"]
        cuts = data.draw(
            st.sets(st.integers(0, len(content)) | st.sampled_from(after_braces), max_size=12)
        )
        tailed = Claude(folder / "tailed").session(id="s")
        with (
            Engine(folder / "a", folder / "whole") as at_once,
            Engine(folder / "b", folder / "tailed") as by_pieces,
        ):
            written = 0
            for cut in [*sorted(cuts), len(content)]:
                tailed.write(content[written:cut])
                written = cut
                by_pieces.sync()
                if data.draw(st.booleans()):
                    by_pieces.restart()
            assert by_pieces.content() == at_once.content()
