"""The quick parser never disagrees with argparse."""

from hypothesis import given, settings
from hypothesis import strategies as st

from recallctl.commands import query
from recallctl.parser import command_parser, parse
from recallctl.quick_parser import QuickParser

FLAGS = [name for action in command_parser("query")._actions for name in action.option_strings]
VALUES = ["--", "-x", "all", "titles", "decision", "3", "0", "", "two words", "--limit=2"]


def quickly(arguments):
    query.configure(parser := QuickParser())
    return parser.parse(arguments)


@settings(max_examples=500)
@given(st.lists(st.sampled_from(FLAGS) | st.sampled_from(VALUES), max_size=6))
def test_what_it_accepts_means_the_same(arguments):
    if options := quickly(arguments):
        assert {**vars(options), "command": "query"} == vars(parse(["query", *arguments]))


def test_it_accepts_the_usual():
    options = quickly(["why", "--in", "tool", "--in", "text", "--limit", "3", "so", "--", "-v"])
    assert (options.words, options.fields, options.limit) == (
        ["why", "so", "-v"],
        ["tool", "text"],
        3,
    )
