"""`cat`: a file as history knew it."""

import difflib
import json
from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.other_transcripts import Codex
from support.repositories import Repository

from recalld.errors import BadRequest, Conflict, NotFound
from recalld.history.scope import Filters, resolve_scope
from recalld.versions.answer import Question, cat

PATH = "/work/shop/app.py"
SECRET = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


@pytest.fixture
def ask(engine):
    def ask(path="app.py", folder="/work/shop", **asked):
        with engine.history() as history:
            scope = resolve_scope(history.db, Filters(project_dir=folder))
            return cat(history, scope, Question(path, folder, **asked), 0)

    return ask


def write(session, text, path=PATH, found=None):
    call = session.call("Write", file_path=path, content=text)
    session.result(call, "OK", filePath=path, content=text, originalFile=found)


def read(session, text, first=1, count=None, path=PATH):
    lines = text.split("\n")
    shown = lines[first - 1 :][:count]
    file = {"content": "\n".join(shown), "startLine": first, "numLines": len(shown)}
    call = session.call("Read", file_path=path)
    session.result(call, "…", file={**file, "totalLines": len(lines)})


def patch(before, after):
    """Return the hunks as Claude Code records them, with spaces for tabs."""
    was, now = (text.replace("\t", "  ").splitlines() for text in (before, after))
    hunks = []
    for line in list(difflib.unified_diff(was, now, lineterm=""))[2:]:
        if line.startswith("@@"):
            hunks.append({"oldStart": int(line[4:].split()[0].split(",")[0]), "lines": []})
        else:
            hunks[-1]["lines"].append(line)
    return hunks


def listed(found):
    return [(version.how, version.exact) for version in found.versions]


def test_writes_and_edits_are_replayed_after_the_purge(claude, engine, ask):
    session = claude.session()
    first = session.user("start")
    write(session, "a = 1\nb = 2\n", found="by hand\n")
    session.edit(PATH, "a = 1", "a = 10")
    session.edit(PATH, "b = 2", "never", failed=True)
    between = session.time + timedelta(milliseconds=1)
    session.user("drop b")
    session.edit(PATH, "b = 2", "", found="a = 10\nb = 2\n")
    session.fork()
    engine.sync()
    session.path.unlink()

    found = ask(with_diffs=True)
    assert (found.text, found.exact, found.notes) == ("a = 10\n", True, [])
    assert listed(found) == [("found", True), ("written", True), ("edited", True), ("edited", True)]
    assert found.versions[2].diff == "@@ -1,2 +1,2 @@\n-a = 1\n+a = 10\n b = 2\n"
    assert ask(at="v1").text == "by hand\n"
    for at in (f"{session.id[:8]}:{first[:8]}", first, first.upper(), between.isoformat()):
        assert ask(at=at).text == "a = 10\nb = 2\n"
    for at in ("v5", "2020-01-01"):
        with pytest.raises(NotFound, match="v1"):
            ask(at=at)
    with pytest.raises(BadRequest, match=r"is a folder; it has app\.py"):
        ask(".")


def test_an_edit_after_a_command_is_exact_only_once_a_read_confirms_it(claude, ask):
    session = claude.session()
    session.user("go")
    write(session, "a = 1\nb=2\n")
    session.run("git status && pytest 2>&1 | tail")
    session.edit(PATH, "a = 1", "a = 2")
    session.run("make")
    session.edit(PATH, "a = 2", "a = 3")
    assert [exact for _, exact in listed(ask())] == [True, True, False]
    read(session, "a = 3\nb=2\n")
    assert [exact for _, exact in listed(ask())] == [True, True, True]

    session.run("format .")
    formatted = session.time.isoformat()
    assert not ask(at=formatted).exact
    read(session, "a = 3\nb = 2\n")
    assert (ask(at=formatted).exact, ask(at="v3").exact) == (False, True)
    assert (ask().text, ask().exact) == ("a = 3\nb = 2\n", True)


