"""How the page turns a transcript's text into HTML."""

import html
import re

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from recallctl.protocol.transcript import as_markdown
from recallctl.types.base import as_json
from recallctl.views.transcript import as_text
from recalld.web import budget
from recalld.web.blocks import arrange
from recalld.web.code import diff, highlighted
from recalld.web.excerpts import excerpts, shortened
from recalld.web.prose import prose
from recalld.web.views.reader import Shown
from recalld.web.visit import Visit


@pytest.mark.parametrize(
    ("text", "word", "shown"),
    [
        ("use what the user says", "use", "<mark>use</mark> what the user says"),
        ("only the user says", "use", "only the <mark>use</mark>r says"),
        ("設定を変更する", "変更", "設定を<mark>変更</mark>する"),
        ("## Plan\n- **one** `a`\n- two", "two", "Plan · one a · <mark>two</mark>"),
        ("Steps:\n* one", "one", "Steps: <mark>one</mark>"),
        ("| a | b |\n|---|---|\n| c | d |", "d", "a · b · c · <mark>d</mark>"),
        ("run\n```sh\nls | wc\n```", "ls", "run <mark>ls</mark> | wc"),
        ("**so** 2 ** 8 in src/**/a", "so", "<mark>so</mark> 2 ** 8 in src/**/a"),
        ("a <b> c", "<b>", "a <mark>&lt;b&gt;</mark> c"),
    ],
)
def test_an_excerpt_is_one_plain_line(text, word, shown):
    assert excerpts(text, [word]) == [shown]


def test_text_is_cut_between_words_where_there_are_any():
    assert shortened("Move the retries to the job runner, at last", 38).endswith(" job runner…")
    assert shortened("語" * 50, 30) == "語" * 29 + "…"


def test_a_diff_drops_only_the_indentation_that_all_lines_share():
    assert diff("\t\tif a:\n\n\t\tgo()", "\t\tif a:\n\n\t\t\tgo()", "") == [
        ("same", "if a:"),
        ("same", ""),
        ("removed", "go()"),
        ("added", "\tgo()"),
    ]


def test_text_that_takes_too_long_is_shown_plain(monkeypatch):
    monkeypatch.setattr(budget, "SECONDS", 0)
    assert prose("**a** <b>") == '<pre class="wrapped">**a** &lt;b&gt;</pre>'
    assert highlighted("if a < b: pass", "py") == "if a &lt; b: pass"


@pytest.mark.parametrize(
    "text",
    [
        f"[a]: http://{'x' * 5000}\n\n" + "[a] " * 500,
        "|a" * 250 + "\n" + "|-" * 250 + "\n" + "b\n" * 250,
    ],
    ids=["a definition used many times", "a table with short rows"],
)
def test_a_little_text_cannot_become_a_huge_page(text):
    assert len(text) < len(prose(text)) < 2 * len(text)


def test_restoring_gives_the_warnings_about_files_that_were_restored():
    file = {"path": "a.jsonl", "outcome": "restored", "note": "a secret was removed"}
    page = Visit(None, {}, None).render("restored.html", done={"restored": 1, "files": [file]})
    assert "a.jsonl: a secret was removed" in page.body.decode()


SIGNS = [*"\n\t *_`#>-+|\\[]()<&;~=!.1aé語\u2028", "```", "    ", "&amp;", "<b>", "__init__", "---"]


def test_any_typed_prompt_is_shown_character_for_character(claude, engine):
    @given(st.lists(st.sampled_from(SIGNS), min_size=1, max_size=30).map("".join).map(str.strip))
    @example("# a\n\n\n> b  \n```\nC:\\_tmp\\*")
    def check(typed):
        if not typed:
            return
        session = claude.session()
        session.user(typed)
        shown = engine.show(session.id)
        turn = as_json(shown.turns[0])
        parts = [Shown(turn, arrange(turn, []), 0, None)]
        page = Visit(None, {}, None).render(
            "turns.html", session=as_json(shown.session), shown=parts
        )
        [on_page] = re.findall(r'literal">([^<]*)</div>', page.body.decode())
        exported = MarkdownIt().parse("\n".join(as_markdown([shown], False, False)))
        [in_export] = [token.content[:-1] for token in exported if token.type == "fence"]
        lines = list(as_text([shown], False, False))[4:]
        printed = "\n".join(line.removeprefix("  ") for line in lines)
        assert [html.unescape(on_page), in_export, printed] == [typed] * 3
        assert "".join(word.content for word in exported[1].children) == shown.session.title

    check()
