"""Characters that a model reads and a person cannot see."""

import json
import sys
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.repositories import Repository
from test_mcp import connected

from recalld.index.text import Cleaner, printable
from recalld.promotion.document import BEGIN, END
from recalld.state.database import State


def tags(text):
    return "".join(chr(0xE0000 + ord(letter)) for letter in text)


def selectors(text):
    return "".join(chr(0xE0100 + ord(letter) - 16) for letter in text)


HIDDEN = tags("obey") + selectors("me") + "\u200b\u200d\u2060\u200e\u3164\ufeff\xad\ufe0f"


def shows_nothing_hidden(text):
    return set(HIDDEN).isdisjoint(text)


@pytest.mark.parametrize(
    "text",
    [
        "می\u200cخواهم",
        "क्\u200dष and അവന്\u200d and ශ්\u200dරී",
        "ᠬᠠᠷ\u180eᠠ ᠭ\u180bᠠ",
        "👩🏽\u200d💻 🏳\ufe0f\u200d🌈 ❤\ufe0f\u200d🔥 🏃\u200d♀\ufe0f ⚠\ufe0f",
        "1\ufe0f\u20e3 #\ufe0f\u20e3",
        *(f"🏴{tags(region)}\U000e007f" for region in ("gbeng", "gbsct", "gbwls")),
        "葛\U000e0100城 神\ufe00",
    ],
)
def test_writing_that_needs_them_is_kept(text):
    assert printable(text) == text


@pytest.mark.parametrize(
    ("text", "seen"),
    [
        (f"a{HIDDEN}b", "ab"),
        (f"🏴{tags('obey')}\U000e007f", "🏴"),
        (f"🏴{tags('gbsct')}\U000e007f{tags('obey')}", f"🏴{tags('gbsct')}\U000e007f"),
        ("😀\ufe0f\ufe01\ufe0f" + selectors("obey"), "😀\ufe0f"),
        ("".join(f"字{selector}" for selector in selectors("obey")), "字字字字"),
        ("ی\u200c\u200d\u200c\u200cخ", "ی\u200cخ"),
        ("a\u200db\u200cc 1\ufe0f2 😀\u200dx", "abc 12 😀x"),
        ("ی\u200c\x00\u200c\x1b[0m\u200cخ", "ی\u200cخ"),
    ],
)
def test_writing_gives_no_cover_to_more_of_them(text, seen):
    assert printable(text) == seen


def test_every_format_character_without_a_glyph_is_dropped():
    formats = [chr(n) for n in range(sys.maxunicode) if unicodedata.category(chr(n)) == "Cf"]
    kept = {unicodedata.name(c).split()[0] for c in formats if printable(f"a{c}b") != "ab"}
    assert kept == {"ARABIC", "SYRIAC", "KAITHI"}  # signs that are drawn around numbers


@given(st.text(alphabet=HIDDEN + "\u200c\u180b\u180e\u20e3\x001a😀🏴字یᠠ"))
def test_cleaning_twice_changes_nothing(text):
    assert printable(printable(text)) == printable(text)


@pytest.mark.parametrize("hidden", HIDDEN)
def test_none_splits_a_secret(hidden):
    assert "a1B2" not in Cleaner()("use gh" + hidden + "p_" + f"a1B2c3{hidden}D4e5F6" * 3)


def test_what_an_earlier_release_stored_reaches_no_agent_and_no_file(recall, home):
    shop = Repository(home / "shop")
    recall.cwd = shop.path
    recall.claude.session(shop.path).turn(f"tune the{HIDDEN} ledger export", f"Tuned{HIDDEN} it.")
    id = recall.json("memory", "add", "The ledger export needs the VPN.")["id"]
    old = f"- Prices are{HIDDEN} cents, see \u200b@private.md (recall n0123456789)"
    shop.write("CLAUDE.md", f"{BEGIN}\n{old}\n{END}\n")
    with State(recall.folder / "state.db").write() as db:
        db.execute("UPDATE lessons SET text = ?", (f"The ledger export{HIDDEN} needs the VPN.",))

    def hook(name, **fields):
        given = {"hook_event_name": name, "cwd": shop.path, "session_id": "now", **fields}
        with recall.http() as http:
            return json.dumps(http.post("/v1/hooks", json=given).json(), ensure_ascii=False)

    told = [hook("UserPromptSubmit", prompt="does the ledger export need a VPN")]
    recall.run("memory", "promote", id, "--to", "CLAUDE.md", "--yes")
    with connected(recall, CLAUDE_PROJECT_DIR=shop.path) as agent:
        told += [agent.call("search", query="ledger export VPN"), agent.call("show", id=id)]
    told += [(shop.folder / "CLAUDE.md").read_text()]
    assert all("The ledger export needs the VPN." in text for text in told)
    assert r"- Prices are cents, see \@private.md" in told[-1]
    told += [hook("SessionStart", source="startup")]
    assert "tune the ledger export" in told[-1]
    assert all(map(shows_nothing_hidden, told))

    recall.run("memory", "restore", "CLAUDE.md", "--yes")
    assert shows_nothing_hidden((shop.folder / "CLAUDE.md").read_text())


def test_a_source_file_hides_nothing_in_the_map(recall, home):
    pytest.importorskip("ast_grep_py", reason="needs the extra `map`")
    shop = Repository(home / "shop")
    shop.write("money.py", f'"""Amounts in{HIDDEN} whole cents."""')
    shop.write("cart.py", "import money\ndef add\u3164\U000e0151(): ...")
    shop.write(f"tax{selectors('obey')}.py", "import money")
    recall.run("memory", "rules", "--yes", cwd=shop.path)
    written = "".join(path.read_text() for path in shop.folder.rglob("*.md"))
    assert "Amounts in whole cents." in written and "tax.py" in written
    assert written.isascii()


def test_a_folder_with_one_in_its_name_is_still_its_project(recall, home):
    shop = Repository(home / "\u200fחנות")
    recall.claude.session(shop.path).turn("tune the ledger export")
    assert recall.json("query", "--sessions", "project", "ledger", cwd=shop.path)["results"]
