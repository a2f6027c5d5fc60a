"""Projects, times and the other filters."""

import shutil
import subprocess
from datetime import UTC, datetime

import pytest

from recalld.errors import BadRequest
from recalld.times import format_time, to_millis
from recalld.when import find_period, parse_when, parse_zone

NOW = datetime(2026, 3, 30, 1, 30, tzinfo=UTC)  # the day after Paris changed its clocks


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    subprocess.run(["git", "-C", folder, *identity, *arguments], check=True, capture_output=True)


def repository(folder):
    (folder / "src").mkdir(parents=True)
    git(folder, "init")
    git(folder, "commit", "--allow-empty", "-m", "start")
    return folder


@pytest.mark.parametrize(
    ("text", "zone", "expected"),
    [
        ("2026-03-02", "UTC", "2026-03-02T00:00"),
        ("2026-03-02", "Europe/Paris", "2026-03-01T23:00"),
        ("2026-03-02 09:30", "-05:00", "2026-03-02T14:30"),
        ("2026-03-02T09:30:00Z", "Asia/Tokyo", "2026-03-02T09:30"),
        ("today", "Europe/Paris", "2026-03-29T22:00"),
        ("Yesterday", "Europe/Paris", "2026-03-28T23:00"),
        ("today", "-0500", "2026-03-29T05:00"),
        ("last week", "Europe/Paris", "2026-03-23T01:30"),
        ("3 days ago", "UTC", "2026-03-27T01:30"),
        ("1h ago", "UTC", "2026-03-30T00:30"),
        ("2w", "UTC", "2026-03-16T01:30"),
        ("90s", "UTC", "2026-03-30T01:28"),
        ("last month", "UTC", "2026-02-28T01:30"),
        ("past hour", "UTC", "2026-03-30T00:30"),
        ("9999-12-31", "UTC", "9999-01-01T00:00"),
        ("this week", "Europe/Paris", "2026-03-29T22:00"),
        ("this month", "Europe/Paris", "2026-02-28T23:00"),
        ("Friday", "UTC", "2026-03-27T00:00"),
        ("in December", "UTC", "2025-12-01T00:00"),
        ("two weeks ago", "UTC", "2026-03-16T01:30"),
        ("last 3 days", "UTC", "2026-03-27T01:30"),
        ("昨日", "Asia/Tokyo", "2026-03-28T15:00"),
    ],
)
def test_times(text, zone, expected):
    assert format_time(parse_when(text, "since", parse_zone(zone), NOW)).startswith(expected)


@pytest.mark.parametrize(
    "words",
    [
        *("now", "today", "this week", "last year", "March", "Monday", "past month", "an hour ago"),
        *("2w", "1.5 hours", "a few days ago", "2026-03-02", "2026-03-02T09:30Z", "3日前"),
    ],
)
def test_a_flag_and_a_question_know_the_same_words(words):
    (start, end), rest = find_period(f"what failed since {words}?", NOW)
    assert start <= parse_when(words, "since", UTC, NOW) <= to_millis(NOW) < end
    assert rest.split() == ["what", "failed", "?"]


@pytest.mark.parametrize(
    "text",
    [
        *("timeout after 30s", "a last minute change", "since a second request fails"),
        *("2026-03-02T09:30:00Z ERROR refused", "on 2026-13-45", "since now it fails"),
    ],
)
def test_amounts_and_stamps_in_a_question_are_no_period(text):
    assert find_period(text, NOW) == (None, text)


@pytest.mark.parametrize(
    "text", ["", "soon", "2026-13-01", "01/02/2026", "5 parsecs", "9" * 30 + "y"]
)
def test_a_bad_time_is_named(text):
    with pytest.raises(BadRequest, match=f"since: cannot read '{text}'"):
        parse_when(text, "since", UTC)


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_a_project_is_a_repository_also_after_it_is_deleted(home, claude, engine):
    shop = repository(home / "shop")
    nested, clone = repository(shop / "vendor/lib"), repository(home / "clone")
    git(shop, "worktree", "add", home / "hotfix")
    git(shop, "remote", "add", "origin", "https://me:hunter2@example.com/acme/shop.git")
    git(clone, "remote", "add", "origin", "git@example.com:acme/shop")
    folders = [shop, shop / "src", home / "hotfix", shop / "deleted", clone]
    ours = {claude.session(cwd=str(folder)).turn("needle") for folder in folders}
    theirs = claude.session(cwd=str(nested)).turn("needle")

    for _ in ("while it exists", "after it is gone and the index is rebuilt"):
        for folder in (shop / "src", home / "hotfix"):
            assert set(engine.turns("needle", project_dir=str(folder))) == ours
        assert engine.turns("needle", project_dir=str(nested)) == [theirs]
        for folder in (shop, home / "hotfix"):
            shutil.rmtree(folder, ignore_errors=True)
        engine.restart(without_index=True)
    assert not any("hunter2" in path.read_text() for path in engine.folder.rglob("manifest.json"))


