"""One project's history stays out of another's, also when they have had the same path."""

import json
import shutil
from datetime import UTC, datetime

import pytest
from support.other_transcripts import Codex, Cursor
from support.repositories import HARBOUR, ORCHARD, begin


def found(engine, folder):
    return set(engine.turns("needle", project_dir=str(folder)))


@pytest.mark.parametrize(
    ("first", "second", "is_same"),
    [
        ((ORCHARD, "One"), (HARBOUR, "Two"), False),
        ((ORCHARD, "Template"), (HARBOUR, "Template"), False),
        ((ORCHARD, "One"), (None, "Two"), False),
        ((None, "One"), (HARBOUR, "Two"), False),
        ((None, "One"), (None, "Two"), False),
        ((None, None), (None, None), False),
        ((ORCHARD, "One"), ("https://example.com/one/orchard", "Rewritten"), True),
        ((ORCHARD, "One"), ("git@example.org:moved/orchard.git", "One"), True),
        ((None, "One"), (ORCHARD, "One"), True),
        ((None, "One"), (None, "One"), True),
    ],
)
def test_a_new_clone_at_an_old_path(home, claude, engine, first, second, is_same):
    app = home / "app"
    old = claude.session(begin(app, *first).path).turn("needle")
    engine.sync()
    shutil.rmtree(app)
    begin(app, *second)
    assert found(engine, app) == ({old} if is_same else set())
    new = claude.session(str(app), day=1).turn("needle")
    for without_index in (False, True):
        engine.restart(without_index)
        assert found(engine, app) == ({old, new} if is_same else {new})


def test_a_repository_keeps_its_history_whatever_becomes_of_its_remote(home, claude, engine):
    app = home / "app"
    app.mkdir()
    turns = {claude.session(str(app)).turn("needle")}
    engine.sync()
    repository = begin(app, subject=None)
    changes = [
        ("commit", "--allow-empty", "-m", "One"),
        ("remote", "add", "origin", ORCHARD),
        ("commit", "--allow-empty", "--amend", "-m", "Rewritten"),
        ("remote", "set-url", "origin", HARBOUR),
    ]
    for day, change in enumerate(changes, 1):
        repository.git(*change)
        assert found(engine, app) == turns
        turns.add(claude.session(str(app), day=day).turn("needle"))
        engine.sync()
    shutil.rmtree(app)
    assert found(engine, begin(app, HARBOUR, "Rewritten").path) == turns


def test_work_before_git_init_goes_with_the_repository_that_follows(home, claude, engine):
    app = home / "app"
    claude.session(begin(app, ORCHARD).path).turn("needle")
    engine.sync()
    shutil.rmtree(app)
    app.mkdir()
    assert found(engine, app) == set()
    early = claude.session(str(app), day=1).turn("needle")
    assert found(engine, app) == {early}
    assert found(engine, begin(app, HARBOUR, "Two").path) == {early}


def test_clones_of_one_template_part_ways(home, claude, engine):
    turns = {}
    for name, remote in (("a", ORCHARD), ("b", HARBOUR)):
        repository = begin(home / name, "git@example.com:kit/starter.git")
        turns[name] = {claude.session(repository.path).turn("needle")}
        engine.sync()
        repository.git("remote", "set-url", "origin", remote)
        turns[name].add(claude.session(repository.path, day=1).turn("needle"))
        engine.sync()
    assert {name: found(engine, home / name) for name in turns} == turns


def test_an_archive_that_recorded_only_remotes(home, claude, engine):
    moved, reused = begin(home / "moved", ORCHARD), begin(home / "reused", HARBOUR, "Two")
    session = claude.session(moved.path)
    session.time = datetime.now(UTC)
    kept = session.turn("needle")
    claude.session(reused.path).turn("needle")
    engine.sync()
    for key in engine.archive.sessions():
        archived = engine.archive.session(key)
        manifest = archived.load()
        for folder, known in manifest.repositories.items():
            manifest.repositories[folder] = type(known)(known.root, known.remote, True)
        archived.save(manifest)
    engine.restart(without_index=True)

    moved.git("remote", "set-url", "origin", "git@example.org:new/name.git")
    shutil.rmtree(reused.folder)
    assert found(engine, moved.path) == {kept}
    assert found(engine, begin(reused.folder, "git@example.com:three/mill", "Three").path) == set()


def test_no_command_tells_of_the_repository_that_had_the_path(home, recall):
    app = home / "app"
    former = begin(app, ORCHARD, "One")
    session = recall.claude.session(former.path)
    session.user("Always price quinces by the crate.")
    former.agent_writes(session, "prices.py", "quinces = 1\n")
    session.reply("Quinces are priced by the crate.")
    recall.run("status", "--wait")
    recall.run("memory", "distil", cwd=app)
    recall.run("memory", "add", "Quinces ship on Mondays", cwd=app)
    shutil.rmtree(app)
    begin(app, HARBOUR, "Two").write("prices.py", "")

    def said():
        yield recall.hook("SessionStart", cwd=str(app), session_id="new")
        for command in (
            "query priced crate ship Mondays",
            "query --exact crate",
            "query --show titles",
            "sessions",
            "resume",
            "why prices.py",
            "digest --since 2020-01-01",
            "memory list",
            "memory search ship",
        ):
            yield recall.run(*command.split(), cwd=app).stdout

    assert [text for text in said() if "uinces" in text] == []
    recall.claude.session(str(app), day=1).turn("Moor the boats")
    recall.run("memory", "add", "Boats ship on Fridays", cwd=app)
    assert [text for text in said() if "uinces" in text] == []
    assert "Fridays" in recall.run("memory", "list", cwd=app).stdout
    assert session.id[:8] not in recall.run("forget", "--project-dir", app, "--dry-run").stdout

    clone = begin(home / "elsewhere", ORCHARD, "One").path
    memory = recall.run("memory", "list", cwd=clone).stdout
    assert "Mondays" in memory and "Fridays" not in memory
    assert recall.json("query", "crate", cwd=clone)["count"]
    assert not recall.json("query", "boats", cwd=clone)["count"]


