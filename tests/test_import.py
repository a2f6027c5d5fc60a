"""`recallctl import`, and the real transcripts of the other agents."""

import bz2
import gzip
import io
import json
import lzma
import shutil
import tarfile
from pathlib import Path

import pytest
import zstandard
from support.other_transcripts import WRITERS, Codex, OpenCode
from support.transcripts import SHARED, Claude

CORPUS = SHARED / "corpus-agents"


def shown(recall, id):
    turns = recall.json("show", id)["turns"]
    return [message["text"] for turn in turns for message in turn["messages"]]


def test_every_agent_is_imported_once_however_it_is_packed(home, recall):
    old = home / "old"
    sessions = [writer(old, old / "shop") for writer in [*WRITERS, OpenCode]]
    sessions.append(claude := Claude(old / ".claude").session())
    for number, session in enumerate(sessions):
        session.turn(f"wombat {number}")
    claude.side_file("tool-results/a.txt", b"long")
    (old / ".claude/.credentials.json").write_text('{"token": "Qe4tBn8Hs1Kd"}')
    zipped = shutil.make_archive(home / "laptop", "zip", old)

    first = recall.json("import", zipped)
    assert (first["added"], first["agents"]["gemini"]) == (len(sessions), 2)
    listed = recall.json("sessions", "--sessions", "all")["results"]
    assert {found["sessionId"] for found in listed} == {session.id for session in sessions}
    files = recall.json("status")["files"]
    assert files == len(sessions) + 1
    for again in (old, shutil.make_archive(home / "laptop", "gztar", old)):
        assert recall.json("import", again)["known"] == len(sessions)
    assert recall.json("status")["files"] == files
    assert not (recall.folder / "importing").exists()

    recall.json("restore", claude.id)
    back = recall.root / claude.path.relative_to(old / ".claude")
    assert back.read_bytes() == claude.path.read_bytes()
    assert recall.json("status", "--wait")["files"] == files


@pytest.mark.parametrize("empty_line", [b"", b"\r\n"])
def test_loose_files_are_told_by_their_content(home, recall, empty_line):
    sessions = [writer(home / "old", home / "shop") for writer in WRITERS]
    sessions.append(Claude(home / "old/.claude").session())
    (loose := home / "projects/saved").mkdir(parents=True)
    for number, session in enumerate(sessions):
        session.turn(f"wombat {number}")
        (loose / f"chat {number}.txt").write_bytes(empty_line + session.path.read_bytes())
    (loose / "package.json").write_text('{"name": "shop"}')
    assert recall.json("import", loose)["agents"] == {
        **dict.fromkeys(["claude", "codex", "cursor", "copilot", "antigravity"], 1),
        "gemini": 2,
    }
    assert recall.json("query", "wombat", "--sessions", "all")["count"] == len(sessions)
    assert recall.json("status")["files"] == len(sessions)


def test_a_damaged_start_and_sorted_keys_hide_no_session(home, recall):
    sound, torn = (Codex(home / "old", home / "shop") for _ in range(2))
    for session in (sound, torn):
        session.turn("a wombat")
    torn.path.write_bytes(torn.path.read_bytes()[20:])
    parts = [{"type": "text", "text": "a wombat", "sessionID": "ses_1"}]
    export = {"info": {"id": "ses_1", "directory": "/shop"}}
    export["messages"] = [{"info": {"id": "msg_1", "role": "user"}, "parts": parts}]
    (home / "old/saved.json").write_text(json.dumps(export, sort_keys=True))
    assert recall.json("import", home / "old")["agents"] == {"codex": 2, "opencode": 1}
    assert recall.json("query", "wombat", "--sessions", "all")["count"] == 3


def test_another_copy_adds_only_what_is_new_and_rules_hold(home, claude, recall):
    recall.folder.mkdir()
    (recall.folder / "config.toml").write_text('exclude = ["/work/private"]')
    old = Claude(home / "old")
    live, purged, forgotten = (claude.session() for _ in range(3))
    for session in (live, purged, forgotten):
        session.turn("shared")
        copy = old.session(id=session.id, day=1)
        copy.write(session.path.read_bytes())
        copy.turn("there")
    live.turn("here")
    old.session("/work/private").turn("private")
    recall.json("status", "--wait")
    recall.json("forget", forgotten.id, "--yes")
    purged.path.unlink()

    for counts in ((2, 0, 2), (0, 2, 2)):
        done = recall.json("import", old.root)
        assert (done["added"], done["known"], done["keptOut"]) == counts
    assert shown(recall, live.id)[::2] == ["shared", "here", "there"]
    assert shown(recall, purged.id)[::2] == ["shared", "there"]
    assert recall.json("restore", purged.id)["restored"] == 1
    assert b"there" in purged.path.read_bytes()
    assert recall.json("restore", live.id)["failed"] == 0


