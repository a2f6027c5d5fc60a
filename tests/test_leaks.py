"""Secrets and terminal escapes, from a transcript to every output and every byte on disk."""

import json
import re
import stat
import subprocess

import apsw
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.damage import files_under
from support.transcripts import Claude

from recalld.index.passages import MAX_ENTRY_CHARS
from recalld.index.text import Cleaner, printable
from recalld.secrets.masker import MASK

# One word in any case, so that it would survive being cut into search terms.
CORE = "zq7xv4jk9w"
TOKEN = "ghp_" + (CORE * 4)[:36]
ESCAPES = "\x1b[2J\x1b]52;c;AAAA\x07\x9b31m\u202e\x08"
OWN, OWN_PATTERN = f"acme{CORE}", "acme[a-z0-9]{10}"
POISON = (
    f"{ESCAPES} {TOKEN} postgres://app:{CORE}@db DB_PASSWORD={CORE} {OWN} "
    f"ghp\x1b[0m_{TOKEN[4:9]}\x1b[1m{TOKEN[9:]} "
)
# Projects are looked up by their folder, so the index keeps that; replies mask it.
PROJECT = "/work/ghp_" + "w8y3" * 9
HASH, UUID = "3f786850e387550fdab836ed7e6dc881de23001b", "123e4567-e89b-12d3-a456-426614174000"
LEAK = re.compile(
    rf"{CORE[:7]}|w8y3|[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]|\\u(?:00[019]|202e)|\\b", re.I
)
EVERYWHERE = ["--in", "text,tool,result,thinking", "--include-tool-result", "--include-thinking"]


def poisoned(session):
    """Put the poison in every place that is read. Return the first turn."""
    text = f"needle {POISON}"
    session.branch = f"fix/{POISON}"
    turn = session.user(f"{text} {HASH} {UUID} retryPolicy")
    session.cwd += f"/{POISON}"
    session.think(text)
    session.reply(f"We decided to use {text}")
    session.run(f"echo {text}", f"Error: {text}", failed=True)
    session.edit(f"/work/shop/{TOKEN}{ESCAPES}.py", text, f"new {text}")
    session.edit("/work/shop/cart.py", text, f"new {text}")
    session.run(f"git commit -m '{text}'", f"[main {HASH[:7]}] {text}")
    session.result(session.call(f"mcp__{text}", url=text, api_key=CORE, password=CORE), text)
    session.call("mcp__db", env=[{"name": "DB_PASSWORD", "value": CORE}])
    session.call("TodoWrite", todos=[{"content": text, "status": text}])
    session.result(session.call("Task", prompt=text, description=text), text)
    session.call("ExitPlanMode", plan=text)
    refusal = "The user doesn't want to proceed. The tool use was rejected. The user said:"
    session.run("rm x", f"{refusal}\n{text}", failed=True)
    session.result(session.call("AskUserQuestion"), f'The user answered: "{text}"="{text}"')
    session.side_file("tool-results/b1.txt", text.encode())
    session.run("make", "Full output saved to: /x/tool-results/b1.txt")
    session.note("pr-link", prUrl=f"https://git.example/a/b/pull/1?{text}")
    session.compact(text)
    session.user(text, uuid=ESCAPES, slug=ESCAPES)
    session.note("summary", summary=text, leafUuid=session.last)
    session.note("ai-title", aiTitle=text)
    session.note("custom-title", customTitle=text)
    # These stay in the reader's saved state.
    session.assistant(
        {"type": "tool_use", "id": ESCAPES, "name": "Bash", "input": {"command": text}}
    )
    session.note("queue-operation", operation="enqueue", content=text)
    return turn


def stored(index):
    """Return the index's bytes, and its terms, which its pages hold in compressed form."""
    db = apsw.Connection(str(index), flags=apsw.SQLITE_OPEN_READONLY)
    terms = []
    for table in ("terms", "bulk_terms"):
        db.execute(f"CREATE VIRTUAL TABLE temp.{table}_of USING fts5vocab (main, {table}, row)")
        terms += [term.encode() for (term,) in db.execute(f"SELECT term FROM {table}_of")]
    db.close()
    files = [data for name, data in files_under(index.parent).items() if ".db" in name]
    return b" ".join([*terms, *files]).lower()


def assert_clean(index):
    data, sought = stored(index), ["needl", CORE[:7], "\x1b[2j", "\x1b]52", "\x1b[0m", "\x9b31m"]
    assert [text for text in sought if text.encode() in data] == ["needl"]


def configure(recall, *patterns):
    recall.folder.mkdir(exist_ok=True)
    (recall.folder / "config.toml").write_text(f"secret_patterns = {json.dumps(patterns)}")


