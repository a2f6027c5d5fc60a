"""`usage`: tokens, and what they may have cost."""

from datetime import timedelta

import pytest
from support.other_transcripts import Codex

from recalld.history.scope import Filters
from recalld.usage.counting import count_usage

SONNET = "claude-sonnet-4-5-20250929"  # $3 and $15 a million, and more past 200,000 tokens


@pytest.fixture
def usage(engine):
    def usage(*by, **filters):
        with engine.history() as history:
            return count_usage(history.db, Filters(**filters), list(by or ["day"]), 0)

    return usage


def test_a_request_counts_once_however_it_is_split_or_copied(claude, engine, usage):
    session = claude.session()
    session.user("go")
    for output in (1, 40, 100):
        session.spend(SONNET, "msg_1", input_tokens=10, output_tokens=output)
        engine.sync()
    session.subagent("a1").spend(SONNET, input_tokens=200)
    session.subagent("acompact-1").spend(SONNET, input_tokens=3000)
    fork = session.fork(marked=True)
    fork.user("more")
    fork.spend(SONNET, input_tokens=40_000, output_tokens="many", cache_read_input_tokens=-5)

    found = usage("session")
    assert [(r.session_id, r.requests, r.input_tokens, r.output_tokens) for r in found.results] == [
        (fork.id, 1, 40_000, 0),
        (session.id, 3, 3210, 100),
    ]
    assert usage(project_dir="/work/shop").total == found.total
    assert usage(project_dir="/work/other").total.requests == 0


def test_each_request_has_its_own_price_and_an_unknown_model_has_none(claude, usage):
    session = claude.session()
    session.user("go")
    hour = {"ephemeral_1h_input_tokens": 10_000}
    session.spend(SONNET, cache_creation_input_tokens=30_000, cache_creation=hour)
    for prompt in (150_000, 150_000, 250_000):
        session.spend(SONNET, input_tokens=prompt)
    session.spend("home-made", output_tokens=7)

    found = usage("model")
    expected = 0.01 * 6 + 0.02 * 3.75 + 0.3 * 3 + 0.25 * 6
    assert [(r.model, r.estimated_cost, r.unpriced_tokens) for r in found.results] == [
        (SONNET, pytest.approx(expected), 0),
        ("home-made", None, 7),
    ]
    assert found.notes == ["No price is known for home-made, so costs leave that out."]


def test_a_turn_is_split_at_midnight_and_where_it_changes_branch(claude, usage):
    session = claude.session()
    session.user("go")
    session.spend(SONNET, output_tokens=1)
    session.run("git switch -c cents")
    session.time += timedelta(hours=7)
    session.spend(SONNET, output_tokens=20)

    days = usage(tz="Asia/Tokyo").results
    assert [(r.day, r.tokens) for r in days] == [("2026-03-02", 1), ("2026-03-03", 20)]
    assert [(r.branch, r.tokens) for r in usage("branch").results] == [("cents", 20), ("main", 1)]
    assert usage(branch="cents").total.tokens == usage(since="2026-03-02T12:00Z").total.tokens == 20


def test_codex_repeats_its_count_and_includes_the_cache_in_its_input(home, usage):
    session = Codex(home, "/work/shop")
    session.prompt("go")
    session.record("turn_context", model="gpt-5")
    last = {"input_tokens": 100, "cached_input_tokens": 60, "output_tokens": 5}
    for total in (105, 105, 210):
        info = {"total_token_usage": {"total_tokens": total}, "last_token_usage": last}
        session.record("event_msg", type="token_count", info=info)
    [row] = usage("agent", "model").results
    assert (row.agent, row.model, row.requests) == ("codex", "gpt-5", 2)
    assert (row.input_tokens, row.cache_read_tokens, row.output_tokens) == (80, 120, 10)


def test_the_command_prints_a_table_and_calls_its_costs_estimates(claude, recall):
    session = claude.session()
    session.user("go")
    session.spend(SONNET, input_tokens=12_345, output_tokens=100_000)
    printed = recall.run("usage", "--sessions", "all", "--by", "project").stdout
    assert printed.splitlines()[1].split() == "shop 1 12.3k 100k 0 0 112k $1.54".split()  # noqa: SIM905
    assert "Costs are estimates" in printed