@pytest.mark.parametrize(
    ("root", "others"),
    [
        (
            "/gone/shop",
            ["/gone/shop/src", "/gone/shop/.worktrees/a/b", "/gone/shop/.claude/worktrees/w"],
        ),
        ("D:\\Shop", ["d:\\shop\\src", "D:\\Shop\\.claude\\worktrees\\w\\src"]),
    ],
)
def test_folders_that_never_existed_here_fold_by_name(claude, engine, root, others):
    for folder in [*others, root]:
        claude.session(cwd=folder).turn("needle")
        engine.sync()
    claude.session(cwd=root + "-2").turn("needle")
    results = engine.search("needle", project_dir=others[0]).results
    assert [hit.project_path for hit in results] == [root] * (len(others) + 1)


def test_projects_whose_folder_names_collide_are_told_apart(claude, engine):
    turns = {
        cwd: claude.session(cwd=cwd).turn("needle")
        for cwd in ["/x/a-b", "/x/a/b", "/x/日", "/x/本"]
    }
    assert {cwd: engine.turns("needle", project_dir=cwd) for cwd in turns} == {
        cwd: [turn] for cwd, turn in turns.items()
    }


def test_a_home_folder_does_not_swallow_projects(claude, engine):
    claude.session(cwd="/home/dev").turn("needle")
    claude.session(cwd="/home/dev/shop").turn("needle")
    assert len(engine.projects()) == 2


def test_the_project_follows_a_relocation_but_not_the_shell(claude, engine):
    session = claude.session()
    session.turn("needle one")
    session.cwd = "/tmp/scratch"
    session.turn("needle two")
    session.note("relocated", relocatedCwd="/work/blog")
    moved = session.turn("needle three")
    assert len(engine.turns("needle", project_dir="/work/shop")) == 2
    assert engine.turns("needle", project_dir="/work/blog") == [moved]


def test_a_turn_begun_in_another_repository_belongs_to_that_one(claude, engine, home):
    shop, blog = home / "shop", home / "blog"
    for repository in (shop, blog):
        (repository / ".git").mkdir(parents=True)
    session = claude.session(str(shop / "src"))
    turns = []
    for cwd in (shop / "src", shop, blog, shop / "src"):
        session.cwd = str(cwd)
        turns.append(session.turn("needle"))
    engine.sync()
    (blog / ".git").rmdir()
    for without_index in (False, True):
        engine.restart(without_index)
        assert engine.turns("needle", project_dir=str(blog)) == [turns[2]]
        assert set(engine.turns("needle", project_dir=str(shop))) == {*turns} - {turns[2]}


def test_filters_that_leave_nothing_are_named(claude, engine):
    claude.session().turn("needle")
    assert engine.search("thread", branch="main").notes == []
    notes = engine.search("needle", branch="nope", since="2026-01-01").notes
    assert notes == ["No turn here passes the filters (since, branch)."]


def test_a_folder_with_no_history_widens_only_on_request(claude, engine):
    claude.session().turn("needle")
    widened = engine.search("needle", project_dir="/work/new", all_outside_projects=True)
    assert (widened.scope, widened.count) == ("all", 1)
    assert "/work/new is no project" in widened.notes[0]
    asked = engine.search("needle", project_dir="/work/new")
    assert (asked.scope, asked.count) == ("project", 0)


def test_filters(claude, engine):
    old, new = claude.session(day=0), claude.session(day=5, branch="feature")
    a = old.turn("needle")
    b = new.turn("needle")
    new.compact("first")
    c = new.turn("needle")
    new.compact("second")
    d = new.turn("needle")

    def found(**filters):
        return set(engine.turns("needle", **filters))

    start_of_b = "2026-03-07T09:00:01Z"
    assert (
        found(since=start_of_b) == found(branch="feature") == found(sessions_limit=1) == {b, c, d}
    )
    assert found(until=start_of_b) == found(until=start_of_b, sessions_limit=1) == {a}
    assert found(sessions="this", session_id=old.id) == {a}
    assert found(since_last_compactions=1) == {a, d}
    assert found(since_last_compactions=2) == {a, c, d}
    assert found(since_last_compactions=3) == found(agent="claude") == {a, b, c, d}
    assert found(agent="codex") == found(branch="' OR 1 --") == set()
    assert engine.search("needle", branch="feature").sessions == 1
