"""recall's block in the user's files."""

import os
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from recalld.errors import BadRequest, Conflict
from recalld.index.text import Cleaner
from recalld.promotion import files
from recalld.promotion.changes import becoming, own_lines, plan, propose
from recalld.promotion.document import (
    BEGIN,
    END,
    BrokenMarkers,
    Document,
    inert,
    item_line,
    read_line,
)
from recalld.promotion.undo import file_history, restore_file
from recalld.state.database import State

clean = Cleaner()
KEEP = "<!-- KEEP -->\nmine \udcff \r\n<!-- /KEEP -->\n"


def raw(text):
    return text.encode(errors="surrogateescape")


@pytest.fixture
def state(home):
    return State(home / "state.db")


@pytest.fixture
def file(home):
    return home / "CLAUDE.md"


def proposed(state, path, lines, confirm=None):
    with state.read() as db:
        change = plan(db, path, becoming(lines))
    return propose(state, clean, [change], "test", confirm)


def write(state, path, *lines):
    return proposed(state, path, list(lines), proposed(state, path, list(lines)).token)


def restore(state, path, number=None):
    restore_file(state, clean, path, number, restore_file(state, clean, path, number, None).token)


@pytest.mark.parametrize(
    ("before", "added"),
    [
        ("", f"{BEGIN}\n- a\n{END}\n"),
        ("# Shop\n\n", f"{BEGIN}\n- a\n{END}\n"),
        ("no final newline", f"\n{BEGIN}\n- a\n{END}"),
        ("\ufeff", f"{BEGIN}\n- a\n{END}\n"),
        ("\ufeffone\r\ntwo\n\r\n", f"{BEGIN}\r\n- a\r\n{END}\r\n"),
        ("one\r\ntwo", f"\r\n{BEGIN}\r\n- a\r\n{END}"),
        ("caf\udce9 \x0c\u2028\x85\n", f"{BEGIN}\n- a\n{END}\n"),
        (f"````md\n```\n{BEGIN}\n```\n````\n", f"{BEGIN}\n- a\n{END}\n"),
        (f"1. so:\n   ~~~\n   {END}\n   ~~~\n", f"{BEGIN}\n- a\n{END}\n"),
        (f"Look for `{BEGIN}`.\n\n    {END}\n{KEEP}", f"{BEGIN}\n- a\n{END}\n"),
    ],
)
def test_a_block_comes_and_goes_without_a_trace(state, file, before, added):
    file.write_bytes(raw(before))
    write(state, file, "- a")
    assert file.read_bytes() == raw(before + added)
    write(state, file)
    assert file.read_bytes() == raw(before)


@settings(max_examples=300)
@given(
    st.lists(
        st.sampled_from(
            ["\n", "\r\n", "\r", "x", "\udcff", "\ufeff", "- ", "```", "    ", "> ", KEEP, BEGIN]
        )
    ).map("".join)
)
def test_any_file_is_refused_or_kept_whole(text):
    try:
        with_block = Document("f", raw(text)).with_own(["- a"])
    except BrokenMarkers:
        return
    assert with_block.startswith(raw(text))
    assert Document("f", with_block).own == ["- a"]
    assert Document("f", with_block).with_own([]) == raw(text)


def test_kept_text_stays_in_place_and_is_never_shown_or_stored(state, file):
    file.write_bytes(raw(f"\ufeff{BEGIN}\n- a\n{KEEP}- b\n{END}  \nmine too"))
    shown = write(state, file, "- c", "- a", "- d")
    assert file.read_bytes() == raw(f"\ufeff{BEGIN}\n- c\n- a\n{KEEP}- d\n{END}  \nmine too")
    assert shown.files[0].diff.splitlines()[2:] == [
        *("@@ -1,0 +2 @@", "+- c", "@@ -6 +7 @@", "-- b", "+- d")
    ]
    write(state, file)
    assert file.read_bytes() == raw(f"\ufeff{BEGIN}\n{KEEP}{END}  \nmine too")
    assert b"mine" not in state.path.read_bytes()


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        (f"x\n{BEGIN}\n- a\n", "line 2: this block is never closed"),
        (f"x\r\n\r\n{END}\n{BEGIN}\n", f"line 3: expected {BEGIN}"),
        (f"{BEGIN}\n{BEGIN}\n{END}\n", f"line 2: expected {END}"),
        (f"{BEGIN}\n{END}\n{BEGIN}\n{END}\n", "line 3: expected no more markers"),
        (f"{BEGIN}\n<!-- recall:end\n", f"line 2: expected {END}"),
        (f"<!--recall:start-->\n{END}\n", f"line 1: expected {BEGIN}"),
        (f"{BEGIN}\n<!-- KEEP -->\n{END}\n", "line 2: this KEEP fence is still open at line 3"),
        (f"{BEGIN}\nx\n<!-- /KEEP -->\n{END}\n", "line 3: this closes a KEEP fence"),
        ("<!-- keep:start -->\n", "line 1: this KEEP fence is never closed"),
        ("x\n```\ncode", "line 2: this code fence is never closed"),
    ],
)
def test_broken_markers_name_their_line(state, file, text, problem):
    file.write_bytes(raw(text))
    with pytest.raises(BrokenMarkers, match=re.escape(f"{file}, {problem}")):
        write(state, file, "- new")
    assert file.read_bytes() == raw(text)


