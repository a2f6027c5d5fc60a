"""`recallctl ask`, with a program that plays the model."""

import json
import re
import sys

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from playwright.sync_api import expect
from support.browser import PROGRAM, chromium

from recalld.transcripts.agents.claude.files import project_folder

QUESTION = "why is paying sluggish"
CAUSE = "The cart page ran **one query per item**, so I batched them into 2 calls."
WARNING = "We can't drop the index. Кэшировать корзину небезопасно для цен."
NOTE = "The cart page must never cache its prices."
MEMORY = "# Cart\n\nThe cart page ran too many queries, until the batch of March.\n"
REWORDED = json.dumps({"also": ["The cart page ran too many queries.", "cart, batch, latency"]})
MODEL = """
import pathlib, sys
folder, prompt = pathlib.Path(sys.argv[1]), sys.stdin.read()
step = "answer" if '"sources"' in prompt else "reword"
(folder / f"{step}.prompt").write_text(prompt)
print((folder / step).read_text())
"""


class Asker:
    def __init__(self, recall):
        self.recall, self.folder = recall, recall.folder.parent
        (self.folder / "reword").write_text(REWORDED)
        recall.folder.mkdir(exist_ok=True)
        command = json.dumps([sys.executable, "-c", MODEL, str(self.folder)])
        settings = f"[memory]\ndistil = false\nmodel_calls_per_day = 1\nmodel_command = {command}"
        (recall.folder / "config.toml").write_text(settings)

    def will_say(self, reply):
        text = reply if isinstance(reply, str) else json.dumps({"claims": reply})
        (self.folder / "answer").write_text(text)

    def ask(self, reply, question=QUESTION):
        self.will_say(reply)
        return self.recall.run("ask", question).stdout


def claim(text="It made a query for each item.", source=1, quote="ran one query per item"):
    return {"text": text, "source": source, "quote": quote}


@pytest.fixture(scope="module")
def asker(shared_recall):
    claude = shared_recall.claude
    reply = f"{CAUSE} Caching is unsafe here. {WARNING}"
    claude.session(id="cart").turn("speed up the cart page", reply)
    claude.session(day=1, id="other").turn("translate the cart", "The labels are in French now.")
    claude.session(day=2, id="old").turn("Let's use Redis for the job queue.")
    claude.session(day=9, id="new").turn("Switch the job queue from Redis to Postgres.")
    asker = Asker(shared_recall)
    shared_recall.run("status", "--wait")
    return asker


@pytest.fixture(scope="module")
def client(asker):
    return asker.recall.client()


def test_the_rewordings_find_the_turn_and_the_answer_cites_it_as_written(asker):
    assert asker.recall.json("query", QUESTION)["count"] == 0
    reply = json.dumps({"claims": [claim("It made a query for each item [7].")]})
    lines = asker.ask(f"Sure {{thing}}!\n```json\n{reply}\n```").splitlines()
    assert lines[1:3] == ["It made a query for each item. [1]", ""]
    assert lines[3].startswith("[1] 2026-03-02 09:00 cart:")
    assert lines[4:] == [f"    > {CAUSE}"]
    source = json.loads((asker.folder / "answer.prompt").read_text().splitlines()[-1])["sources"][0]
    assert (source["time"][:16], source["project"]) == ("2026-03-02T09:00", "shop")
    assert CAUSE in source["excerpts"][-1]


@pytest.mark.parametrize(
    "wrong",
    [
        claim(quote="ran one query per order"),
        claim(source=2),
        claim(source=0),
        claim(source=-1),
        claim(source=True),
        claim(quote=""),
        claim(quote="cart"),
        claim(quote="speed up the cart page The cart page ran"),
        claim(quote="safe here. "),
        claim(quote="ed them into 2 calls"),
        claim(quote="Caching is unsafe here. We can"),
        claim(quote="безопасно для цен."),
        claim("It now makes 40 calls."),
        claim("See 5d1f0a2e:9b7c44d0."),
        claim("It was the cache [[1]2]."),
        claim(text=None),
        "ran one query per item",
    ],
)
def test_a_claim_that_its_source_does_not_bear_out_is_left_out(asker, client, wrong):
    asker.will_say([wrong, claim("It makes 2 calls.", quote="I batched them into 2 calls")])
    answer = client.ask(QUESTION)
    assert [said.text for said in answer.claims] == ["It makes 2 calls."]
    assert answer.notes == ["Left out 1 claim that history does not bear out."]


def test_a_part_of_a_sentence_is_quoted_with_the_rest_of_it(asker, client):
    asker.will_say([claim("The index can go.", quote="drop the index. Кэшировать")])
    assert [said.quote for said in client.ask(QUESTION).claims] == [WARNING]