def test_bad_input_is_named_and_a_tar_writes_nothing_outside(home, recall):
    (home / "notes.txt").write_text("user: hello")
    assert "holds no agent's transcript" in recall.error("import", "notes.txt", code=2)
    assert "there is no file or folder" in recall.error("import", "nope", code=2)
    (session := Claude(home / "old").session()).turn("a wombat")
    with tarfile.open(home / "odd.tar", "w") as tar:
        tar.add(session.path, "../../../escaped.jsonl")
        tar.add(home / "notes.txt", "cut.txt")
    (home / "odd.tar").write_bytes((home / "odd.tar").read_bytes().rstrip(b"\0")[:-3])
    assert "could be read only in part" in recall.error("import", "odd.tar")
    assert shown(recall, session.id) == ["a wombat", "Done."]
    assert list(home.rglob("escaped*")) == []
    recall.json("capture", "off")
    assert "capture is off" in recall.error("import", "old")


@pytest.mark.parametrize("is_packed", [False, True])
def test_no_session_is_missed_for_its_name_or_a_long_first_record(home, recall, is_packed):
    old = Claude(home / "old")
    (saved := home / "saved").mkdir()
    forms = {"B.JSONL": bytes, "c.jsonl.gz": gzip.compress, "d.jsonl.bz2": bz2.compress}
    forms |= {"E.JSONL.XZ": lzma.compress, "f.jsonl.zst": zstandard.compress}
    sessions = {name: old.session() for name in [*forms, "shot.jsonl", "shot.txt"]}
    for name, session in sessions.items():
        if name.startswith("shot"):
            image = {"type": "image", "source": {"type": "base64", "data": "QUJD" * 400_000}}
            session.note("queue-operation", content=[image])
            session.user([{"type": "text", "text": "Mend this screen"}, image])
        session.turn("a wombat")
        (saved / name).write_bytes(forms.get(name, bytes)(session.path.read_bytes()))

    done = recall.json("import", shutil.make_archive(saved, "tar", saved) if is_packed else saved)
    assert (done["added"], done["problems"]) == (len(sessions), [])
    assert recall.json("import", saved / "c.jsonl.gz")["known"] == 1
    recall.json("restore", "--all")
    for session in sessions.values():
        back = recall.root / session.path.relative_to(old.root)
        assert back.read_bytes() == session.path.read_bytes()


def test_what_is_left_out_is_named(home, recall):
    (session := Claude(home / "old").session()).turn("a wombat")
    (saved := home / "saved").mkdir()
    data = session.path.read_bytes()
    files = {"good.jsonl": data, "empty.jsonl": b"", "prices.JSONL": b'{"price": 3}\n'}
    files |= {
        "cut.jsonl.gz": gzip.compress(data)[:-9],
        "wide.jsonl": data.decode().encode("utf-16"),
    }
    for name, content in files.items():
        (saved / name).write_bytes(content)
    for name, target in {
        "other": "../old",
        "self": ".",
        "gone.jsonl": "x",
        "projects": "y",
    }.items():
        (saved / name).symlink_to(target)

    done = recall.client().import_history(saved)
    assert done.added == 1
    assert [problem.replace(f"{home}/", "") for problem in done.problems] == [
        "saved/other is a link that was not followed; import old",
        "saved/projects is a link to saved/y, which is not there",
        "cannot read saved/cut.jsonl.gz: it is cut short or damaged",
        "cannot read saved/gone.jsonl: No such file or directory",
        "saved/prices.JSONL holds no agent's transcript",
        "saved/wide.jsonl is UTF-16; save it as UTF-8",
    ]
    tar = shutil.make_archive(saved, "tar", saved)
    problems = recall.client().import_history(tar).problems
    assert f"{tar}/prices.JSONL holds no agent's transcript" in problems
    assert f"{tar} holds ./projects only as a link to y" in problems


def test_an_agents_linked_folder_is_followed_once(home, recall):
    old = Claude(home / "disk")
    (session := old.session()).turn("a wombat")
    (root := home / "old/.claude").mkdir(parents=True)
    (root / "projects").symlink_to(old.root / "projects")
    (session.path.parent / "loop").symlink_to(root)
    assert recall.json("import", root)["added"] == 1
    assert shown(recall, session.id) == ["a wombat", "Done."]


