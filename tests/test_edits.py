"""Text that the user edits out of a transcript leaves all but the archive."""

import pytest
from support.daemon import eventually
from support.damage import files_holding
from support.other_transcripts import Codex

RULE = "Always run the quokka migrations before the seed script."


def rewrite(session, change):
    session.path.write_bytes(change(session.path.read_bytes()))


def without(word):
    return lambda data: b"".join(line for line in data.splitlines(True) if word not in line)


def found(engine, *words):
    """Return the words that search finds, having checked that a rebuilt index agrees."""
    lived = engine.content()
    engine.restart(without_index=True)
    assert engine.content() == lived
    return [word for word in words if engine.turns(word)]


@pytest.mark.parametrize("word", ["alpha", "bravo", "charlie"])
@pytest.mark.parametrize("how", ["changed", "deleted", "saved with CRLF", "emptied first"])
def test_what_is_edited_out_leaves_search_and_stays_in_the_archive(claude, engine, word, how):
    session, words = claude.session(), ["alpha", "bravo", "charlie"]
    for each in words:
        session.turn(f"Tell me of {each}", f"{each} is a letter.")
    before = session.path.read_bytes()
    engine.sync()
    after = (
        before.replace(word.encode(), b"x") if how == "changed" else without(word.encode())(before)
    )
    if how == "emptied first":
        session.path.write_bytes(b"")
        assert all(map(engine.turns, words))
    session.path.write_bytes(after.replace(b"\n", b"\r\n") if "CRLF" in how else after)

    assert found(engine, *words) == [each for each in words if each != word]
    assert word not in str(engine.said(session.id)) + engine.sessions()[0].title
    assert engine.generations(session)[0] == before


def test_a_session_that_starts_again_keeps_its_past_and_can_still_be_edited(claude, engine):
    session = claude.session()
    session.turn("alpha")
    session.turn("bravo")
    first = session.path.read_bytes()
    engine.sync()
    session.path.unlink()
    session.turn("charlie")
    session.turn("delta")
    session.write(first.splitlines(True)[0])  # a compaction may write an old record again
    words = "alpha", "bravo", "charlie", "delta"
    assert found(engine, *words) == list(words)
    rewrite(session, without(b"delta"))
    assert found(engine, *words) == ["alpha", "bravo", "charlie"]


def test_a_format_whose_ids_come_from_the_text_is_judged_alike(home, engine):
    session = Codex(home, "/work/shop")
    session.turn("go on", "alpha")
    engine.sync()
    session.path.unlink()
    session.start()
    session.turn("go on", "bravo")
    assert found(engine, "alpha", "bravo") == ["alpha", "bravo"]

    other = Codex(home, "/work/shop")
    other.turn("the login is charlie")
    engine.sync()
    rewrite(other, lambda data: data.replace(b"charlie", b"delta"))
    assert found(engine, "charlie", "delta") == ["delta"]


def test_a_saved_output_can_be_edited_too(claude, engine):
    session = claude.session()
    session.user("look")
    output = session.side_file("tool-results/a.txt", b"okapi zebra")
    session.run("env", f"<persisted-output>\nFull output saved to: {output}\n</persisted-output>")
    assert engine.turns("okapi", fields=["result"])
    output.write_bytes(b"zebra")
    assert [len(engine.turns(word, fields=["result"])) for word in ("okapi", "zebra")] == [0, 1]


@pytest.mark.parametrize("is_running", [True, False])
def test_it_leaves_hooks_and_the_memory(claude, recall, is_running):
    session, shop = claude.session(), ("--project-dir", "/work/shop")
    session.turn(RULE)
    session.turn("Never log wombat card numbers anywhere.")
    session.turn("Always write commit messages in English.")
    session.note("custom-title", customTitle="The quokka rule")

    def hook(event, id="another", **fields):
        return recall.hook(event, session_id=id, cwd=session.cwd, **fields)

    def lessons():
        recall.run("memory", "distil", *shop)
        return {found["text"]: found for found in recall.json("memory", "list", *shop)["results"]}

    recall.run("status", "--wait")
    _, pinned, untouched = sorted(lessons().values(), key=lambda lesson: lesson["timestamp"])
    recall.run("memory", "pin", pinned["id"])
    recall.run("memory", "add", "--query", "quokka migrations", *shop)
    hook("PreCompact", session.id)
    recall.run("resume", "--handoff", *shop)
    assert "quokka" in hook("SessionStart", source="startup")
    assert {"state.db", f"{session.id}.md"} <= files_holding(recall.folder, "quokka")

    if not is_running:
        recall.run("stop")
    rewrite(session, lambda data: without(b"wombat")(without(b"quokka")(data)))
    eventually(lambda: recall.json("status", *["--wait"] * (not is_running))["idle"])
    shown = hook("SessionStart", "third", source="startup")
    shown += hook("SessionStart", session.id, source="compact")
    assert "English" in shown and "quokka" not in shown
    assert not {"state.db", f"{session.id}.md"} & files_holding(recall.folder, "quokka")
    left = lessons()
    assert left.keys() == {pinned["text"], untouched["text"]}
    assert [source["quote"] for source in left[pinned["text"]]["sources"]] == [""]
    assert left[untouched["text"]]["sources"] == untouched["sources"]

    hook("PreCompact", session.id)
    recall.run("resume", "--handoff", *shop)
    recall.run("reindex")
    assert (recall.folder / f"handoffs/{session.id}.md").exists()  # an edit is followed once


def test_a_transcript_that_was_set_aside_belongs_to_its_session(claude, engine):
    kept, private = claude.session(), claude.session("/work/a-b")
    engine.exclude = ("/work/a-b",)
    engine.restart()
    for session in (kept, private):
        session.turn("okapi")
        session.path.rename(f"{session.path}.superseded-1772442000000")
    assert [hit.session_id for hit in engine.search("okapi").results] == [kept.id]
    assert [key.session for key in engine.archive.sessions()] == [kept.id]