def test_only_a_person_outside_any_project_is_answered_from_all(home, recall):
    recall.claude.session().turn("Why are quinces dear?", "Quinces are dear because of the frost.")
    inside, outside = begin(home / "new").folder, home / "plain"
    outside.mkdir()
    question = "query", "quinces dear frost"
    assert recall.json(*question, cwd=outside)["count"] == 1
    for reply in (
        recall.json(*question, cwd=inside),
        recall.json(*question, "--project-dir", outside),
        recall.json(*question, cwd=outside, env={"CLAUDECODE": "1"}),
    ):
        assert (reply["count"], reply["scope"]) == (0, "project")
        assert "Other projects have hits. Try --sessions all." in reply["notes"]
        assert "shop" not in json.dumps(reply)
    assert "Other projects" not in recall.run("query", "walrus", cwd=inside).stdout
    assert recall.json(*question, "--sessions", "all", cwd=inside)["count"] == 1
    with recall.client() as client:
        assert client.search("quinces", project_dir=outside).results == []


def said_in(engine, folder):
    hits = engine.search("needle", project_dir=str(folder), limit=50).results
    return {engine.said(hit.recall_id)[0][0][1].removeprefix("needle ") for hit in hits}


@pytest.mark.parametrize(
    "spellings",
    [
        [
            "/home/dev/shop",
            r"\\wsl$\Ubuntu\home\dev\shop",
            r"\\WSL.localhost\Ubuntu-24.04\home\dev\shop\src",
            "//wsl.localhost/Debian/home/dev/shop/",
            r"\\?\UNC\wsl$\Ubuntu\home\dev\shop",
        ],
        [r"C:\Code\Till", r"\\?\c:\code\till\src", "//?/C:/Code/Till", "/mnt/c/Code/Till"],
        [r"\\nas\work\till", r"\\?\UNC\NAS\work\till"],
        ["/work/caf\u00e9", "/work/cafe\u0301"],
    ],
)
def test_every_spelling_of_a_folder_is_one_project(home, engine, spellings):
    for number, folder in enumerate(spellings):
        session = Codex(home, folder)
        session.turn(f"needle {number}")
    Codex(home, r"\\wsl$\Ubuntu\home\dev\Shop").turn("needle elsewhere")
    for folder in spellings:
        assert said_in(engine, folder) == set(map(str, range(len(spellings))))
    assert len(engine.projects()) == 2


def test_why_finds_an_edit_under_another_spelling(home, recall):
    for folder, asked in [
        (r"\\wsl$\Ubuntu\home\dev\shop", "/home/dev/shop"),
        (r"\\?\C:\Code\Till", "/mnt/c/Code/Till"),
    ]:
        session = Codex(home, folder)
        session.prompt("Round the prices")
        session.edit(rf"{folder}\src\prices.py", "1.005", "1")
        recall.run("status", "--wait")
        for typed in ("src/prices.py", f"{asked}/src/prices.py"):
            assert "Round the prices" in recall.run("why", typed, "--project-dir", asked).stdout


def test_a_codex_worktree_that_is_gone_goes_by_its_remote(home, claude, engine):
    shop, worktrees = begin(home / "shop", ORCHARD).path, home / ".codex/worktrees"
    with_token = "https://me:hunter2@example.com/one/orchard"
    Codex(home, worktrees / "4f2a/shop/src", remote=with_token).turn("needle ours")
    Codex(home, worktrees / "9c1b/shop", remote=HARBOUR).turn("needle theirs")
    assert said_in(engine, shop) == {"ours"}
    claude.session(shop).turn("needle home")
    engine.restart(without_index=True)
    assert said_in(engine, shop) == said_in(engine, worktrees / "4f2a/shop") == {"ours", "home"}
    assert {session.project_path for session in engine.sessions(project_dir=shop)} == {shop}
    manifests = engine.archive.folder.rglob("manifest.json")
    assert "hunter2" not in "".join(path.read_text() for path in manifests)


def test_a_gone_repository_inside_another_stays_apart(home, engine):
    for folder, remote in (("shop", ORCHARD), ("shop/src", ORCHARD), ("shop/lib", HARBOUR)):
        Codex(home, f"/gone/{folder}", remote=remote).turn(f"needle {folder}")
    assert said_in(engine, "/gone/shop") == {"shop", "shop/src"}
    assert said_in(engine, "/gone/shop/lib") == {"shop/lib"}


def test_cursor_says_which_folder_its_mangled_name_means(home, engine):
    session = Cursor(home, "/home/dev/gift-shop")
    project = session.root / "projects/home-dev-gift-shop"
    project.mkdir(parents=True, exist_ok=True)
    (project / ".workspace-trusted").write_text('{"workspacePath": "/home/dev/gift-shop"}')
    session.turn("needle")
    assert engine.projects() == ["/home/dev/gift-shop"]


def test_a_folder_whose_name_is_not_utf8_has_no_history_of_another(claude, engine):
    claude.session("/work/shop").turn("needle")
    assert engine.turns("needle", project_dir="/work/sh\udcffop") == []
    assert len(engine.turns("needle", project_dir="/work/shop/\udcff")) == 1
