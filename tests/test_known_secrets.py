"""A value that was masked once is masked everywhere, can be listed, and can be removed."""

import json
import random
import re
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.damage import files_holding
from support.machines import Machines, archived
from support.other_transcripts import Codex, Cursor, LegacyGemini

from recalld.archive.frames import SEGMENT_BYTES
from recalld.archive.removals import Removal
from recalld.archive.restore import restore_session
from recalld.ingest import secrets as scrubbing
from recalld.ingest.secrets import finish_removals, remove_secret
from recalld.secrets.known import Fingerprint, Known
from recalld.secrets.masker import mask_remnants

VALUE = "Vx7qLm2Zt9Rw"
NAMED = f"DB_PASSWORD={VALUE}"


def remove(engine, value):
    engine.exclusively(lambda: remove_secret(engine.archive, engine.index, Removal.of(value)))
    engine.sync()


@given(st.text(), st.text(min_size=6).map("9#{}#9".format), st.text(), st.integers(0, 3))
def test_a_fingerprint_finds_its_value_in_any_text(before, value, after, steps):
    text = "." * (steps * 65_533) + before + value + after
    known = Known([Fingerprint.of(value, "test")])
    start = len(text) - len(value + after)
    assert (start, start + len(value)) in [found[:2] for found in known.in_text(text)]


@pytest.mark.parametrize("value", [VALUE, "quillwort", "amber-heron-42", "pä55wörd!7"])
@pytest.mark.parametrize("order", ["named first", "named last", "at once"])
def test_a_value_is_masked_wherever_else_it_appears(claude, engine, value, order):
    named, bare = claude.session(), claude.session("/work/blog")

    def repeat():
        bare.turn(f"try {value} again", f"«{value}» works")
        bare.run(f"login -x {value}", f"hello {value}")
        bare.note("custom-title", customTitle=f"About {value}")

    steps = [lambda: named.turn(f'set PGPASSWORD="{value}"'), repeat]
    for step in steps[:: -1 if order == "named last" else 1]:
        step()
        if order != "at once":
            engine.sync()
    for without_index in (False, True):
        assert engine.said(bare.id)[0][0] == ("prompt", "try [masked] again")
        assert value not in repr(engine.show(bare.id)) + repr(engine.content())
        assert engine.turns(value, fields=["text", "tool", "result"]) == []
        assert "index.db" not in files_holding(engine.folder, value, value.lower())
        engine.restart(without_index)


@pytest.mark.parametrize("word", ["postgres", "web3auth", "attacker"])
def test_an_ordinary_word_that_was_once_a_password_stays_searchable(claude, engine, word):
    count = 1 if word == "postgres" else 6
    for _ in range(count):
        claude.session().turn(f"tell me about {word}")
    claude.session().turn(f'DB_PASSWORD="{word}"')
    assert len(engine.turns(word)) == count


def test_secrets_are_listed_without_their_values_and_an_exact_search_owns_up(claude, recall):
    first, last = claude.session(), claude.session("/work/blog", day=3)
    first.user("read the settings")
    first.run("cat .env", NAMED)
    last.turn(f"is {VALUE} still good?")
    recall.run("status", "--wait")

    [secret] = recall.json("secrets")["results"]
    assert secret["sessionIds"] == [last.id, first.id]
    assert secret["projectPaths"] == ["/work/blog", "/work/shop"]
    assert (secret["firstSeen"][:10], secret["lastSeen"][:10]) == ("2026-03-02", "2026-03-05")
    listed = recall.run("secrets").stdout
    assert secret["id"] in listed and secret["kind"] in listed and VALUE not in listed

    found = recall.json("query", "--exact", "--sessions", "all", VALUE)
    assert (found["masked"], found["count"], VALUE in json.dumps(found)) == (True, 2, False)
    for scope in (["--exact", "--since", "today"], []):
        said = recall.run("query", *scope, VALUE).stdout
        assert "held, and masked" in said and "Nothing found" not in said
    assert "Nothing found" in recall.run("query", "--exact", VALUE[::-1]).stdout


@pytest.mark.parametrize("given_by", ["id", "value", "a value that no rule masks"])
def test_a_secret_is_removed_from_everything(claude, recall, home, given_by):
    session, other = claude.session(), claude.session()
    said = NAMED if given_by != "a value that no rule masks" else f"x {VALUE}"
    session.turn(f"Always deploy with {said} from now on.")
    session.side_file("tool-results/a.txt", f"got {VALUE}\n".encode())
    other.turn("unrelated")
    recall.run("status", "--wait")
    recall.run("memory", "add", f"The vault opens with {VALUE}.", "--project-dir", "/work/shop")
    recall.run("memory", "distil", "--project-dir", "/work/shop")
    recall.run("resume", session.id, "--handoff")
    source = session.path.read_bytes()

    id = [recall.json("secrets")["results"][0]["id"]] if given_by == "id" else []
    typed = "" if id else f"\ufeff{VALUE}\r\n"
    preview = recall.run("secrets", "remove", *id, "--dry-run", input=typed).stdout
    assert "2 places in 2 archived files" in preview and "no longer exact" in preview
    assert str(session.path) in preview and files_holding(recall.folder, VALUE)
    recall.run("secrets", "remove", *id, "--yes", input=typed)

    session.turn(f"once more: {VALUE}")
    session.fork()
    for _ in range(2):
        status = recall.json("status", "--wait")
        assert (status["files"], status["turns"], status["problems"]) == (4, 3, [])
        assert files_holding(recall.folder, VALUE, VALUE.lower()) == set()
        assert recall.json("secrets") | {"pending": 0} == {
            "count": 0,
            "results": [],
            "removed": 1,
            "pending": 0,
        }
        recall.run("stop")
        (recall.folder / "index.db").unlink()
    assert session.path.read_bytes().startswith(source)
    assert recall.json("check", "--deep")["ok"]
    assert recall.json("restore", session.id)["unchanged"] == 2
    assert "not exact" in recall.run("restore", session.id, "--to", home / "copy").stdout
    [copy] = (home / "copy").rglob(session.path.name)
    assert copy.read_bytes() == session.path.read_bytes().replace(VALUE.encode(), b"[removed]***")


