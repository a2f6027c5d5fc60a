"""A project's history follows it when its folder is renamed or moved."""

import shutil

import pytest
from support.other_transcripts import Codex
from support.repositories import HARBOUR, ORCHARD, begin

from recallctl import RequestError


@pytest.fixture
def api(recall):
    with recall.client() as client:
        yield client


def work(recall, folder, word, day=0):
    """Return a session that is archived while its folder is as it is now."""
    folder.mkdir(parents=True, exist_ok=True)
    session = recall.claude.session(str(folder), day=day)
    session.turn(f"needle {word}")
    with recall.client() as client:
        client.status(wait=True)
    return session


def words(api, folder):
    rows = api.sessions(project_dir=folder).results
    return {row.title.removeprefix("needle ") for row in rows}


def notes(api, folder):
    return {lesson.text for lesson in api.lessons(project_dir=folder).results}


def test_everything_follows_a_link_until_it_is_undone(home, recall, api):
    old, new = home / "old", home / "new"
    repository = begin(old)
    session = recall.claude.session(str(old))
    session.user("Always price quinces by the crate.")
    repository.agent_writes(session, "prices.py", "quinces = 1\n")
    session.reply("Quinces are priced by the crate.")
    recall.run("status", "--wait")
    recall.run("memory", "distil", cwd=old)
    recall.run("memory", "add", "Quinces ship on Mondays", cwd=old)
    old.rename(new)

    def telling():
        said = {"hook": recall.hook("SessionStart", cwd=str(new), session_id="new")}
        for command in (
            "query priced crate",
            "resume",
            "why prices.py",
            "digest --since 2020-01-01",
            "memory search ship",
            "forget --project-dir . --dry-run",
        ):
            said[command.split()[0]] = recall.run(*command.split(), cwd=new).stdout
        return {name for name, text in said.items() if "uinces" in text}

    assert telling() == set()
    linked = recall.json("project", "link", "../old/", ".", cwd=new)
    assert linked == {"links": [{"old": str(old), "new": str(new)}]}
    assert telling() == {"hook", "query", "resume", "why", "digest", "memory", "forget"}
    assert len(notes(api, new)) == 2
    assert api.resume(project_dir=new).resume.startswith(f"cd {new} && ")
    assert [p.project_path for p in api.digest(since="2020-01-01").projects] == [str(new)]
    assert [p.project_path for p in api.activity().projects] == [str(new)]

    session.path.unlink()
    restored = api.restore(session.id)
    assert restored.resume.startswith(f"cd {new} && ")
    assert [path.split("/")[-2][-4:] for path in recall.claude.files()] == ["-new"]

    recall.run("reindex")
    recall.run("stop")
    for path in recall.folder.glob("index.db*"):
        path.unlink()
    recall.run("status", "--wait")
    [project] = recall.json("project", "list")["projects"]
    assert (project["projectPath"], project["otherPaths"]) == (str(new), [str(old)])
    assert f"{old} -> {new}" in recall.run("project").stdout

    recall.run("memory", "add", "Boats ship on Fridays", cwd=new)
    assert "no longer linked" in recall.run("project", "unlink", old).stdout
    assert words(api, new) == set()
    assert notes(api, new) == {"Boats ship on Fridays"}
    assert "Quinces ship on Mondays" in notes(api, old)


def test_chains_and_mistakes(home, recall, api):
    a, b, c, other = (home / name for name in ("a", "b", "c", "other"))
    work(recall, a, "a"), work(recall, begin(other).folder, "other")
    a.rename(b)
    a.symlink_to(b)
    assert api.link_project(a, b) == api.link_project(a, b)
    a.unlink()
    b.rename(c)
    api.link_project(b, c)
    work(recall, c, "c", day=1)
    assert words(api, a) == words(api, b) == words(api, c) == {"a", "c"}
    assert api.status().projects == 2

    for old, new, reason in [
        (c, a, "circle"),
        (c, c, "same folder"),
        (a, other, "unlink it first"),
        (home / "typo", c, "has no history"),
        (other, home / "typo", "neither a folder here"),
        (other / "src", c, "link that as a whole"),
        (other, other / ".git", "part of the project"),
    ]:
        with pytest.raises(RequestError, match=reason):
            api.link_project(old, new)
    assert "is the new name of" in recall.error("project", "unlink", c)
    assert "is not linked" in recall.error("project", "unlink", other)
    assert "empty" in recall.error("project", "link", "", c, code=2)
    with recall.http() as http:
        for path in ("a", "/a\0"):
            assert http.post("/v1/projects/link", json={"old": path, "new": "/"}).status_code == 422
    assert len(api.projects().links) == 2

    api.unlink_project(b)
    assert (words(api, b), words(api, c)) == ({"a"}, {"c"})


