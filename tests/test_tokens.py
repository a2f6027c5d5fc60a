"""Terms found for many texts at once are those that a query finds in each."""

from hypothesis import given
from hypothesis import strategies as st

from recalld.index import tokens
from recalld.index.error_lines import error_lines
from recalld.index.tokens import terms_of_texts
from recalld.language.terms import index_terms

# Tokens that differ only after their eighth, or their forty-eighth, byte.
PIECES = [
    *(" ", "\n", ".", "_", "-", "→", "+", "#", "c", "7", "é", "連接", "\U0001f600"),
    *("retry", "Policy", "abcdefgh", "x" * 47, "deadbeef0"),
]
TEXTS = st.lists(st.lists(st.sampled_from(PIECES)).map("".join).map("a ".__add__))


def found(*texts):
    return [set(terms.decode().split()) for terms in terms_of_texts(texts)]


@given(TEXTS)
def test_indexing_and_queries_agree(texts):
    assert found(*texts) == [set(index_terms(text).split()) for text in texts]


def test_texts_without_words_have_no_terms():
    assert found("", "...", "one") == [set(), set(), {"one"}]
    assert found("", " ") == [set(), set()]


def test_terms_are_right_across_groups_and_after_the_cache_fills(monkeypatch):
    monkeypatch.setattr(tokens, "_GROUP_BYTES", 50)
    monkeypatch.setattr(tokens, "_KNOWN_BYTES", 200)
    texts = [f"shared only{number}x" for number in range(100)]
    assert found(*texts) == [set(index_terms(text).split()) for text in texts]


def test_only_a_listing_loses_its_line_numbers():
    assert found("  41→port 42\n  42→b3\tend", "41\tport") == [
        {"port", "42", "b3", "end"},
        {"41", "port"},
    ]


def test_each_error_line_comes_with_the_two_after_it():
    output = "no errors yet\nFATAL: no role\n\n  in init\n  at 3\nlater\nerror: again"
    assert error_lines(output, failed=False) == "FATAL: no role\n  in init\n  at 3\nerror: again"
