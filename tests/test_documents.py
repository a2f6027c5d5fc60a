"""The agent's memory files and plans are searched, with their dates."""

import os
from datetime import timedelta

import pytest
from support.browser import PROGRAM, chromium
from support.damage import files_holding
from support.transcripts import START

from recalld.transcripts.agents.claude.files import project_folder

VPN = "# Deploys\n\nStaging deploys only work through the Wireguard tunnel.\n"
QUESTION = "do staging deploys need the wireguard tunnel"


def write(claude, name, text, day=3, project="/work/shop"):
    folder = claude.root / "projects" / project_folder(project) / "memory"
    path = claude.root / name if name.startswith("plans/") else folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    time = (START + timedelta(days=day)).timestamp()
    os.utime(path, (time, time))
    return path


def found(engine, question=QUESTION, **options):
    hits = engine.search(question, documents=True, **options).results
    return [hit for hit in hits if hit.document]


@pytest.mark.parametrize("text", [VPN, "\ufeff" + VPN.replace("\n", "\r\n")])
def test_a_memory_file_is_found_with_its_date_also_after_it_is_deleted(claude, engine, text):
    claude.session().turn("add a footer")
    path = write(claude, "deploys.md", text)
    [hit] = found(engine, project_dir="/work/shop")
    assert (hit.title, hit.text, hit.confident) == ("Memory: deploys.md", VPN.strip(), True)
    assert (hit.timestamp, hit.project_path) == ("2026-03-05T09:00:00.000Z", "/work/shop")
    assert engine.said(hit.recall_id) == [[("memory", VPN)]]
    assert [hit.recall_id for hit in found(engine, "Wireguard", exact=True)] == [hit.recall_id]
    assert len(engine.sessions()) == 1

    path.unlink()
    engine.sync()
    engine.restart(without_index=True)
    [kept] = found(engine)
    assert (kept.timestamp, kept.text, kept.purged) == (hit.timestamp, hit.text, True)


def test_files_fill_the_places_that_turns_leave_empty(claude, engine):
    for day in range(7):
        write(claude, f"day{day}.md", VPN, day)
    assert [hit.title for hit in found(engine, limit=5)] == [
        f"Memory: day{day}.md" for day in (6, 5, 4, 3, 2)
    ]
    for number in range(5):
        claude.session().turn(f"restart wireguard tunnel {number}")
    assert len(found(engine, limit=5)) == 2


def test_only_the_last_version_is_searched(claude, engine):
    write(claude, "deploys.md", VPN)
    engine.sync()
    write(claude, "deploys.md", "Staging deploys go through the bastion.", day=8)
    assert not found(engine, "wireguard tunnel")
    [hit] = found(engine, "staging bastion")
    assert hit.timestamp.startswith("2026-03-10")


def test_the_place_and_the_filters_apply(claude, engine):
    claude.session().turn("add a footer")
    claude.session("/work/blog").turn("add a header")
    write(claude, "deploys.md", VPN)
    assert found(engine, project_dir="/work/shop", since="2026-03-04")
    for narrowed in [{"project_dir": "/work/blog"}, {"since": "2026-03-06"}, {"branch": "next"}]:
        assert not found(engine, **narrowed)
    assert not found(engine, fields=["prompt"])
    assert not found(engine, "which deploys need a database migration and a backup")


def test_a_plan_belongs_to_the_project_of_its_session(claude, engine):
    claude.session(slug="quiet-otter").turn("plan the move")
    claude.session("/work/blog").turn("add a header")
    write(claude, "plans/quiet-otter.md", "# Move\n\nShard the invoices by tenant.")
    [hit] = found(engine, "shard invoices", project_dir="/work/shop")
    assert (hit.title, hit.project_path) == ("Plan: quiet-otter.md", "/work/shop")
    assert not found(engine, "shard invoices", project_dir="/work/blog")


def test_a_plan_that_its_turn_quotes_is_shown_once(claude, engine):
    turn = claude.session(slug="quiet-otter").turn("plan it", "Shard the invoices by tenant.")
    write(claude, "plans/quiet-otter.md", "Shard the invoices by tenant.")
    assert engine.turns("shard invoices", documents=True) == [turn]


def test_a_later_turn_supersedes_a_memory_file(claude, engine):
    write(claude, "stack.md", "The job queue uses Redis.")
    later = claude.session(day=9).turn("Switch the job queue from Redis to Postgres.")
    first, second = engine.search("job queue", documents=True).results
    assert first.recall_id.endswith(later)
    assert (second.title, second.superseded_by.recall_id) == ("Memory: stack.md", first.recall_id)


