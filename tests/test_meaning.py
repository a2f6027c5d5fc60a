"""Search by meaning, with the real model. It is downloaded once, and kept in pytest's cache."""

import shutil
from contextlib import closing
from pathlib import Path

import apsw
import pytest
from support.daemon import eventually

from recalld.search.semantic.embedder import prose_of
from recalld.search.semantic.model import Model

pytest.importorskip("onnxruntime")

PARAPHRASE = "shoppers got billed two times"


@pytest.fixture(scope="session")
def downloads(pytestconfig):
    folder = pytestconfig.cache.mkdir("models")
    Model("all-MiniLM-L6-v2", folder)
    return folder


@pytest.fixture
def history(claude):
    charged = claude.session()
    charged.turn(
        "Why were customers charged twice for one order?",
        "The payment request was sent again without an idempotency key, so the card paid double.",
    )
    other = claude.session(day=1)
    other.turn("Make the logo bigger on the landing page", "The header image is now 64 pixels.")
    other.turn("The unit tests run two times in CI", "I deleted the duplicate workflow trigger.")
    return charged


def configure(home, model=None, semantic="true"):
    (home / "recall").mkdir(exist_ok=True)
    chosen = f"semantic_model = '{model}'\n" if model else ""
    (home / "recall/config.toml").write_text(f"semantic = {semantic}\n{chosen}")


def vectors(home):
    with closing(apsw.Connection(str(home / "recall/vectors.db"))) as db:
        db.set_busy_timeout(5000)
        return {vector for (vector,) in db.execute("SELECT vector FROM vectors")}


def test_a_paraphrase_is_found_through_appends_a_reindex_and_a_forget(
    home, history, recall, downloads
):
    recall.run("status", "--wait")
    assert recall.json("query", PARAPHRASE)["results"][0]["sessionId"] != history.id
    recall.run("stop")

    configure(home)
    shutil.copytree(downloads, home / "recall/models")
    status = recall.json("status", "--wait")["semantic"]
    assert (status["state"], status["embedded"], status["remaining"]) == ("ready", 3, 0)
    found = recall.json("query", "shoppers got billed double")
    assert found["results"][0]["sessionId"] == history.id
    [hit] = recall.json("query", "duplicated purchases billing")["results"][:1]
    assert (hit["sessionId"], "idempotency key" in hit["text"]) == (history.id, True)
    assert recall.json("query", "volcano eruption")["count"] == 0
    assert recall.json("query", "--in", "tool", "shoppers billed")["count"] == 0
    assert recall.json("query", "--since", "2026-03-03", "shoppers billed")["count"] == 0

    recall.run("reindex")
    recall.run("status", "--wait")
    assert recall.json("query", "shoppers got billed double") == found

    assert recall.json("query", "volcano", "--also", "shoppers billed double")["count"] == 1

    first = vectors(home)
    history.reply("Refunds for everyone who was affected went out this morning.")
    assert recall.json("status", "--wait")["semantic"]["embedded"] == 3
    before = vectors(home)
    assert (len(before), len(before - first)) == (3, 1)  # the turn's vector was replaced

    recall.run("forget", history.id, "--yes")
    gone = before - vectors(home)
    assert len(gone) == 1
    assert not any(vector in (home / "recall/vectors.db").read_bytes() for vector in gone)
    recall.run("status", "--wait")
    assert recall.json("query", "shoppers billed")["count"] == 0


def test_a_model_in_a_folder_and_a_change_of_model(home, history, recall, downloads):
    folder = home / "model"
    shutil.copytree(next(downloads.glob("*/snapshots/*")), folder)
    configure(home, folder)
    recall.run("status", "--wait")
    recall.run("stop")
    real = vectors(home)
    with closing(apsw.Connection(str(home / "recall/vectors.db"))) as db:
        db.execute("UPDATE vectors SET vector = ?", (min(real),))
    recall.run("status", "--wait")
    recall.run("stop")
    assert vectors(home) == {min(real)}  # the same model embeds nothing twice

    with Path(folder, "onnx/model_quantized.onnx").open("ab") as weights:
        weights.write(b"\x32\x03new")  # sets the model's doc string
    assert recall.json("status", "--wait")["semantic"]["state"] == "ready"
    assert vectors(home) == real

    recall.run("stop")
    (home / "recall/vectors.db").write_bytes(b"damaged" * 1000)
    recall.run("status", "--wait")
    assert vectors(home) == real

    recall.run("stop")
    configure(home, semantic="false")
    recall.run("status", "--wait")
    recall.run("forget", history.id, "--yes")
    assert not (home / "recall/vectors.db").exists()


def test_without_the_model_search_goes_on_and_says_so(home, history, recall):
    configure(home, home / "absent")
    status = recall.json("status", "--wait")
    assert (status["idle"], status["semantic"]["state"]) == (True, "failed")
    assert "absent has no tokenizer.json" in status["problems"][0]
    found = recall.json("query", "--sessions", "all", "idempotency")
    assert found["count"] == 1
    assert found["notes"][0].startswith("Searched by words only: cannot use the model")


def test_only_prose_is_embedded():
    text = (
        "## Cause\n\nThe **retry** in [`pay.py`](src/shop/pay.py:12) ran twice.\n"
        "```python\ncharge(card)\n```\nSee https://example.com/a and /work/shop/docs/pay.md."
    )
    assert prose_of(text) == "Cause The retry in pay.py ran twice. See and pay.md."
    assert prose_of("```sh\nmake check && make install\n```") == ""


def test_a_turn_of_code_alone_does_not_hold_up_embedding(home, claude, recall, downloads):
    session = claude.session()
    session.user("ok")
    for number in range(20):
        session.reply(f"```sh\nmake check && make install NUMBER={number}\n```")
    session.reply("Customers were charged twice for one order.")
    configure(home)
    shutil.copytree(downloads, home / "recall/models")
    status = recall.json("status", "--wait")["semantic"]
    assert (status["state"], status["embedded"]) == ("ready", 1)
    assert recall.json("query", "shoppers billed double")["count"] == 1


def test_an_english_model_leaves_japanese_to_the_words(downloads):
    model = Model("all-MiniLM-L6-v2", downloads)
    assert model.understands("where is the café’s menu?")
    assert not model.understands("キャッシュの保存先をRedisに決めた理由")


def test_the_vector_of_text_that_was_edited_out_goes(home, history, recall, downloads):
    configure(home)
    shutil.copytree(downloads, home / "recall/models")
    recall.run("status", "--wait")
    before = vectors(home)
    history.path.write_bytes(history.path.read_bytes().splitlines(True)[0])
    assert len(eventually(lambda: before - vectors(home))) == 1