def test_a_folder_of_projects_moves_at_once(home, recall, api):
    work(recall, begin(home / "code/shop").folder, "shop")
    work(recall, home / "code/essays", "essays")
    work(recall, home / "code/deleted", "deleted")
    (home / "code/deleted").rmdir()
    (home / "code").rename(home / "src")
    assert len(api.link_project(home / "code", home / "src").links) == 2
    begin(home / "src/essays", subject="Essays")
    for name in ("shop", "essays"):
        assert words(api, home / "src" / name) == {name}
    assert len(api.unlink_project(home / "code").links) == 2


@pytest.mark.parametrize("had_git", [True, False])
@pytest.mark.parametrize("links_first", [True, False])
def test_what_takes_the_old_path_is_left_out(home, recall, api, had_git, links_first):
    app, moved = home / "app", home / "moved"
    work(recall, begin(app).folder if had_git else app, "first")
    api.add_note("Quinces ship on Mondays", project_dir=app)
    app.rename(moved)
    if links_first:
        api.link_project(app, moved)
    begin(app, HARBOUR, "Two")
    if links_first:
        api.add_note("Boats ship on Fridays", project_dir=app)
        assert notes(api, moved) == {"Quinces ship on Mondays"}
    work(recall, app, "second", day=1)
    api.link_project(app, moved)
    assert (words(api, moved), words(api, app)) == ({"first"}, {"second"})
    assert notes(api, moved) == {"Quinces ship on Mondays"}
    assert "Quinces ship on Mondays" not in notes(api, app)
    api.capture(False, project_dir=moved)
    work(recall, app, "third", day=2)
    assert words(api, app) == {"second", "third"}


def test_two_repositories_that_change_places_stay_apart(home, recall, api):
    app, next_app, retired = home / "app", home / "next", home / "retired"
    work(recall, begin(app, subject="One").folder, "one")
    work(recall, begin(next_app, subject="Two").folder, "two")
    app.rename(retired), next_app.rename(app)
    api.link_project(next_app, app), api.link_project(app, retired)
    assert (words(api, app), words(api, retired)) == ({"two"}, {"one"})


def test_a_remote_needs_no_link(home, recall, api):
    work(recall, begin(home / "old", ORCHARD).folder, "old")
    (home / "old").rename(home / "new")
    work(recall, home / "new", "new", day=1)
    [project] = api.projects().projects
    assert (project.project_path, project.remote, project.sessions) == (f"{home}/new", ORCHARD, 2)


@pytest.mark.parametrize("rule", ["exclude", "capture off"])
@pytest.mark.parametrize("named", ["old", "new"])
def test_a_rule_for_either_folder_covers_both(home, recall, api, rule, named):
    session = work(recall, home / "old", "before")
    shutil.move(home / "old", home / "new")
    api.link_project(home / "old", home / "new")
    if rule == "exclude":
        (recall.folder / "config.toml").write_text(f'exclude = ["{home / named}"]\n')
    else:
        api.capture(False, project_dir=home / named)
    session.turn("quetzal in the old folder")
    (session.path.parent / "memory").mkdir()
    (session.path.parent / "memory/MEMORY.md").write_text("quetzal")
    work(recall, home / "new", "quetzal"), work(recall, home / "other", "captured")
    assert api.search("quetzal", exact=True).count == 0
    assert (api.status().sessions, api.status().files) == (2, 2)


@pytest.mark.parametrize("rule", ["exclude", "exclude above", "capture off"])
def test_a_rule_covers_a_codex_worktree_that_is_gone(home, engine, rule):
    shop = begin(home / "clients/shop", ORCHARD).folder
    if rule == "capture off":
        engine.capture(False, str(shop))
    else:
        engine.exclude = (str(shop if rule == "exclude" else shop.parent),)
        engine.restart()
    Codex(home, home / ".codex/worktrees/4f2a/shop", remote=ORCHARD).turn("private")
    Codex(home, home / ".codex/worktrees/9c1b/shop", remote=HARBOUR).turn("public")
    assert [session.title for session in engine.sessions()] == ["public"]


def test_a_link_shares_nothing_with_a_team(home, recall, api):
    private, shared = home / "private", begin(home / "shared", ORCHARD).folder
    work(recall, private, "private"), work(recall, shared, "shared")
    recall.run("team", "join", home / "store", "--name", "dev", "--key", home / "key", "--every", 0)
    recall.run("team", "share", "--project-dir", shared, "--yes")
    api.link_project(private, shared)
    assert words(api, shared) == {"private", "shared"}
    assert api.share_project(shared).turns == 1