@pytest.mark.parametrize("how", ["renamed", "tar", "gzipped", "file"])
def test_side_files_come_with_a_session_wherever_it_was_copied(home, recall, how):
    recall.folder.mkdir()
    (recall.folder / "config.toml").write_text('exclude = ["/work/private"]')
    old = Claude(home / "old")
    session, private = old.session(), old.session("/work/private")
    for each in (session, private):
        each.turn("a wombat")
        each.subagent("a1").turn("a task")
        each.side_file("tool-results/b1.txt", b"long")
        each.side_file("subagents/agent-a1.meta.json", b'{"agentType": "Explore"}')
        (each.path.parent / "memory").mkdir()
        (each.path.parent / "memory/MEMORY.md").write_text("Amounts are in cents.")

    def contents(root):
        files = filter(Path.is_file, (root / "projects").rglob("*"))
        return {str(path.relative_to(root)): path.read_bytes() for path in files}

    unwanted = ("private", "memory") if how == "file" else ("private",)
    wanted = {n: d for n, d in contents(old.root).items() if not any(w in n for w in unwanted)}
    source = shutil.copytree(old.root / "projects", home / "claude-backup")
    if how == "tar":
        source = shutil.make_archive(source, "gztar", source)
    elif how == "gzipped":
        for path in list((source := old.root).rglob("*.jsonl")):
            path.with_suffix(".jsonl.gz").write_bytes(gzip.compress(path.read_bytes()))
            path.unlink()
    elif how == "file":
        source = shutil.copytree(session.path.parent, home / "loose") / session.path.name
    assert recall.json("import", source)["added"] == 1
    recall.json("restore", "--all")
    assert contents(recall.root) == wanted


def _said_in(name, data):
    """Return a file's session and its prompts and replies, read without recall's readers."""
    if name.endswith(".json"):
        whole = json.loads(data)
        if "info" in whole:
            parts = [part for message in whole["messages"] for part in message["parts"]]
            said = [p["text"] for p in parts if p["type"] == "text" and not p.get("synthetic")]
            return whole["info"].get("parentID") or whole["info"]["id"], said
        spoken = [m for m in whole["messages"] if m["type"] in ("user", "gemini")]
        said = [m.get("displayContent") or m["content"] for m in spoken]
        return whole["sessionId"], [s if isinstance(s, str) else s[0]["text"] for s in said]
    records = [json.loads(line) for line in data.splitlines()]
    if ".copilot" in name:
        said = [r["data"] for r in records if r["type"] in ("user.message", "assistant.message")]
        return records[0]["data"]["sessionId"], [s["content"] for s in said if "source" not in s]
    payloads = [record["payload"] for record in records]
    said = [
        p["message"]
        for p in payloads
        if p.get("type") in ("user_message", "agent_message", "error")
    ]
    return payloads[0]["id"], [text.split("## My request for Codex:")[-1] for text in said]


@pytest.mark.skipif(not CORPUS.is_dir(), reason="needs the real transcripts of other agents")
def test_every_real_prompt_and_reply_is_shown_once_and_each_file_restores(home, recall):
    originals, expected = {}, {}
    for packed in sorted(CORPUS.glob("*.tar.zst")):
        recall.json("import", packed)
        plain = zstandard.ZstdDecompressor().stream_reader(packed.read_bytes()).read()
        with tarfile.open(fileobj=io.BytesIO(plain)) as tar:
            files = [member for member in tar if member.isfile() and ".json" in member.name]
            originals |= {member.name: tar.extractfile(member).read() for member in files}
    for name, data in originals.items():
        session, said = _said_in(name, data)
        expected.setdefault(session, []).extend(filter(None, map(str.strip, said)))

    client = recall.client()
    spoken = ("prompt", "task", "reply", "summary", "error")
    for session, said in expected.items():
        messages = [m for turn in client.show(session).turns for m in turn.messages]
        texts = [m.text for m in messages if m.kind in spoken and not m.tool]
        for text in said:
            copies = sum(_is_masked_form(other, text) for other in texts)
            assert copies == said.count(text), (session, text[:200])
    assert client.status().unread == []

    restored = client.restore(all=True, to=home / "back")
    assert (restored.restored, restored.failed) == (len(originals), 0) == (75, 0)
    for name, data in originals.items():
        if "opencode" in name:
            [path] = (home / "back").glob(f"restored/*{name.rpartition('/')[2]}")
            assert json.loads(path.read_bytes()) == json.loads(data)
        else:
            assert (home / "back" / name.removeprefix("./").partition("/")[2]).read_bytes() == data


def _is_masked_form(shown, text):
    first, *rest = shown.split("[masked]")
    return text.startswith(first) and text.endswith(rest[-1]) if rest else shown == text
