"""A team as its members meet it: real daemons, with a folder as the store."""

import json
import shutil
import subprocess
import sys
from contextlib import ExitStack

import pytest
from conftest import scratch_environment
from support.daemon import Recall, eventually

from recallctl import RequestError

SHOP = "/work/shop"


@pytest.fixture
def member(home):
    with ExitStack() as stack:

        def join(name, folder, every=0):
            (home / folder).mkdir()
            recall = stack.enter_context(Recall(scratch_environment(home / folder)))
            recall.session = recall.claude.session(SHOP)
            flags = "--name", name, "--key", home / f"{name}.key", "--every", every
            recall.card = recall.json("team", "join", home / "shared", *flags)["team"]["card"]
            recall.api = stack.enter_context(recall.client())
            return recall

        yield join


def pieces(home):
    return list(home.glob("shared/*/*/*/*.age"))


def test_from_joining_to_leaving(member, home):
    sharer, reader = member("sharer", "a"), member("reader", "b", every=1)
    sharer.session.user("We decided to move retries to the job runner. Never use quetzal.")
    sharer.session.run("pytest", "KeyError: quetzal is gone", failed=True)
    sharer.session.edit(f"{SHOP}/jobs.py", "quetzal", "runner")
    sharer.session.run("pytest", "1 passed")
    reader.session.turn("Tune the cache")
    sharer.run("team", "add", reader.card), reader.api.add_teammate(sharer.card)
    refused = sharer.run("team", "share", "--project-dir", SHOP, input="n\n", code=1)
    assert "1 turn in 1 session, for reader and" in refused.stdout
    assert eventually(lambda: sharer.api.sync_team().ok) and not pieces(home)
    sharer.run("team", "share", "--project-dir", SHOP, input="y\n")
    assert sharer.run("team", "sync").stdout.startswith("Sent 2 objects")
    modes = {
        (path.is_dir(), path.stat().st_mode & 0o777) for path in (home / "shared/sharer").rglob("*")
    }
    assert modes == {(True, 0o755), (False, 0o644)}  # teammates are other users

    [hit] = eventually(lambda: reader.api.search("why move retries", team=True).results)
    printed = reader.run("query", "--team", "retries").stdout
    short = f"{sharer.session.id[:8]}:{hit.recall_id.split(':')[1][:8]}"
    assert "[by sharer]" in printed and short in printed
    shown = reader.run("show", short).stdout
    assert "by sharer" in shown and "KeyError: quetzal is gone" in shown
    assert "[by sharer]" in reader.run("query", "--team", "--show", "titles").stdout
    assert reader.api.turn(hit.recall_id).author == "sharer"
    assert "1 turn from 1 teammate" in reader.run("status").stdout
    with pytest.raises(RequestError, match="thinking is never shared"):
        reader.api.search("retries", team=True, fields=["thinking"])

    event = {"session_id": "new", "cwd": SHOP}
    failure = {"tool_name": "Bash", "tool_input": {"command": "pytest"}}
    events = [
        {"hook_event_name": "SessionStart", "source": "startup"},
        {"hook_event_name": "UserPromptSubmit", "prompt": "why did we move retries to the runner"},
        {"hook_event_name": "PostToolUseFailure", "error": "KeyError: quetzal is gone", **failure},
    ]

    def unasked(api):
        return [
            *(api.hook(event | more) for more in events),
            api.search("retries"),
            api.sessions(),
            api.lessons(project_dir=SHOP),
            api.resume(project_dir=SHOP),
            api.digest(since="2026-01-01"),
        ]

    assert "quetzal" in repr(unasked(sharer.api)[:3])
    assert "quetzal" not in repr(unasked(reader.api))

    assert "beyond reach" in sharer.run("forget", sharer.session.id, "--yes").stdout
    assert not pieces(home)
    eventually(lambda: not reader.api.search("retries", team=True).results)
    assert "need separate targets" in reader.error("sync", "init", home / "shared/b", "--key", "k")
    assert "beyond reach" in reader.run("team", "leave").stdout
    assert "you are in no team" in reader.error("query", "--team", "retries")
    assert reader.api.status().team is None and not (home / "shared/reader").exists()