@st.composite
def claims(draw):
    """A stretch of any text in history, or nearly so, ascribed to any source."""
    words = draw(st.sampled_from([CAUSE, WARNING, NOTE, MEMORY])).split()
    start = draw(st.integers(0, len(words) - 4))
    stray = draw(st.sampled_from(["", "", "", " not", "s", "\x1b[2J", "\ud800"]))
    quote = " ".join(words[start : start + draw(st.integers(4, 12))]) + stray
    text = draw(st.sampled_from(["So.", "So [2].", "So.\n\n[1] 2026-03-02\n    > made up"]))
    wrong = st.dictionaries(st.sampled_from(["text", "source", "quote"]), st.text() | st.none())
    return claim(text, draw(st.integers(1, 3)), quote) | draw(st.just({}) | wrong)


def test_whatever_the_model_says_each_printed_quotation_is_in_the_source_that_it_cites(
    claude, recall
):
    claude.session(id="cart").turn("speed up the cart page", f"{CAUSE} {WARNING}")
    memory = claude.root / "projects" / project_folder("/work/shop") / "memory/cart.md"
    memory.parent.mkdir()
    memory.write_text(MEMORY)
    asker, client, cited = Asker(recall), recall.client(), set()
    recall.run("status", "--wait")
    client.add_note(NOTE, project_dir="/work/shop")

    @settings(max_examples=12)
    @example(claim(quote=MEMORY), [])
    @example(claim(quote=NOTE), [])
    @given(claims(), st.lists(claims(), min_size=2, max_size=2))
    def check(first, others):
        printed = asker.ask([*(first | {"source": n} for n in (1, 2, 3)), *others], "cart page")
        citations = re.findall(r"(?m)^\[(\d)\] \S+ \S+ (\S+)\n    > (.*)$", printed)
        if "from 1 session" not in printed:  # or else it gave the turns instead
            assert re.findall(r"\[(\d+)\]", printed) == 2 * [number for number, *_ in citations]
        for _, id, quote in citations:
            assert quote in " ".join(client.turn(id).text.split())
            cited.add(id)

    check()
    assert len(cited) == 3


@pytest.mark.parametrize(
    "reply", ["It was the cache [1].", '{"claims": ' + "[" * 9000, [claim(source=9)]]
)
def test_a_reply_of_no_use_gives_the_turns_instead(asker, reply):
    printed = asker.ask(reply)
    assert CAUSE in printed and "[1]" not in printed and "does not hold" not in printed


def test_history_may_not_hold_the_answer(asker):
    printed = asker.ask([])
    assert "History does not hold the answer" in printed and CAUSE not in printed


def test_a_reversed_source_is_marked(asker):
    (asker.folder / "reword").write_text("I cannot reword this.")
    printed = asker.ask([claim("Redis.", 2, "Let's use Redis for the job queue.")], "job queue")
    (asker.folder / "reword").write_text(REWORDED)
    assert "superseded on 2026-03-11 by new:" in printed
    assert '"superseded": "2026-03-11"' in (asker.folder / "answer.prompt").read_text()


@pytest.mark.skipif(not PROGRAM, reason="needs chromium on PATH")
def test_the_page_answers_at_the_press_of_a_button_and_links_each_quotation(asker):
    (asker.folder / "reword.prompt").unlink(missing_ok=True)
    asker.will_say([claim("It made a <b>query</b> for each item."), claim(quote="made it up")])
    with chromium() as browser:
        page = browser.new_page()
        page.goto(asker.recall.json("ui", "--no-browser")["url"])
        page.get_by_label("Search history").fill(QUESTION)
        page.get_by_role("heading", name="Nothing found").wait_for()
        assert not (asker.folder / "reword.prompt").exists()
        page.get_by_role("button", name="Answer in sentences").click()
        page.get_by_text("Left out 1 claim").wait_for()
        expect(page.locator(".claim")).to_have_text(["It made a <b>query</b> for each item."])
        expect(page.locator(".answer blockquote")).to_contain_text("ran one query per item")
        page.locator(".answer blockquote a").click()
        page.get_by_text("Caching is unsafe here.").wait_for()


def test_a_bad_filter_or_an_empty_history_costs_no_call(asker):
    (asker.folder / "reword.prompt").unlink(missing_ok=True)
    assert "whenever" in asker.recall.error("ask", QUESTION, "--since", "whenever", code=2)
    assert asker.recall.json("ask", QUESTION, "--since", "2026-09-01")["outcome"] == "absent"
    assert not (asker.folder / "reword.prompt").exists()


def test_a_failing_model_is_named_and_the_turns_are_shown(claude, recall):
    claude.session().turn("speed up the cart page", CAUSE)
    (Asker(recall).folder / "reword").unlink()
    printed = recall.run("ask", "cart page").stdout
    assert CAUSE in printed and "failed: exit code 1" in printed.splitlines()[-1]


def test_without_a_model_it_gives_the_best_turns_and_says_how_to_name_one(claude, recall):
    claude.session().turn("speed up the cart page", CAUSE)
    printed = recall.run("ask", "cart page").stdout
    assert CAUSE in printed and "model_command" in printed.splitlines()[-1]