WRITING = [
    "grep -rl old . | xargs sed -i s/old/new/",
    "find . -name '*.py' -exec sed -i s/old/new/ {} +",
    "git ls-files '*.py' | xargs black",
    "jq . in.json | tee app.py",
    "curl -so app.py https://example.com/f",
    "curl --remote-name https://example.com/app.py",
    "cat new.py | sort -o app.py",
    "sed -n -i 1p app.py",
    "sed -n '1,5w app.py' new.py",
    "cat fix.diff | git apply",
    "cat <<EOF | python\nrewrite()\nEOF",
    "Get-Content new.py | Out-File app.py",
    "cat new.py &>app.py",
    "cat new.py 1>app.py",
    "echo $(black app.py)",
    "cp file app.py",
    f"echo {'long ' * 200}&& black app.py",
]
LOOKING = [
    "cd src && grep -rio old . 2>/dev/null | sort -u | uniq -c | head -5",
    "git ls-files | xargs -n 1 wc -l",
    "find . -name '*.py' -o -name '*.md' | sed 's/a/b/' | awk '{print $1}'",
    "curl -s https://example.com/f | jq .name",
    "(cd src; timeout 60 uv run pytest -q &>/dev/null) | tee /dev/stderr",
    "sed -n 1,5p app.py; echo done",
    "git add . && git commit -m 'Sort | tee, by <dev@example.com>'",
]


def test_every_stage_of_a_command_may_be_the_one_that_writes(claude, ask):
    session, exact = claude.session(), {}
    for number, command in enumerate(WRITING + LOOKING):
        session.user("go")
        write(session, "old = 1\nx = 2\n", f"/work/shop/{number}.py")
        session.run(command)
        session.edit(f"/work/shop/{number}.py", "x = 2", "x = 3")
        exact[command] = ask(f"{number}.py").exact
    assert [command for command in exact if exact[command]] == LOOKING


def test_lines_that_were_never_shown_are_marked_and_not_written(claude, ask, home):
    before = "".join(f"\tline {number}\n" for number in range(1, 41))
    after = before.replace("\tline 30\n", "\tnew\n\tnewer\n")
    session = claude.session()
    session.user("go")
    read(session, before, 2, 2)
    session.edit(PATH, "\tline 30", "\tnew\n\tnewer", structuredPatch=patch(before, after))
    found = ask()
    assert found.text.split("\n") == [
        *["[… not known: line 1]", "\tline 2", "\tline 3", "[… not known: lines 4 to 29]"],
        *["\tnew", "\tnewer", "[… not known: lines 32 to 42]"],
    ]
    assert (found.exact, found.gaps) == (False, [(1, 1), (4, 29), (32, 42)])
    with pytest.raises(Conflict, match="not all lines"):
        ask(to=str(home / "out"))
    assert not (home / "out").exists()


STEPS = st.tuples(
    st.sampled_from(["write", "edit", "edit small", "shell", "read", "read part", "prompt"]),
    st.integers(0, 19),
)


def test_an_exact_version_is_the_file_and_no_line_is_invented(claude, ask):
    @settings(max_examples=25)
    @given(st.lists(STEPS, min_size=1, max_size=12))
    def check(steps):
        session = claude.session()
        session.user("go")
        path, truth = f"/work/shop/{session.id}.go", {}
        lines = [f"\tline {n};" for n in range(20)]
        for serial, (step, place) in enumerate([*steps, ("read part", 0)]):
            before, old = "\n".join(lines) + "\n", lines[place]
            if step in ("write", "edit", "edit small", "shell"):
                lines[place : place + 1] = [f"\tnew {serial};", f"more {serial};"]
            new, text = "\n".join(lines[place : place + 2]), "\n".join(lines) + "\n"
            if step == "write":
                write(session, text, path)
            elif step.startswith("edit"):
                found = before if step == "edit small" else None
                session.edit(path, old, new, found=found, structuredPatch=patch(before, text))
            elif step.startswith("read"):
                read(session, text, *((place + 1, 5) if step == "read part" else ()), path=path)
            else:
                session.run("./generate") if step == "shell" else session.user("more")
            truth[session.time.isoformat(timespec="milliseconds")[:-6]] = before, text
        ever = {line for pair in truth.values() for text in pair for line in text.split("\n")}
        for version in ask(path).versions:
            found = ask(path, at=f"v{version.number}")
            if found.exact:
                assert found.text == truth[version.timestamp[:-1]][version.how != "found"]
            assert {line for line in found.text.split("\n") if line[:2] != "[…"} <= ever

    check()


