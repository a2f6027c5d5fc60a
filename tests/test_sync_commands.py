"""Sync as a user meets it: real daemons, with a folder as the store."""

import json
import shutil
from contextlib import ExitStack

import pytest
from conftest import scratch_environment
from support import claude_code, cut_off
from support.daemon import Recall, eventually
from support.damage import files_under
from support.other_transcripts import LegacyGemini, undated
from support.repositories import Repository


@pytest.fixture
def machine(home):
    with ExitStack() as stack:

        def start(name, every=0):
            (home / name).mkdir()
            environment = scratch_environment(home / name)
            environment["CLAUDE_CONFIG_DIR"] = str(home / name / ".claude")
            recall = stack.enter_context(Recall(environment))
            (recall.root / "projects").mkdir(parents=True)
            arguments = "init", home / "store", "--key", home / "sync.key", "--every", every
            recall.name = recall.json("sync", *arguments)["machine"]
            return recall

        yield start


def clone(folder, remote):
    repository = Repository(folder)
    repository.git("remote", "add", "origin", remote)
    return repository


def found(recall, text, *flags, **options):
    return recall.json("query", text, *flags, **options)["results"]


def test_sync_says_how_to_set_it_up(recall):
    assert "sync is not set up; run `recallctl sync init" in recall.error("sync")
    assert "must not be empty" in recall.error("sync", "init", "", "--key", "k", code=2)
    assert "nowhere else" in recall.error("forget", "x", "--everywhere", "--yes", code=2)
    assert recall.json("status")["sync"] is None


def test_the_daemon_syncs_unasked_also_after_a_restart(machine):
    laptop, desktop = machine("laptop", every=1), machine("desktop", every=1)
    laptop.run("stop")
    laptop.claude.session().turn("Move retries to the job runner")
    laptop.run("start")
    with desktop.client() as client:
        eventually(lambda: client.search("retries").results, seconds=60)
    assert f"[on {laptop.name}]" in desktop.run("query", "retries").stdout
    assert "[on " not in laptop.run("query", "retries").stdout

    assert laptop.json("sync", "off") == {"wasOn": True}
    assert laptop.json("status")["sync"] is None
    assert not list((laptop.folder / "sync").iterdir())


def test_status_and_doctor_show_the_lag_and_what_is_wrong(machine, home):
    laptop = machine("laptop")
    (session := laptop.claude.session()).turn("Anything")

    def verdicts():
        with laptop.client() as client:
            findings = client.doctor().findings
        return [(f.level, f.message) for f in findings if f.check == "sync"]

    assert laptop.json("status", "--wait")["sync"]["unsent"] == session.path.stat().st_size
    assert "to send, never synced" in laptop.run("status").stdout
    assert [level for level, _ in verdicts()] == ["warning"]
    assert laptop.run("sync").stdout.startswith("Sent 3 objects")
    laptop.run("stop")
    assert "nothing to send, last synced 20" in laptop.run("status").stdout
    assert verdicts() == [("ok", f"syncs to {home / 'store'}")]

    (home / "store").rename(home / "unmounted")
    (home / "sync.key").chmod(0o644)
    assert "is its disk mounted?" in laptop.error("sync")
    assert "is its disk mounted?" in laptop.json("status")["problems"][0]
    [(_, key), (level, store)] = verdicts()
    assert "others can read the key" in key and level == "problem" and "mounted" in store


def test_one_repository_on_two_machines_is_one_project(machine, home):
    laptop, desktop = machine("laptop"), machine("desktop")
    there = clone(home / "laptop/shop", "ssh://git@example.com:2222/acme/shop.git")
    here = clone(home / "desktop/code/webshop", "https://example.com/acme/shop")
    other = clone(home / "laptop/blog", "git@example.com:acme/blog.git")
    (session := laptop.claude.session(there.path)).turn("Move retries to the job runner")
    laptop.claude.session(other.path).turn("Retries of the feed reader")
    laptop.run("memory", "add", "Deploys need the VPN.", cwd=there.folder)
    laptop.run("sync")
    shutil.rmtree(there.folder)
    desktop.run("sync")

    def notes(recall, *flags, **options):
        lessons = recall.json("memory", "list", *flags, **options)["results"]
        return {note["text"]: note["id"] for note in lessons if note["kind"] == "note"}

    [hit] = found(desktop, "retries", "--sessions", "project", cwd=here.folder)
    assert (hit["sessionId"], hit["machine"]) == (session.id, laptop.name)
    note = notes(desktop, cwd=here.folder)["Deploys need the VPN."]

    restored = desktop.json("restore", session.id, cwd=here.folder)
    continued = desktop.claude.session(here.path, day=1, id=session.id)
    assert continued.path.read_bytes() == session.path.read_bytes()
    assert restored["resume"] == f"cd {here.path} && claude --resume {session.id}"
    continued.turn("Now add jitter")
    for _ in ("as it grew", "rebuilt"):
        status = desktop.json("status", "--wait")
        assert (status["projects"], status["sessions"], status["turns"]) == (2, 2, 3)
        assert len(found(desktop, "retries", "--sessions", "project", cwd=here.folder)) == 1
        [listed] = desktop.json("sessions", "--sessions", "project", cwd=here.folder)["results"]
        assert (listed["machine"], listed["turns"]) == (desktop.name, 2)
        desktop.run("reindex")

    desktop.run("memory", "drop", note)
    desktop.run("sync"), laptop.run("sync")
    assert not notes(laptop, "--all")
    assert "no copy from 'nas'" in laptop.error("restore", session.id, "--machine", "nas")
    assert laptop.json("restore", session.id, "--machine", laptop.name)["unchanged"] == 1
    assert laptop.json("restore", session.id)["restored"] == 1
    assert session.path.read_bytes() == continued.path.read_bytes()