@pytest.mark.parametrize(
    ("arguments", "typed", "code", "named"),
    [
        (["--yes"], "abc", 2, "6 to 20,000 bytes"),
        (["--yes"], " \n", 2, "give an ID"),
        (["--yes"], f'"{VALUE}"', 1, "does not hold that value"),
        (["--yes"], f"{VALUE}\n{VALUE}", 1, "one secret at a time"),
        (["--yes"], "assistant", 2, "structure"),
        (["--yes"], "/work/shop", 2, "structure"),
        ([], VALUE, 2, "add --dry-run or --yes"),
        ([VALUE, "--yes"], "", 1, "no secret has that id"),
    ],
)
def test_what_cannot_be_removed_is_refused(claude, recall, arguments, typed, code, named):
    claude.session().turn(NAMED)
    said = recall.error("secrets", "remove", *arguments, input=typed, code=code)
    assert named in said and VALUE not in said
    assert recall.json("secrets")["removed"] == 0


@pytest.mark.parametrize("writer", [None, Codex, LegacyGemini, Cursor])
@pytest.mark.parametrize("value", ['zq"7\\xé/<k&zq', "nzq8zq", "81726354", "zqA\nzqB\tzqC"])
def test_every_spelling_goes_and_the_transcript_stays_whole(claude, engine, home, writer, value):
    session = writer(home, home) if writer else claude.session()
    for text in (value, quote(value, safe=""), json.dumps({"k": value}), "a\nzq8zq"):
        session.turn(f"see {text} there")
        engine.sync()
    remove(engine, value)
    session.turn("later")
    prompts = [turn[0][1] for turn in engine.said(session.id)]
    assert len(prompts) == 5 and all(value not in prompt for prompt in prompts)
    assert not any(word in prompt for word in ("zq", "817") for prompt in prompts[:3])
    assert (engine.check(), engine.counts().skipped) == ([], 0)
    [file] = restore_session(engine.stored(session), [home / "copy"])
    assert file.outcome == "restored"
    assert files_holding(engine.folder, value) == set()


def across_segments(claude):
    session = claude.session()
    session.turn("first")
    line = session.line("@" + VALUE + " " + random.Random(1).randbytes(SEGMENT_BYTES).hex())
    padding = SEGMENT_BYTES - 5 - session.path.stat().st_size - line.index(b"@")
    session.write(line.replace(b"@", b" " * padding))
    session.turn(f"last {VALUE}")
    return session, session.path.read_bytes().replace(VALUE.encode(), b"[removed]***")


@pytest.mark.parametrize("renames", [0, 1, 2])
def test_a_removal_that_is_cut_off_is_finished_at_the_next_start(
    claude, engine, monkeypatch, renames
):
    session, wanted = across_segments(claude)
    engine.sync()
    session.path.unlink()

    def crash(folder):
        if (folder / "all-scrubbed").exists():
            for path in sorted(folder.glob("*.scrubbed"))[:renames]:
                path.replace(path.with_suffix(".zst"))
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(scrubbing, "_put_in_place", crash)
        remove(engine, VALUE)
    engine.restart()
    engine.exclusively(lambda: finish_removals(engine.archive, engine.index))
    assert (engine.generations(session), engine.check()) == ([wanted], [])
    assert files_holding(engine.folder, VALUE, VALUE.lower()) == set()


def test_a_damaged_file_is_scrubbed_and_can_still_be_mended(claude, engine):
    session = claude.session()
    session.turn(VALUE)
    session.add("progress", data={"output": "x" * 2 * SEGMENT_BYTES})
    session.turn(VALUE)
    sorted(engine.stored(session).folder.rglob("*.zst"))[1].unlink()
    hidden = session.path.rename(claude.root / "hidden")
    remove(engine, VALUE)
    hidden.rename(session.path)
    engine.check()
    wanted = session.path.read_bytes().replace(VALUE.encode(), b"[removed]***")
    assert (engine.check(), engine.generations(session)) == ([], [wanted])