def test_a_checkpoint_gives_the_true_bytes_and_their_line_endings(claude, ask, home):
    session, original = claude.session(), b"caf\xe9\r\nb = 2\r\n"
    (folder := claude.root / "file-history" / session.id).mkdir(parents=True)
    (folder / "ab12@v1").write_bytes(original)
    (folder / "ab12@v2").write_bytes(b"a = 1\r\nb = 2\r\n")
    for name in ("ab12@v1", "ab12@v2"):
        session.user("go")
        copy = {"backupFileName": name, "backupTime": session.time.isoformat()}
        session.note("file-history-snapshot", snapshot={"trackedFileBackups": {"app.py": copy}})
    session.edit(PATH, "b = 2", "b = 3", found="a = 1\nb = 2\n")
    assert listed(ask(to=str(home / "new"))) == [("checkpoint", True)] * 2 + [("edited", True)]
    ask(at="v1", to=str(home / "old"))
    assert (home / "old").read_bytes() == original
    assert (home / "new").read_bytes() == b"a = 1\r\nb = 3\r\n"


def test_each_worktree_has_its_own_versions(claude, ask, home):
    shop = Repository(home / "shop")
    for day, checkout in enumerate([shop, shop.worktree(home / "fix", "fix")]):
        session = claude.session(checkout.path, day=day)
        session.user("go")
        checkout.agent_writes(session, "app.py", f"day = {day}\n")
    assert ask(folder=shop.path).text == "day = 0\n"
    assert ask(folder=str(home / "fix")).text == "day = 1\n"
    assert len(ask(folder=shop.path).versions) == 2


def test_patches_add_change_and_delete(home, ask):
    session = Codex(home, "/work/shop")
    session.prompt("go")
    for body in [
        "*** Add File: app.py\n+x = 1\n+\n+yx = 1",
        "*** Update File: app.py\n@@\n-x = 1\n+x = 2\n@@\n yx = 1\n+z = 3",
        "*** Delete File: app.py",
    ]:
        session.call("apply_patch", {"input": f"*** Begin Patch\n{body}\n*** End Patch"}, "Done")
    found = ask()
    assert (found.text, found.exact) == ("x = 2\n\nyx = 1\nz = 3\n", True)
    assert found.notes[0].startswith("It was deleted in")


def test_the_command_masks_what_it_prints_and_overwrites_nothing(claude, recall, home):
    session, text = claude.session(str(home)), f"token = '{SECRET}'\nno newline"
    session.user("go")
    write(session, text, str(home / "app.py"))
    printed = recall.run("cat", "app.py")
    assert printed.stdout.endswith("'\nno newline")
    assert printed.stderr.endswith("exact, 2 lines, masked.\n")
    listing = recall.run("cat", "app.py", "--versions").stdout
    assert "+no newline" in listing
    written = recall.json("cat", "app.py", "--to", "back.py")
    assert SECRET not in printed.stdout + listing + json.dumps(written)
    assert (home / "back.py").read_text() == text
    (home / "back.py").write_text("mine")
    assert "never overwritten" in recall.error("cat", "app.py", "--to", "back.py")
    assert (home / "back.py").read_text() == "mine"
    with recall.http() as http:  # a token's holder may write only into projects
        asked = {"path": str(home / "app.py"), "to": str(home / "elsewhere.py")}
        assert http.post("/v1/cat", json=asked).status_code == 403
    assert "shows nothing of other.py" in recall.error("cat", "other.py")


def test_versions_name_their_branches_when_there_are_several(claude, recall, home):
    def headings():
        listing = recall.run("cat", "app.py", "--versions").stdout.splitlines()
        return [line.split("  ")[3:-1] for line in listing if line.startswith("v")]

    listed = []
    for day, branch in enumerate(["main", "cents"]):
        session = claude.session(str(home), day=day, branch=branch)
        session.user("go")
        write(session, f"day = {day}\n", str(home / "app.py"))
        listed.append(headings())
    assert listed == [[["written"]], [["main", "written"], ["cents", "written"]]]