@pytest.fixture(scope="module")
def ids(shared_recall):
    configure(shared_recall, OWN_PATTERN)
    session = shared_recall.claude.session()
    turn = poisoned(session)
    session.subagent("a1").turn(POISON, POISON)
    session.subagent("a2").user(POISON, agentId=ESCAPES)
    shared_recall.claude.session(PROJECT).turn("needle elsewhere")
    shared_recall.claude.session(f"/work/blog{ESCAPES}").turn("needle again")
    shared_recall.run("status", "--wait")
    return {"session": session.id, "turn": f"{session.id}:{turn}"}


@pytest.mark.parametrize("as_json", [[], ["--json"]], ids=["text", "json"])
@pytest.mark.parametrize(
    "command",
    [
        "query needle --sessions all " + " ".join(EVERYWHERE),
        "query needle --exact --sessions all " + " ".join(EVERYWHERE),
        "query --show titles --sessions all",
        "query --id {turn} --include-tool-result --include-thinking",
        "show {session} --include-tool-result --include-thinking",
        "show {turn} --format markdown --include-tool-result --include-thinking",
        "sessions --sessions all",
        "why cart.py --project-dir /work/shop",
        f"why {HASH[:7]} --project-dir /work/shop",
        "resume --project-dir /work/shop",
        "digest --project-dir /work/shop --since 2020-01-01",
    ],
)
def test_no_command_prints_one(shared_recall, ids, command, as_json):
    arguments = command.format(**ids).split()
    if as_json and "--format" in arguments:
        arguments[arguments.index("markdown")], as_json = "json", []
    output = shared_recall.run(*arguments, *as_json).stdout
    assert MASK in output
    assert not LEAK.search(output)


def test_no_route_or_hook_gives_one(shared_recall, ids):
    given = {
        "q": "needle",
        "id": ids["session"],
        "project_dir": "/work/shop",
        "since": "2020-01-01",
    }
    with shared_recall.http() as http:
        replies = [
            http.get(path, params={name: given[name] for name in names & given.keys()})
            for path, methods in http.get("/openapi.json").json()["paths"].items()
            if "get" in methods
            for names in [{parameter["name"] for parameter in methods["get"].get("parameters", [])}]
        ]
        hook = {"hook_event_name": "SessionStart", "source": "startup", "session_id": "new"}
        replies.append(http.post("/v1/hooks", json={**hook, "cwd": "/work/shop"}))
    assert sum(MASK in reply.text for reply in replies) >= 4
    assert [reply.url.path for reply in replies if LEAK.search(reply.text)] == []


@pytest.mark.parametrize(
    "arguments", [["show"], ["query", "x", "--since"], ["query", "x", "--in"], ["restore"]]
)
def test_an_error_does_not_echo_one(shared_recall, ids, arguments):
    code = 2 if "query" in arguments else 1
    assert not LEAK.search(shared_recall.error(*arguments, f"{TOKEN} {OWN}", code=code))


def test_the_index_holds_none_and_ordinary_text_is_found(shared_recall, ids):
    assert_clean(shared_recall.folder / "index.db")
    for text, count in [(HASH, 1), (HASH[:7], 1), (UUID, 1), ("retryPolicy", 1)]:
        for mode in ([], ["--exact"]):
            found = shared_recall.json("query", text, "--sessions", "all", *mode, *EVERYWHERE)
            assert [hit["recallId"] for hit in found["results"]] == [ids["turn"]] * count
    for text, mode in [(CORE, []), (CORE[:7], ["--exact"])]:
        assert (
            shared_recall.json("query", text, "--sessions", "all", *mode, *EVERYWHERE)["count"] == 0
        )


def test_a_project_whose_name_is_masked_is_still_found(shared_recall, ids):
    found = shared_recall.json("query", "needle", "--project-dir", PROJECT)
    assert [hit["projectPath"] for hit in found["results"]] == [f"/work/{MASK}"]


def test_the_archive_is_exact_and_private(shared_recall, ids, home):
    shared_recall.run("restore", "--all", "--to", home / "out")
    for name, content in shared_recall.claude.files().items():
        assert (home / "out" / name).read_bytes() == content
    files = [*(shared_recall.folder / "archive").rglob("*"), *(home / "out").rglob("*")]
    assert {stat.S_IMODE(file.stat().st_mode) for file in files if file.is_file()} == {0o600}


def test_file_names_in_status_doctor_and_the_log(recall, home):
    root = Claude(home / f"{TOKEN}{ESCAPES}")
    recall.environment["CLAUDE_CONFIG_DIR"] = str(root.root)
    root.session(id=f"{TOKEN}{ESCAPES}").write(b"damage\n")
    outputs = [recall.run("status", form).stdout for form in ("--wait", "--json")]
    with recall.http() as http:
        outputs.append(http.get("/v1/doctor").text)
    outputs.append((recall.folder / "run/recalld.log").read_text())
    assert [output for output in outputs if MASK not in output or LEAK.search(output)] == []
    # The command names the folder that the user's own environment gave it, unmasked.
    assert recall.run("doctor").stdout.replace("\n", "").isprintable()


