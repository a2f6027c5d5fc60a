"""The start-up path's JSON is the standard library's."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from recallctl import quick_json

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=12,
)


@given(VALUES)
def test_both_ways_agree_with_json(value):
    assert quick_json.dumps(value) == json.dumps(value)
    spaced = f" {json.dumps(value, ensure_ascii=False, indent=1)}\r\n"
    assert quick_json.loads(spaced.encode()) == value


@pytest.mark.parametrize("data", [b"", b"{", b'{"a": }', b"{} {}", b'"\xff"', b'["a\nb"]'])
def test_bad_json_is_a_value_error(data):
    with pytest.raises(ValueError):
        quick_json.loads(data)