def test_another_machines_rewritten_chat_is_restored_as_it_last_was(machine, home):
    laptop, desktop = machine("laptop"), machine("desktop")
    remote = "git@example.com:acme/shop.git"
    there, here = clone(home / "laptop/shop", remote), clone(home / "desktop/webshop", remote)
    chat = LegacyGemini(home / "laptop", there.folder)
    for prompt in ("Plant the alder", "Plant the birch"):
        chat.turn(prompt)
        laptop.json("status", "--wait")
    laptop.run("sync"), desktop.run("sync")

    assert len(found(desktop, "plant", "--sessions", "project", cwd=here.folder)) == 2
    [file] = desktop.json("restore", chat.id, cwd=here.folder)["files"]
    restored = home / "desktop/.gemini/tmp/webshop/chats" / chat.path.name
    assert file["path"] == str(restored)
    assert undated(restored.read_bytes()) == undated(chat.path.read_bytes())


def test_claude_code_resumes_another_machines_session(machine, home):
    if reason := cut_off.why_unavailable():
        pytest.skip(reason)
    claude_code.install()
    laptop, desktop = machine("laptop"), machine("desktop")
    remote, id = "git@example.com:acme/shop.git", "6f1c2d3e-0000-4000-8000-000000000001"
    there, here = clone(home / "laptop/shop", remote), clone(home / "desktop/web🛒", remote)
    (home / "link").symlink_to(here.folder)
    first = claude_code.ClaudeCode(home / "laptop", there.folder)
    first.run("-p", "Which ledger store?", "--session-id", id, script=["Postgres it is."])
    laptop.run("sync")
    shutil.rmtree(there.folder)
    desktop.run("sync")
    desktop.run("restore", id, "--project-dir", home / "link")

    # --continue looks only in the folder of the project that it is started in.
    second = claude_code.ClaudeCode(home / "desktop", here.folder)
    for flags in (["--continue"], ["--resume", id]):
        [request] = second.run("-p", "Go on", *flags, script=["Going on."]).requests
        assert "Postgres it is." in json.dumps(request["messages"])
    status = desktop.json("status", "--wait")
    assert (status["projects"], status["sessions"], status["turns"]) == (1, 1, 3)


def test_forget_stays_local_unless_everywhere_is_confirmed(machine, home):
    laptop, desktop = machine("laptop"), machine("desktop")
    (session := laptop.claude.session()).turn("The codename is quetzal")
    laptop.run("sync"), desktop.run("sync")
    assert "keep their copies" in laptop.run("forget", session.id, "--yes").stdout
    refused = laptop.run("forget", session.id, "--everywhere", input="n\n", code=1)
    assert "on every machine" in refused.stderr and "seven days" in refused.stdout
    laptop.run("sync"), desktop.run("sync")
    assert not found(laptop, "quetzal") and found(desktop, "quetzal")

    assert "was forgotten" in laptop.error("restore", session.id[:8])
    laptop.run("forget", session.id[:8], "--everywhere", input="y\n")  # as it was listed
    laptop.run("sync"), desktop.run("sync")
    assert not found(desktop, "quetzal")
    assert not any(b"quetzal" in data for data in files_under(desktop.folder).values())
    assert not list(desktop.folder.glob("archive/*/claude/*"))
    assert list(home.glob("store/*/??/*/*/*.age"))


def test_a_lost_archive_comes_back_unasked_under_its_name_and_with_its_tombstones(machine):
    laptop = machine("laptop", every=1)
    purged, forgotten, unsent = (laptop.claude.session() for _ in range(3))
    purged.turn("Only in the store: hazel"), forgotten.turn("The codename is quetzal")
    laptop.run("sync"), laptop.run("forget", forgotten.id, "--yes"), laptop.run("sync")
    laptop.run("stop")
    purged.path.unlink()
    unsent.turn("Only in the source: walnut")
    shutil.rmtree(laptop.folder / "archive")

    eventually(lambda: found(laptop, "hazel"), seconds=60)
    laptop.run("sync"), laptop.run("check", "--deep")
    assert [hit["machine"] for hit in found(laptop, "hazel walnut quetzal")] == [laptop.name] * 2


def test_a_lost_marker_does_not_make_a_machine_take_anothers_name(machine):
    laptop, desktop = machine("laptop"), machine("desktop")
    laptop.claude.session().turn("Anything")
    laptop.run("sync"), desktop.run("sync"), desktop.run("stop")
    (desktop.folder / "archive/archive.json").unlink()
    desktop.run("sync")
    assert desktop.json("status")["sync"]["machine"] == desktop.name


def test_a_copied_home_is_told_how_to_get_its_own_name(machine, home):
    laptop = machine("laptop")
    laptop.claude.session().turn("Before the copy")
    laptop.run("sync"), laptop.run("stop")
    shutil.copytree(laptop.folder, home / "copy/recall")
    laptop.claude.session().turn("Afterwards: hazel")
    laptop.run("sync")
    with Recall(scratch_environment(home / "copy")) as copy:
        copy.claude.session().turn("On the copy: walnut")
        assert "`recallctl sync rename`" in copy.error("sync")
        name = copy.json("sync", "rename")["machine"]
        copy.run("sync"), laptop.run("sync")
        assert [hit["machine"] for hit in found(laptop, "walnut")] == [name]
        assert [hit["machine"] for hit in found(copy, "hazel")] == [laptop.name]
        assert len(found(copy, "Before", "--exact")) == 1
