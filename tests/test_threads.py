"""The branch that is checked out, and the sessions on it."""

import shutil
import subprocess

import pytest
from support.repositories import Repository
from support.transcripts import START

from recalld.git import checked_out_branch
from recalld.history.threads import find_thread

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="needs git")


def test_the_branch_is_read_in_clones_worktrees_and_rebases(home):
    shop = Repository(home / "shop")
    tree = shop.worktree(home / "tree", "fix/cap")
    for checkout in (shop, tree):
        checkout.write("src/a.py", checkout.path)
        checkout.commit("Clash", START)
    assert [checked_out_branch(f"{c.path}/src") for c in (shop, tree)] == ["main", "fix/cap"]
    with pytest.raises(subprocess.CalledProcessError):
        tree.git("rebase", "main")
    assert checked_out_branch(tree.path) == "fix/cap"
    shop.git("checkout", "--detach")
    assert checked_out_branch(shop.path) is checked_out_branch(str(home)) is None


def test_a_thread_is_a_projects_sessions_on_one_feature_branch(home, claude, engine):
    shop = Repository(home / "shop")
    began = claude.session(shop.path)
    began.user("Cap the retries, on a branch")
    began.run("git switch -q -c cap")
    went_on = claude.session(shop.path, day=1, branch="cap")
    went_on.turn("Add tests")
    claude.session(shop.path, day=2).turn("Something on main")
    claude.session("/work/blog", day=3, branch="cap").turn("Another project")

    def thread():
        with engine.history() as history:
            found = find_thread(history.db, shop.path)
            ids = dict(list(history.db.execute("SELECT id, uuid FROM sessions")))
            return found and [ids[session] for session in found.sessions]

    assert thread() is None
    shop.git("checkout", "-b", "cap")
    assert thread() == [went_on.id, began.id]
    shop.git("checkout", "-b", "untouched")
    assert thread() is None