@settings(max_examples=500)
@given(
    st.lists(
        st.sampled_from(
            [*"@@`\\*_<[]() \n\r\u2028#>", "a", "~/.env", "```", END, "<!-- KEEP -->", "<!--"]
        ),
        min_size=1,
    ).map("".join)
)
def test_a_lesson_stays_one_line_of_text(text):
    line = item_line(text, "n1")
    assert Document("f", Document("f", b"").with_own([line, line])).own == [line, line]
    assert read_line(line)[1] == "n1"
    assert " @" not in line
    for block in MarkdownIt().disable("text_join").parse(line):
        for token in block.children or []:
            assert token.type != "text" or not re.search(r"(?:^|\s)@", token.content)


def test_harmless_text_is_written_as_it_is():
    text = "Use `@shop/ui` and `a<b>`; mail a@example.com about **it**."
    assert inert(text) == text
    assert inert("See @docs/a.md\n--> now") == r"See \@docs/a.md --&gt; now"


def test_a_link_and_a_mode_are_kept(state, file, home):
    (real := home / "AGENTS.md").write_text("# Shop\n")
    real.chmod(0o640)
    file.symlink_to("AGENTS.md")
    assert write(state, file, "- a").files[0].path == str(real)
    assert (file.is_symlink(), real.stat().st_mode & 0o777) == (True, 0o640)
    assert own_lines(real) == ["- a"]
    assert sorted(os.listdir(home)) == ["AGENTS.md", "CLAUDE.md", "state.db"]


def test_nothing_is_written_but_the_diff_that_was_shown(state, file):
    file.write_text("one\n")
    token = proposed(state, file, ["- a"]).token
    assert file.read_text() == "one\n"
    with pytest.raises(Conflict, match="changed since the diff"):
        proposed(state, file, ["- b"], token)
    file.write_text("two\n")
    with pytest.raises(Conflict, match="changed since the diff"):
        proposed(state, file, ["- a"], token)
    with pytest.raises(Conflict, match="changed since the diff"):
        files.replace(file, b"one\n", b"late")
    assert file.read_text() == "two\n"
    assert not list(file.parent.glob(".recall-*"))


def test_files_that_cannot_be_written_safely_are_refused(state, file, home):
    for prepare, cause in [
        (lambda: file.write_text("x", "utf-16"), "UTF-16"),
        (lambda: file.touch(0o444), "read-only"),
        (lambda: os.mkfifo(file), "not a text file"),
        (lambda: (file.touch(), (home / "twin").hardlink_to(file)), "hard link"),
        (lambda: file.symlink_to(".bashrc"), "not a Markdown file"),
        (lambda: file.symlink_to(file), "cannot read"),
    ]:
        prepare()
        with pytest.raises((Conflict, BadRequest), match=cause):
            write(state, file, "- a")
        file.unlink()


def test_twelve_versions_are_kept_and_a_restore_can_be_undone(state, file):
    for number in range(15):
        write(state, file, f"- {number}")
    assert [v.number for v in file_history(state, file).results] == list(range(16, 4, -1))
    file.write_text(f"# Mine\n{BEGIN}\n- by hand\n{END}\n")
    restore(state, file, 5)
    assert file.read_text() == f"# Mine\n{BEGIN}\n- 3\n{END}\n"
    restore(state, file)
    assert file.read_text() == f"# Mine\n{BEGIN}\n- by hand\n{END}\n"
    changes = [version.change for version in file_history(state, file).results]
    assert changes[:4] == ["restore 17", "restore 5", "as found", "test"]


def test_a_file_that_recall_made_goes_with_its_block(state, file):
    write(state, file, "- a")
    assert file.stat().st_mode & 0o777 == 0o644
    restore(state, file)
    assert not file.exists()
    restore(state, file)
    assert own_lines(file) == ["- a"]