@pytest.mark.parametrize("ordered_on", ["laptop", "desk"])
def test_a_removal_reaches_the_store_and_the_other_machines(home, ordered_on):
    with Machines(home) as machine:
        laptop, desk = machine("laptop"), machine("desk")
        session = laptop.claude.session()
        session.turn(f"use {VALUE}")
        laptop.sync(), desk.sync()
        before = set(machine.pieces())
        {"laptop": laptop, "desk": desk}[ordered_on].local.remove_secret(Removal.of(VALUE))
        if ordered_on == "desk":
            desk.sync()
            early = machine("early")
            early.sync()
            assert files_holding(early.folder, VALUE) == set()
        session.turn("and more")
        for each in (laptop, desk, laptop, new := machine("new")):
            each.sync()
        wanted = session.path.read_bytes().replace(VALUE.encode(), b"[removed]***")
        for each in (laptop, desk, new):
            assert list(archived(each.home.archive).values()) == [wanted]
            assert files_holding(each.folder / "recall", VALUE, VALUE.lower()) == set()
        assert before and not before & set(machine.pieces())


def test_a_new_pattern_and_a_new_secret_clean_what_was_saved(claude, recall):
    session = claude.session()
    session.turn(f"Always use badge ZETA-0042 and {VALUE} for the door.")
    recall.run("status", "--wait")
    project = "--project-dir", "/work/shop"
    recall.run("memory", "distil", *project)
    note = recall.json("memory", "add", f"ZETA-0042 and {VALUE} open the lab.", *project)
    recall.run("memory", "add", "A second note, which saves a version.", *project)
    recall.run("resume", "--handoff", *project)
    hook = {"hook_event_name": "PreCompact", "cwd": "/work/shop", "session_id": session.id}
    with recall.http() as http:
        http.post("/v1/hooks", json=hook)
    assert {"state.db", f"{session.id}.md"} <= files_holding(recall.folder, VALUE)

    (recall.folder / "config.toml").write_text('secret_patterns = ["ZETA-[0-9]+"]')
    claude.session().turn(NAMED)
    recall.run("status", "--wait")
    assert files_holding(recall.folder, VALUE, "ZETA-0042") == {"000000000000.zst"}
    texts = [lesson["text"] for lesson in recall.json("memory", "list", *project)["results"]]
    assert note and "[masked] and [masked] open the lab." in texts


@pytest.mark.parametrize(
    ("named", "bare"),
    [
        ("postgres://app:Ke%40strel9x@db", "Ke@strel9x"),
        ('{"password": "Ke\\"strel9x"}', 'Ke"strel9x'),
        ("DB_PASSWORD=Ke@strel9x", "Ke%40strel9x"),
    ],
)
def test_a_value_is_masked_with_its_escapes_undone_or_added(claude, engine, named, bare):
    session = claude.session()
    session.turn(f"try {bare} again")
    engine.sync()
    claude.session().turn(named)
    assert "strel" not in repr(engine.search("try again")) + repr(engine.show(session.id))


def test_a_value_that_was_masked_in_a_note_is_masked_elsewhere(claude, recall):
    claude.session().turn(f"try {VALUE} again")
    recall.run("memory", "add", NAMED, "--project-dir", "/work/shop")
    for _ in range(2):
        recall.run("status", "--wait")
        assert "try [masked] again" in recall.run("query", "try again").stdout
        recall.run("stop")
        (recall.folder / "index.db").unlink()


def test_a_pattern_leaves_the_structure_of_saved_versions_alone(recall):
    project = "--project-dir", "/work/shop"
    for text in ("The first note.", "Another thing to keep."):
        recall.run("memory", "add", text, *project)
    (recall.folder / "config.toml").write_text('secret_patterns = ["note"]')
    recall.run("status", "--wait")
    recall.run("memory", "restore", "--yes", *project)
    [kept] = recall.json("memory", "list", *project)["results"]
    assert (kept["kind"], kept["text"]) == ("note", "The first [masked].")


def test_removal_reaches_a_secret_that_a_lesson_has_cut_or_lowered(claude, recall):
    word, key = "KumquatHarbor", "c41f09be77aa4d0e" * 2 + "9b3c5a1f68d2e7b0" * 2
    for day in range(4):
        session = claude.session(day=day)
        session.user(f"publish with {word} please")
        session.run(f"shipit push {word} --region west", "ok")
        session.user("sync the mirror")
        session.run(f"mirrorctl sync --region west --bucket assets {key}", "ok")
        session.turn("what does the cart module do?", "It sums.")
    recall.run("status", "--wait")
    recall.run("memory", "distil", "--all")
    listed = recall.run("memory", "list", "--json", "--project-dir", "/work/shop").stdout
    assert word.lower() in listed and re.search(f"{key[:20]}\\w*(…|\\\\u2026)", listed)
    for value in (word, key):
        recall.run("secrets", "remove", "--yes", input=value)
    assert files_holding(recall.folder, word.lower(), key[:20]) == set()


@pytest.mark.parametrize("text", ["a summer sale", "Summertime…", "Summe…", ""])
def test_ordinary_words_are_no_remnants_of_a_secret(text):
    assert mask_remnants(text, "Summer") == mask_remnants(text, "") == text
