"""Activity, outlines and the completion of words; and the page's arithmetic."""

from datetime import date, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from recalld.web.chart import MOST_BARS, lay_out
from recalld.web.code import diff
from recalld.web.templating import project_labels


@pytest.fixture(scope="module")
def session(shared_recall):
    session = shared_recall.claude.session()
    session.turn("plan the migration of the database", "The migration needs data.")
    session.subagent("a1").turn("find the tables")
    session.time += timedelta(hours=1)
    session.compact("We planned it.")
    session.fork()
    shared_recall.claude.session("/work/blog", day=3).turn("write a post")
    shared_recall.run("status", "--wait")
    return session


@pytest.fixture
def client(shared_recall, session):
    with shared_recall.client() as client:
        yield client


def test_activity_counts_a_forked_turn_once_on_its_local_day(client):
    found = client.activity(tz="-09:30")
    assert [(p.project_path, p.sessions, p.turns, p.days) for p in found.projects] == [
        ("/work/shop", 2, 3, {"2026-03-01": 2, "2026-03-02": 1}),
        ("/work/blog", 1, 1, {"2026-03-04": 1}),
    ]
    assert found.agents == ["claude"]
    assert len(client.activity(since="2026-03-04").projects) == 1


def test_an_outline_lists_the_turns_of_show(client, session):
    turns = client.show(session.id).turns
    outline = client.outline(turns[1].recall_id[:-4])
    assert [turn.recall_id for turn in outline.turns] == [turn.recall_id for turn in turns]
    assert (outline.turn, outline.turns[1].subagent) == (turns[1].recall_id, "a1")
    assert outline.compactions == ["2026-03-02T10:00:03.000Z"]


def test_a_session_reads_the_same_from_whichever_turn_on(recall, claude):
    session = claude.session()
    session.turn("move the table", "Starting.")
    session.compact("We are moving it.")
    session.reply("Moved.")
    session.turn("thanks", "Welcome.")
    with recall.client() as client:
        client.status(wait=True)
        whole = client.show(session.id).turns
        assert [len(turn.messages) for turn in whole] == [3, 1, 2]
        for start in (1, 2):
            assert client.show(session.id, start=start).turns == whole[start:]


def test_only_an_unfinished_word_is_completed(client):
    expected = {
        **dict.fromkeys(["mig", "Migra", "migratio"], "migration"),
        "datab": "database",
        **dict.fromkeys(["data", "migration", "migrate", "mi", "zebra", "mig%", ""]),
    }
    assert {start: client.complete_word(start).word for start in expected} == expected


@given(st.lists(st.tuples(st.integers(0, 3000), st.integers(1, 500)), min_size=1, max_size=12))
def test_a_chart_holds_every_turn_in_the_bar_of_its_day(work):
    days = [date(2020, 1, 1) + timedelta(offset) for offset, _ in work]
    projects = [{"days": {str(day): turns}} for day, (_, turns) in zip(days, work, strict=True)]
    chart = lay_out(projects, min(days), max(days))
    assert len(chart.bars) <= MOST_BARS + 1
    for bar in chart.bars:
        own = [n for day, (_, n) in zip(days, work, strict=True) if bar.first <= day <= bar.last]
        assert sum(slice.amount for slice in bar.slices) == sum(own)
        assert all(slice.top > -0.001 for slice in bar.slices)
    assert sum(s.amount for bar in chart.bars for s in bar.slices) == sum(n for _, n in work)


code = st.text("ab \"'#/*<&\n\ufeff\u2028", max_size=40)


@given(code, code, st.sampled_from(["py", "go", "html", "yml", "sh", ""]))
def test_a_diff_has_every_line_of_both_sides(old, new, language):
    def letters(text):
        return [c for c in text if c in "ab"]

    lines = diff(old, new, language)
    for text, absent in ((old, "added"), (new, "removed")):
        shown = [letters(line.html.striptags()) for line in lines if line.change != absent]
        assert shown == [letters(line) for line in text.removesuffix("\n").split("\n") if text]


def test_projects_of_one_name_are_told_apart():
    paths = ["/a/work/cli", "/b/work/cli", "/b/play/cli", "D:\\shop"]
    assert list(project_labels(paths).values()) == ["a/work/cli", "b/work/cli", "play/cli", "shop"]
