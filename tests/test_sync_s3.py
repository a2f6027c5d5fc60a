"""Sync against a real S3 server: kills, outages, credentials and what an append costs."""

import os
import random
import signal
import stat
from contextlib import ExitStack, suppress

import pytest
from conftest import scratch_environment
from support.daemon import Recall, eventually
from support.damage import files_under
from support.machines import archived
from support.seaweed import BUCKET, NO_WEED, WEED, Link, Seaweed

from recallctl.protocol.lock import is_locked
from recallctl.protocol.paths import Home

pytestmark = pytest.mark.skipif(not WEED, reason=NO_WEED)


@pytest.fixture(scope="module")
def seaweed():
    with Seaweed() as seaweed:
        yield seaweed


@pytest.fixture
def target(home):
    return f"s3://{BUCKET}/{home.name}"


@pytest.fixture
def machine(home, seaweed, target):
    """Each has its own link to the server. Its daemon runs before any AWS_* variable is set."""
    with ExitStack() as stack:

        def start(name, init=True, every=0):
            (home / name).mkdir()
            link = stack.enter_context(Link(seaweed.port))
            recall = stack.enter_context(Recall(scratch_environment(home / name)))
            recall.link, recall.variables = link, seaweed.variables(link.port)
            (recall.root / "projects").mkdir(parents=True)
            recall.run("start")
            if init:
                arguments = "init", target, "--key", home / "sync.key", "--every", every
                recall.name = recall.json("sync", *arguments, env=recall.variables)["machine"]
            return recall

        yield start


def interrupt(recall, requests, kill):
    """Let a sync make some requests, then kill its daemon or take the server away."""
    pid = recall.json("start")["pid"]

    def kill_daemon():
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)

    recall.link.allowance, recall.link.on_cut = requests, kill_daemon if kill else lambda: None
    error = recall.error("sync")
    recall.link.allowance = None
    if kill:
        eventually(lambda: not is_locked(Home(recall.folder)))
    else:
        assert "cannot reach http://127.0.0.1" in error


def test_three_homes_converge_through_kills_and_outages(machine, home):
    chance = random.Random(10)
    homes = [machine(name) for name in ("one", "two", "three")]
    sessions = {recall: [] for recall in homes}
    for round in range(3):
        for number, recall in enumerate(homes):
            sessions[recall] += [recall.claude.session(f"/work/p{number}") for _ in range(2)]
            for session in sessions[recall]:
                session.turn(f"Round {round}", chance.randbytes(2000).hex())
            sessions[recall][-1].side_file("tool-results/x.bin", chance.randbytes(3 << 19 << round))
            # Early in the last round's pass it is sending; late in the others' it is fetching.
            requests = (3 + 2 * number, 12 + number, 22 + 3 * number)[round]
            interrupt(recall, requests, kill=(round + number) % 2 == 0)
    for recall in [*homes, *homes[:2]]:
        recall.run("sync")

    sources = {name: data for recall in homes for name, data in recall.claude.files().items()}
    for recall in homes:
        assert recall.json("sync")["uploaded"] == 0
        assert sorted(archived(recall.folder / "archive").values()) == sorted(sources.values())
        assert recall.json("check", "--deep")["ok"]
        status = recall.json("status")
        assert (status["turns"], status["problems"], status["sync"]["unsent"]) == (36, [], 0)
        written = [path for method, path in recall.link.requests if method != "GET"]
        assert all(path.startswith(f"/{BUCKET}/{home.name}/{recall.name}/") for path in written)
        pieces = [path for path in written if "/0000" in path]
        assert len(pieces) == len(set(pieces)) > 0  # nothing was sent twice
        recall.run("stop")
        recall.folder.rename(recall.folder.with_name("lost"))

    new = machine("new")
    new.run("sync")
    new.run("restore", "--all")
    assert new.claude.files() == sources


def test_the_background_sync_resumes_after_an_outage(machine):
    laptop = machine("laptop", every=1)
    laptop.link.allowance = 0
    (session := laptop.claude.session()).turn("Written offline")
    with laptop.client() as client:
        eventually(lambda: client.status().problems)
        status = client.status(wait=True)
        assert status.problems[0].startswith("sync: cannot reach")
        assert status.sync.unsent == session.path.stat().st_size
        laptop.link.allowance = None
        eventually(lambda: not ((status := client.status()).sync.unsent or status.problems))