@pytest.mark.skipif(not PROGRAM, reason="needs chromium on PATH")
def test_the_page_opens_it(recall):
    write(recall.claude, "deploys.md", VPN)
    recall.run("status", "--wait")
    with chromium() as browser:
        page = browser.new_page()
        page.goto(recall.json("ui", "--no-browser")["url"])
        page.get_by_label("Search history").fill(QUESTION)
        page.get_by_role("link", name="Memory: deploys.md").click()
        assert "Wireguard tunnel" in page.locator(".prose").inner_text()


def test_its_secrets_are_masked_and_forgetting_it_leaves_no_trace(recall):
    secret = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    write(recall.claude, "deploys.md", f"{VPN}The token is {secret}.")
    recall.run("status", "--wait")
    [hit] = recall.json("query", QUESTION)["results"]
    printed = recall.run("query", QUESTION).stdout + recall.run("show", hit["recallId"]).stdout
    assert printed.count("Wireguard tunnel") == 2
    assert secret not in printed
    assert recall.json("query", "--id", hit["recallId"])["results"][0]["text"].startswith(VPN)

    recall.run("forget", "--yes", hit["recallId"])
    assert recall.json("query", QUESTION)["results"] == []
    stored = b"".join(path.read_bytes() for path in recall.folder.glob("index.db*"))
    assert b"wireguard" not in stored.lower()


def test_a_subfolder_does_not_claim_the_memory_of_a_project_with_its_name(home, claude, recall):
    shop, other = home / "shop", home / "shop-api"
    for folder in (shop / ".git", shop / "api", other / ".git"):
        folder.mkdir(parents=True)
    claude.session(str(shop / "api")).turn("fix the cart")
    claude.session(str(other)).turn("fix the invoices")
    write(claude, "MEMORY.md", VPN, project=str(other))
    own = write(claude, "MEMORY.md", "The cart is in cents.", project=str(shop))
    recall.run("status", "--wait")
    assert recall.json("query", QUESTION, "--project-dir", shop)["results"] == []
    gone = recall.json("forget", "--project-dir", shop, "--with-derived", "--yes")
    assert [claude.root / each["title"] for each in gone["derived"]] == [own]
    [kept] = recall.json("query", QUESTION, "--project-dir", other)["results"]
    assert kept["projectPath"] == str(other)


def test_a_subagents_plan_belongs_to_its_session(claude, recall):
    (session := claude.session(slug="calm-fox")).turn("plan it")
    helper = session.subagent("a1b2")
    helper.common["slug"] = "calm-fox"
    helper.turn("design it")
    write(claude, "plans/calm-fox-agent-a1b2.md", VPN)
    recall.run("status", "--wait")
    assert recall.json("query", QUESTION, "--project-dir", "/work/shop")["count"] == 1
    recall.run("forget", session.id, "--yes")
    assert files_holding(recall.folder, "Wireguard") == set()


@pytest.mark.parametrize("name", ["calm-fox", "calm-fox-agent-a1b2"])
def test_an_excluded_sessions_plan_stays_out_wherever_and_whenever_it_began(claude, engine, name):
    engine.exclude = ("/work/private",)
    engine.restart()
    (session := claude.session(slug="calm-fox")).turn("go over there")
    session.cwd = "/work/private"
    session.turn("plan it")
    write(claude, f"plans/{name}.md", VPN)
    write(claude, "plans/calm-owl.md", VPN)
    assert [hit.document for hit in found(engine)] == ["plans/calm-owl.md"]


def test_a_file_that_was_rewritten_during_a_pause_is_no_answer(claude, engine):
    write(claude, "MEMORY.md", VPN)
    assert len(found(engine)) == 1
    engine.capture(False)
    write(claude, "MEMORY.md", "Staging deploys no longer need a tunnel.", day=4)
    engine.sync()
    engine.capture(True)
    assert found(engine) == [] and len(found(engine, "Wireguard", exact=True)) == 1


def test_a_secret_that_only_a_memory_file_holds_is_removed_by_its_id(claude, recall):
    write(claude, "MEMORY.md", "The staging database has DB_PASSWORD=Zq8vLm3Xt9Rk2w")
    recall.run("status", "--wait")
    [secret] = recall.json("secrets")["results"]
    assert "2026-03-05" in recall.run("secrets").stdout
    recall.run("secrets", "remove", secret["id"], "--yes")
    assert files_holding(recall.folder, "Zq8vLm3Xt9Rk2w") == set()
