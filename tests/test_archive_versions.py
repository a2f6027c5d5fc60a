"""An archive of each version opens whole. The samples are never regenerated."""

import hashlib
import json
import shutil
from pathlib import Path

import pytest

from recalld.archive.machine import VERSION

SAMPLES = Path(__file__).parent / "samples/archive"
OTHER_AGENTS = {
    "thumbnails": ("codex", "2026-03-02T09:01"),
    "coupon": ("gemini", "2026-03-02T09:0"),
    "stock": ("cursor", "2026-03-02T11:00"),
}


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_a_stored_sample_opens_whole(home, claude, recall, version):
    shutil.copytree(SAMPLES / str(version), recall.folder / "archive")
    status = recall.json("status", "--wait")
    assert (status["sessions"], status["turns"], status["problems"]) == (6, 14, [])
    assert recall.json("check", "--deep")["ok"]
    for question, session in {"where do retries live": "tailed", "invoices": "rewritten"}.items():
        assert recall.json("query", question)["results"][0]["sessionId"] == session
    # Only a journal's earlier version has the coupons, and only a manifest has Cursor's times.
    for question, (agent, time) in OTHER_AGENTS.items():
        [hit] = recall.json("query", question)["results"]
        assert (hit["agent"], hit["projectPath"]) == (agent, "/work/shop")
        assert hit["timestamp"].startswith(time)

    assert json.loads((recall.folder / "archive/archive.json").read_text())["version"] == VERSION
    if version > 1:  # this generation is a remnant
        recall.run("restore", "rewritten", "--generation", "2", "--to", home / "older")
        [older] = contents(home / "older").values()
        assert b"x" * 300_000 in older and older.endswith(b'"taken back"}\n')

    for plain in recall.folder.glob("archive/*/cursor/*/.newest/*.zst"):
        plain.unlink()  # a journal stands alone
    recall.run("restore", "--all", "--to", home / "out")
    sums = {path: hashlib.sha256(data).hexdigest() for path, data in contents(home / "out").items()}
    assert sums == json.loads((SAMPLES / f"{version}.json").read_text())

    for id in ("forgotten", "frozen", "new"):
        claude.session(id=id).turn("needle")
    assert [hit["sessionId"] for hit in recall.json("query", "needle")["results"]] == ["new"]
    assert [gap["projectPath"] for gap in recall.json("capture")["gaps"]] == ["/work/blog"]


def test_a_newer_archive_is_refused_untouched(claude, recall):
    archive = shutil.copytree(SAMPLES / str(VERSION), recall.folder / "archive")
    (archive / "archive.json").write_text(json.dumps({"version": VERSION + 1}))
    (recall.folder / "index.db").write_bytes(b"a newer index")
    before = contents(archive)
    claude.session().turn("hello")
    assert "upgrade recall" in recall.error("status")
    assert contents(archive) == before
    assert (recall.folder / "index.db").read_bytes() == b"a newer index"