def test_appending_1_kb_to_100_mb_sends_under_100_kb(machine):
    laptop, chance = machine("laptop"), random.Random(1)
    session = laptop.claude.session()
    session.turn("Start")
    for _ in range(100):  # records that are archived, and cost the index nothing
        session.note("file-history-snapshot", snapshot=chance.randbytes(500_000).hex())
    assert laptop.json("sync")["uploadedBytes"] > 50_000_000

    laptop.link.requests.clear()
    assert laptop.json("sync")["uploaded"] == 0
    assert {method for method, _ in laptop.link.requests} == {"GET"}
    before = laptop.link.sent_bytes
    session.user(chance.randbytes(512).hex())
    assert laptop.json("sync")["uploaded"] == 2
    assert 1000 < laptop.link.sent_bytes - before < 100_000


def test_a_team_shares_and_withdraws_through_an_outage(machine, seaweed, target, home):
    sharer, reader = machine("sharer", init=False), machine("reader", init=False)
    with sharer.client() as sharing, reader.client() as reading:
        cards = [
            client.join_team(target, home / name, name, every=0, environment=variables).team.card
            for client, name, variables in (
                (sharing, "a", sharer.variables),
                (reading, "b", reader.variables),
            )
        ]
        sharing.add_teammate(cards[1]), reading.add_teammate(cards[0]), reading.sync_team()
        for _ in range(9):
            sharer.claude.session().turn("Move retries to the job runner")
        sharing.status(wait=True), sharing.share_project("/work/shop", confirm=True)
        sharer.link.allowance = 5
        assert "cannot reach" in sharer.error("team", "sync")
        sharer.link.allowance = None
        assert 1 < sharing.sync_team().uploaded < 10
        assert reading.sync_team().ok and reading.search("retries", team=True).count == 9

        sharing.withdraw_project("/work/shop")
        assert len(seaweed.store(home.name).list().collect()) == 2  # the heads
        assert sharing.leave_team().removed
        assert reading.sync_team().ok and reading.search("retries", team=True).count == 0
    written = [path for method, path in sharer.link.requests if method != "GET"]
    assert all(path.startswith(f"/{BUCKET}/{home.name}/a/") for path in written)


def test_credentials_are_checked_at_once_and_never_shown(machine, seaweed, target, home):
    laptop = machine("laptop", init=False)
    init = "sync", "init", target, "--key", home / "sync.key", "--every", 0
    said = []

    def refusal(*arguments, **changes):
        said.append(laptop.error(*arguments, env=laptop.variables | changes))
        return said[-1]

    assert "no credentials" in refusal(*init, AWS_SECRET_ACCESS_KEY="")
    assert not laptop.link.requests
    assert "refused the credentials" in refusal(*init, AWS_SECRET_ACCESS_KEY="wrong-secret")
    assert "refused the credentials" in refusal(*init, AWS_ACCESS_KEY_ID="wrong-id")
    assert "has no bucket absent" in refusal(*init[:2], "s3://absent/x", *init[3:])
    assert laptop.json("status")["sync"] is None and not (home / "sync.key").exists()

    said.append(laptop.run(*init, env=laptop.variables).stdout)
    refusal(*init, AWS_SECRET_ACCESS_KEY="wrong-secret")  # the good ones stay
    laptop.run("stop")
    # A daemon's own variables, meant for something else, play no part.
    other = {**seaweed.variables(), "AWS_SECRET_ACCESS_KEY": "other", "AWS_SESSION_TOKEN": "other"}
    laptop.run("start", env=other | {"AWS_ENDPOINT_URL_S3": other["AWS_ENDPOINT_URL"]})
    laptop.link.requests.clear()
    laptop.claude.session().turn("Anything")
    assert laptop.json("sync")["requests"] == len(laptop.link.requests)

    settings = laptop.folder / "sync/settings.json"
    assert stat.S_IMODE(settings.stat().st_mode) == 0o600
    settings.write_text(settings.read_text().replace(seaweed.secret, "wrong-secret"))
    assert "run `recallctl sync init`" in refusal("sync")
    said += [laptop.run("status", "--json").stdout, laptop.run("doctor", code=1).stdout]
    kept = files_under(laptop.folder)
    assert b"HTTP Request" not in kept["run/recalld.log"]
    del kept["sync/settings.json"]
    for secret in (seaweed.secret, seaweed.key_id, "wrong-secret", "wrong-id", "AGE-SECRET"):
        assert not any(secret in text for text in said)
        assert not any(secret.encode() in data for data in kept.values())
