"""The examples in docs/architecture.md work as written, in a copy of the code."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest
from support.damage import files_holding

ROOT = Path(__file__).resolve().parent.parent


@pytest.fixture
def code(home, recall):
    """Return a copy of the code, from which `recall` then runs."""
    copies = [shutil.copytree(ROOT / part, home / "code" / part) for part in ("client", "daemon")]
    recall.environment["PYTHONPATH"] = os.pathsep.join(map(str, copies))
    return home / "code"


def examples_under(heading):
    page = (ROOT / "docs/architecture.md").read_text()
    section = page.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return re.findall(r"```\w+\n\+?(.*?)```", section, re.S)


def add_to_list(module, name, line, above=""):
    before, opening, after = re.split(rf"(?m)^({name} = [\[{{]\n)", module.read_text())
    module.write_text(f"{before}{above}{opening}{line}{after}")


def test_a_format_is_searched_excluded_and_restored_whatever_its_files_are_called(
    home, recall, code
):
    module, line = examples_under("Adding an agent's format")
    (code / "daemon/recalld/transcripts/agents/toy.py").write_text(module)
    add_to_list(code / "client/recallctl/protocol/agents.py", "AGENTS", line)
    recall.folder.mkdir()
    (recall.folder / "config.toml").write_text('exclude = ["/work/private"]')
    (logs := home / ".toy/logs").mkdir(parents=True)
    for name, answer in (("shop", "Three."), ("private", "zzprivate")):
        said = {"at": "2026-03-02", "folder": f"/work/{name}", "ask": "Retries?", "answer": answer}
        (logs / f"{name}.log").write_text(json.dumps(said) + "\n")
    recall.run("status", "--wait")

    [hit] = recall.json("query", "retries", "--agent", "toy", "--sessions", "all")["results"]
    assert (hit["agent"], hit["projectPath"]) == ("toy", "/work/shop")
    assert re.search(r"Retries\?.*Three\.", recall.run("show", hit["recallId"]).stdout, re.S)
    assert files_holding(recall.folder, "zzprivate") == set()
    recall.run("restore", "--all", "--to", home / "copy")
    assert (home / "copy/logs/shop.log").read_bytes() == (logs / "shop.log").read_bytes()


def test_a_signal_is_weighed_and_explained(claude, recall, code):
    function, line = examples_under("Adding a ranking signal")
    add_to_list(code / "daemon/recalld/search/signals.py", "SIGNALS", line, above=function)
    claude.session().turn("Retries", "Three.")
    claude.session().turn("What is left?", "The retries.")
    recall.run("status", "--wait")

    hits = recall.json("query", "retries", "--explain", "--sessions", "all")["results"]
    assert [hit["explain"]["signals"].get("subject", 0) for hit in hits] == [1.0, 0]
