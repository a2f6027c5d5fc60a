"""Finds the built-in kinds of secret."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from recalld.automaton import finder
from recalld.secrets.rules import JUDGED_LENGTH, KEY_TAIL, KEY_TAIL_REVERSED, RULES

_LONGEST_KEY = 8000
_REST_OF_VALUE = re.compile(r"""[^\s"'`\\]*""")
_TRIGGERS = [(trigger.encode(), rule) for rule in RULES for trigger in rule.triggers]
_TRIGGER_RULES = [rule for _, rule in _TRIGGERS]
_find_triggers = finder([trigger for trigger, _ in _TRIGGERS])


class Secret(NamedTuple):
    start: int
    end: int
    rule: str


def triggers_in(text: str) -> list[tuple[int, int, int]]:
    # One byte per character, so offsets hold for `text`; str.lower() can change the length.
    lowered = text.encode("ascii", "replace").lower()
    return _find_triggers(lowered)


def find_built_in(text: str) -> Iterator[Secret]:
    masked_until: dict[str, int] = {}
    for trigger, start, end in triggers_in(text):
        rule = _TRIGGER_RULES[trigger]
        if masked_until and start < masked_until.get(rule.name, 0):
            continue
        if rule.reach_back:
            match = rule.regex.search(text, max(0, start - rule.reach_back), end)
        else:
            match = rule.regex.match(text, start)
        if match and rule.accepts(match):
            start, end = match.span("secret")
            if rule.is_capped and end - start >= JUDGED_LENGTH:
                end = rest.end() if (rest := _REST_OF_VALUE.match(text, end)) else end
            if rule is KEY_TAIL:
                before = text[max(masked_until.get(rule.name, 0), start - _LONGEST_KEY) : start]
                masked_until[rule.name] = end
                if not (lines := KEY_TAIL_REVERSED.match(before[::-1])):
                    continue
                start -= lines.end()
            masked_until[rule.name] = end
            yield Secret(start, end, rule.name)
