"""A whole home that a release wrote opens in this version.

For a release, record its home with: python tests/test_released_home.py PATH/TO/recallctl
"""

import json
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import pytest
from conftest import scratch_environment
from support.daemon import Recall
from support.damage import files_holding
from support.other_transcripts import Codex

SAMPLES = Path(__file__).with_name("samples") / "homes"
SHOP = "--project-dir", "/work/shop"
PASSWORD = "Quartz7Lantern"  # in forms that 0.1.0 did not mask


def live_a_little(recall, home):
    """Use most of what stores anything, and return what a later version must still have."""
    (recall.folder / "archive").mkdir(parents=True)
    (recall.folder / "archive/archive.json").write_text('{"version": 1, "machine": "laptop"}')
    claude = recall.claude
    decided, purged, forgotten, frozen, leaky = (claude.session(day=day) for day in range(5))
    decided.turn("Let's use SQLite for the job queue, because one file is easy to back up.")
    decided.turn("Always run `make check` before a release.")
    decided.subagent("a1").turn("Count the queue's tables")
    decided.side_file("tool-results/a.txt", b"three tables\n")
    purged.turn("Why do refunds round down?", "Refunds round down because of integer cents.")
    forgotten.turn("zzforgotten plans")
    frozen.turn("Rename the basket")
    leaky.turn(f"Always deploy with SMTP_PW={PASSWORD} set.")
    Codex(home, Path("/work/shop")).turn("Tune the cache")
    recall.run("status", "--wait")
    files = {name: data.decode() for name, data in claude.files().items()}
    purged.path.unlink()

    recall.run("memory", "distil", *SHOP)
    recall.run("memory", "add", "Prices are whole cents.", *SHOP)
    recall.run("memory", "add", f"The password for staging is {PASSWORD}", *SHOP)
    lessons = recall.json("memory", "list", *SHOP)["results"]
    recall.run("memory", "pin", next(each["id"] for each in lessons if "SQLite" in each["text"]))
    recall.run("resume", leaky.id, "--handoff")
    recall.run("forget", forgotten.id, "--yes")
    recall.run("capture", "off")
    frozen.turn("zzprivate")
    recall.run("capture", "on")
    recall.run("sync", "init", home / "store", "--key", home / "sync.key", "--every", "0")
    recall.run("sync")
    return {
        "files": {name: text for name, text in files.items() if forgotten.id not in name},
        "sessions": recall.json("sessions", "--sessions", "all")["results"],
        "lessons": recall.json("memory", "list", *SHOP)["results"],
    }


def record(program):
    version = subprocess.check_output([program, "--version"], text=True).split()[-1]
    home = Path(tempfile.gettempdir(), "recall-sample")
    home.mkdir()
    recall = Recall(scratch_environment(home))
    recall.command = lambda *arguments: [program, *map(str, arguments)]
    try:
        (home / "held.json").write_text(json.dumps(live_a_little(recall, home)))
    finally:
        recall.run("stop")
    shutil.rmtree(home / "recall/run")
    SAMPLES.mkdir(exist_ok=True)
    with tarfile.open(SAMPLES / f"{version}.tar.xz", "x:xz") as sample:
        sample.add(home, ".")
    shutil.rmtree(home)


@pytest.fixture(params=sorted(SAMPLES.glob("*.tar.xz")), ids=lambda path: path.name)
def held(request, home):
    with tarfile.open(request.param) as sample:
        sample.extractall(home, filter="data")
    return json.loads((home / "held.json").read_text())


def assert_whole(recall, held, restored):
    def masked(text):
        return text.replace(PASSWORD, "[masked]")

    sessions = recall.json("sessions", "--sessions", "all")["results"]
    assert [(s["sessionId"], s["title"], s["turns"]) for s in sessions] == [
        (s["sessionId"], masked(s["title"]), s["turns"]) for s in held["sessions"]
    ]
    recall.run("memory", "distil", *SHOP)
    lessons = recall.json("memory", "list", *SHOP)["results"]
    assert sorted((each["text"], each["pinned"]) for each in lessons) == sorted(
        (masked(each["text"]), each["pinned"]) for each in held["lessons"]
    )
    assert "integer cents" in recall.run("query", "refunds", *SHOP).stdout
    recall.run("restore", "--all", "--to", restored)
    assert {name: (restored / name).read_text() for name in held["files"]} == held["files"]
    assert recall.json("check", "--deep")["ok"]
    assert files_holding(recall.folder, "zzforgotten", "zzprivate") == set()


def test_it_opens_whole_and_is_cleaned_of_what_is_masked_now(held, recall, home):
    assert {"state.db", "index.db"} <= files_holding(recall.folder, PASSWORD)
    assert recall.json("status", "--wait")["problems"] == []
    holders = files_holding(recall.folder, PASSWORD, PASSWORD.lower())
    assert {Path(name).suffix for name in holders} == {".zst"}  # the archive, in either form
    assert_whole(recall, held, home / "restored")
    kept = recall.json("memory", "list", *SHOP)["results"]
    assert {each["id"] for each in kept} == {each["id"] for each in held["lessons"]}
    recall.run("sync", "init", home / "store", "--key", home / "sync.key", "--every", "0")
    assert recall.json("sync")["ok"]


def test_its_store_fills_a_new_machine(held, home):
    with Recall(scratch_environment(home / "new")) as recall:
        (home / "new").mkdir()
        recall.run("sync", "init", home / "store", "--key", home / "sync.key", "--every", "0")
        recall.run("sync")
        assert_whole(recall, held, home / "restored")


if __name__ == "__main__":
    record(sys.argv[1])