def test_a_lost_archive_withdraws_all_rather_than_share_what_was_forgotten(member, home):
    sharer = member("sharer", "a")
    sharer.session.turn("The codename is quetzal")
    sharer.claude.session(SHOP).turn("Move retries to the job runner")
    sharer.run("forget", sharer.session.id, "--yes")
    sharer.run("team", "share", "--project-dir", SHOP, "--yes"), sharer.run("team", "sync")
    assert len(pieces(home)) == 1
    sharer.run("stop")
    shutil.rmtree(sharer.folder / "archive")
    sharer.run("team", "sync")
    assert not pieces(home) and sharer.json("team")["projects"] == []


def test_forgetting_everywhere_withdraws_what_a_lost_machine_shared(member, home):
    lost, new = member("sharer", "lost"), member("sharer", "new")
    lost.session.turn("The codename is quetzal")
    lost.api.status(wait=True)
    lost.api.share_project(SHOP, confirm=True), lost.api.sync_team()
    for recall in (lost, new):
        recall.api.init_sync(home / "backup", home / "sharer.key", every=0), recall.api.sync()
    lost.run("stop")
    assert pieces(home)

    (home / "shared").rename(home / "away")
    notes = new.api.forget(lost.session.id, everywhere=True, confirm=True).notes
    assert any("shared objects are left" in note for note in notes)
    (home / "away").rename(home / "shared")
    assert new.api.sync_team().deleted == 1 and not pieces(home)


def test_no_library_of_sync_loads_before_it_is_set_up():
    script = """
import json, sys
import recalld.process.server
print(json.dumps(list(sys.modules)))
"""
    loaded = set(json.loads(subprocess.check_output([sys.executable, "-c", script])))
    assert "recalld.team.service" in loaded
    assert not loaded & {"obstore", "pyrage", "cryptography"}


def test_what_is_edited_out_is_taken_back_unasked(member, home):
    sharer, reader = member("sharer", "a"), member("reader", "b")
    sharer.session.turn("Deploy with the quetzal password")
    sharer.session.subagent("a1").turn("Look at retries")  # its pieces hold the title too
    sharer.api.add_teammate(reader.card), reader.api.add_teammate(sharer.card)
    sharer.run("team", "share", "--project-dir", SHOP, "--yes")
    sharer.api.sync_team(), reader.api.sync_team()
    assert reader.api.search("quetzal", team=True).results

    shared = set(pieces(home))
    path = sharer.session.path
    path.write_bytes(path.read_bytes().replace(b"quetzal", b"usual"))
    eventually(lambda: not any(piece.exists() for piece in shared))
    sharer.api.sync_team(), reader.api.sync_team()
    assert not reader.api.search("quetzal", team=True).results
    assert reader.api.search("usual password", team=True).results


@pytest.mark.parametrize("then", ["it is named", "it is removed", "its folder is excluded"])
def test_what_turns_out_to_be_private_is_taken_back(member, then):
    sharer, reader = member("sharer", "a"), member("reader", "b")
    sharer.session.turn("Tune the cache")
    sharer.session.turn("Go on")
    sharer.session.cwd = f"{SHOP}/payroll"
    sharer.session.turn("Try Vx7qLm2Zt9Rw on the cache")
    sharer.api.add_teammate(reader.card), reader.api.add_teammate(sharer.card)
    sharer.run("team", "share", "--project-dir", SHOP, "--yes")

    def received():
        sharer.api.sync_team(), reader.api.sync_team()
        return " ".join(hit.text for hit in reader.api.search("cache", team=True).results)

    assert "Vx7q" in received()
    if then == "it is named":
        sharer.claude.session("/work/blog").turn("DB_PASSWORD=Vx7qLm2Zt9Rw")
    elif then == "it is removed":
        sharer.api.remove_secret(value="Vx7qLm2Zt9Rw", confirm=True)
    else:
        (sharer.folder / "config.toml").write_text('exclude = ["payroll"]')
    assert "Tune the cache" in (text := received()) and "Vx7q" not in text
