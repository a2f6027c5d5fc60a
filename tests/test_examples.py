"""The manual's command lines run, on a history that holds what they name."""

import re
import shlex
import subprocess
from datetime import UTC, datetime, timedelta
from importlib.util import find_spec
from pathlib import Path

import pytest
from support.daemon import Recall
from support.repositories import Repository
from support.setup import Machine
from support.transcripts import Claude

ROOT = Path(__file__).resolve().parent.parent
SESSION, TURN = "5d1f0a2e-0000-4000-8000-000000000000", "9b7c44d0-0000-4000-8000-000000000000"
# These need a download, a person or a service manager, and have tests of their own.
NOT_HERE = re.compile(
    r"--semantic|--ui|ACTION|fpath|ctl --user|launchctl|ctl (ui|mcp|memory review)$"
    r"|ctl pick(?!.*--json)"
)
NEEDS_MAP = re.compile(r"memory (build|map|rules)")
_FENCED = re.compile(r"(?ms)^```\w*\n(.*?)^```")
_COMMAND = re.compile(r"(?m)^(?:\$ |  )?((?:echo .*\| )?recallctl [a-z].*)")
_IN_TABLE = re.compile(r"(?m)^\|.*?`(recallctl [a-z]+ [^`A-Z]+)`")


def examples(page):
    text = page.read_text()
    lines = [line for block in _FENCED.findall(text) for line in _COMMAND.findall(block)]
    return [line for line in lines + _IN_TABLE.findall(text) if not NOT_HERE.search(line)]


PAGES = [page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if examples(page)]


def teammates_card(machine):
    home = {"RECALL_HOME": str(machine.home / "teammate")}
    with Recall({**machine.environment, **home, "CLAUDE_CONFIG_DIR": home["RECALL_HOME"]}) as other:
        key, store = other.folder / "key", machine.home / "nas/recall-team"
        card = other.json("team", "join", store, "--name", "dev2", "--key", key)["team"]["card"]
        other.json("team", "add", machine.json("team")["card"])
        other.run("team", "sync", code=1)  # it sends, but cannot read until its card is added
        return card


def write_history(machine):
    """Return what stands in for the examples' own ids and paths."""
    machine.project.rmdir()
    repository = Repository(machine.project)
    repository.git("remote", "add", "origin", "https://example.com/acme/shop.git")
    session = machine.claude.session(str(machine.project), id=SESSION)
    session.time = datetime.now(UTC) - timedelta(hours=1)
    session.user("Move retries to the job runner, for the billing migration", uuid=TURN)
    for name in ("src/retry.py", "src/jobs.py", "src/jobs/runner.py"):
        repository.agent_writes(session, name, "".join(f"limit_{n} = {n}\n" for n in range(50)))
    repository.agent_writes(session, "src/cards.py", "def charge_card():\n    return True\n")
    commit = repository.agent_commits(session, "Cap retries")
    session.run('gh pr create --title "Cap retries"', "https://github.com/acme/shop/pull/128")
    session.reply("Retries now live in the job runner.")
    machine.claude.session(str(machine.home / "clients/acme")).turn("Send the invoice")
    machine.claude.session(str(machine.home / "old/shop")).turn("Sketch the basket")
    Claude(machine.home / "backup").session("/old/shop").turn("Sketch the till")
    for folder in ("nas", ".local/share/bash-completion/completions", ".config/fish/completions"):
        (machine.home / folder).mkdir(parents=True)
    machine.claude.session(str(machine.project)).turn(
        "DB_PASSWORD=Vx7qLm2Zt9Rw", "Saw Qe4tBn8Hs1Kd"
    )
    (machine.project / "leaked-key.txt").write_text("Qe4tBn8Hs1Kd\n")
    note = machine.json("memory", "add", "Prices are whole cents.", cwd=machine.project)["id"]
    return {
        r"\b4f1c9ab\b": commit[:7],
        r"\b3f9a0c11\b": lambda _: machine.json("secrets")["results"][0]["id"],
        r"\b[nl]3f9a\w*": note,
        r"(?:/mnt/nas|s3://[\w-]+)": "~/nas",
        "/home/dev/shop": "~/shop",
        r"dev2:age1\.\.\.": lambda _: teammates_card(machine),
        # Later examples need the session, and capture.
        "^recallctl forget": "recallctl forget --dry-run",
        "^recallctl secrets remove": "recallctl secrets remove --dry-run",
        "^recallctl capture off[^#]*": r"\g<0> && recallctl capture on ",
    }


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_succeed(page, home):
    has_map = find_spec("ast_grep_py")
    runnable = [line for line in examples(page) if has_map or not NEEDS_MAP.search(line)]
    with Machine(home) as machine:
        program = machine.bin / "recallctl"
        program.write_text(f'#!/bin/sh\nexec {shlex.join(machine.command())} "$@"\n')
        program.chmod(0o700)
        stand_ins, failures = write_history(machine), {}
        for example in runnable:
            line = example
            for pattern, value in stand_ins.items():
                line = re.sub(pattern, value, line)
            done = subprocess.run(
                ["/bin/sh", "-c", line],
                env={**machine.environment, "CLAUDE_CODE_SESSION_ID": SESSION[:-1] + "1"},
                cwd=machine.project,
                input="y\n" * 9,
                capture_output=True,
                text=True,
                timeout=300,
            )
            if done.returncode:
                failures[example] = done.stderr or done.stdout
        assert failures == {}
    if runnable != examples(page):
        pytest.skip("the map's examples need the extra `map`; the others passed")