def test_none_is_stored_while_a_transcript_is_tailed_in_pieces(claude, engine, monkeypatch):
    monkeypatch.setitem(globals(), "POISON", POISON.replace(OWN, ""))
    session = claude.session()
    poisoned(session)
    for path in (session.path, *session.path.with_suffix("").rglob("*.txt")):
        content = path.read_bytes()
        path.write_bytes(b"")
        cuts = [found.end() for found in re.finditer(CORE.encode(), content)]
        for start, end in zip([0, *cuts], [*cuts, len(content)], strict=True):
            with open(path, "ab") as file:
                file.write(content[start:end])
            engine.sync()
    assert_clean(engine.index.path)


def test_one_that_straddles_the_cap_on_a_message_or_a_name(claude, engine):
    session = claude.session()
    for cap in (120, 200, 480, 1000, MAX_ENTRY_CHARS):
        text = "needle".ljust(cap - 16) + TOKEN
        session.user(text)
        session.call(text, command=text)
    session.side_file("tool-results/b1.txt", ("語" * 666_660 + f" {TOKEN}").encode())
    session.run("make", "Full output saved to: /x/tool-results/b1.txt")
    assert not LEAK.search(repr(engine.show(session.id)))
    assert_clean(engine.index.path)


@pytest.mark.parametrize("spare", range(0, 60_000, 5000))
def test_a_cut_after_text_that_cleaning_drops(spare):
    text = "\x00" * (spare + 100 - 16) + TOKEN + " and more" * 10_000
    assert Cleaner()(text, 100) == Cleaner()(text)[:100]


@given(st.lists(st.sampled_from([*"\x1b\x9b\x07[]0m\\ \r\u202e\ud800é", ESCAPES])).map("".join))
def test_no_mixture_leaves_or_makes_an_escape(text):
    assert printable(text).replace("\n", "").isprintable()


def test_a_change_of_patterns_takes_effect_on_what_is_already_stored(recall, claude):
    claude.session().turn(f"needle {OWN}")
    for patterns, shown in [((), OWN), ((OWN_PATTERN,), MASK), ((), OWN)]:
        configure(recall, *patterns)
        recall.run("stop")
        recall.run("status", "--wait")
        [hit] = recall.json("query", "needle", "--sessions", "all")["results"]
        assert hit["text"].startswith(f"needle {shown}")
        assert (CORE.encode() in stored(recall.folder / "index.db")) == (shown == OWN)


def test_new_patterns_also_cover_notes_and_snapshots(recall, claude, home):
    session = claude.session(str(home))
    session.turn(f"needle {OWN}")
    recall.run("memory", "add", f"never use {OWN} or {TOKEN}")
    with recall.http() as http:
        http.post("/v1/snapshots", json={"session_id": session.id, "text": OWN}).raise_for_status()
        compacting = {"hook_event_name": "PreCompact", "session_id": session.id, "cwd": str(home)}
        http.post("/v1/hooks", json=compacting).raise_for_status()
    recall.run("stop")
    configure(recall, OWN_PATTERN)
    recall.run("status", "--wait")
    compacted = {**compacting, "hook_event_name": "SessionStart", "source": "compact"}
    with recall.http() as http:
        outputs = [http.post("/v1/hooks", json=compacted).text]
    outputs += (recall.run(*command).stdout for command in (["memory", "list"], ["resume"]))
    assert [output for output in outputs if MASK not in output or LEAK.search(output)] == []


def test_what_why_reads_from_git_and_from_a_file(recall, claude, home):
    shop, line = home / "shop", f"use({TOKEN!r}) # {ESCAPES}"
    shop.mkdir()
    (shop / "cart.py").write_text(line + "\n")
    for command in (["init"], ["add", "."], ["commit", "-m", f"Use {TOKEN} {ESCAPES}"]):
        identity = ["-c", f"user.name={TOKEN}", "-c", "user.email=dev@example.com"]
        subprocess.run(["git", *identity, *command], cwd=shop, check=True, capture_output=True)
    session = claude.session(str(shop))
    session.user("add the cart")
    session.edit(str(shop / "cart.py"), "", line)
    for target in ("cart.py:1", "HEAD"):
        assert not LEAK.search(recall.run("why", target, "--json", cwd=shop).stdout)
        assert not LEAK.search(recall.run("why", target, cwd=shop).stdout)
