"""Replaces secrets in text before it is indexed or shown."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from recalld.index.automaton import finder
from recalld.index.secret_patterns import JUDGED_LENGTH, KEY_TAIL, KEY_TAIL_REVERSED, RULES

MASK = "[masked]"

_MAX_PASSES = 8
_LONGEST_KEY = 8000
_EXISTING_MASK = re.compile(re.escape(MASK))
_REST_OF_VALUE = re.compile(r"""[^\s"'`\\]*""")
_TRIGGERS = [(trigger.encode(), rule) for rule in RULES for trigger in rule.triggers]
_TRIGGER_RULES = [rule for _, rule in _TRIGGERS]
_find_triggers = finder([trigger for trigger, _ in _TRIGGERS])


class Secret(NamedTuple):
    start: int
    end: int
    rule: str


class Masker:
    """Masks the built-in kinds of secret and the user's own patterns. Safe to share by threads."""

    def __init__(self, patterns: Sequence[str] = ()) -> None:
        self._user_regexes = [re.compile(pattern) for pattern in patterns]

    def mask(self, text: str) -> str:
        """Return `text` with each secret replaced by `[masked]`. Masking again changes nothing."""
        # A mask changes its neighbours' context and can reveal another match.
        for _ in range(_MAX_PASSES):
            secrets = self.find(text)
            if not secrets:
                return text
            masked = _replace(text, secrets)
            if masked == text:
                return text
            text = masked
        # Text that never settles would cost quadratic time; hiding all of it leaks nothing.
        return MASK

    def find(self, text: str) -> list[Secret]:
        """Return where the secrets are, unordered and possibly overlapping."""
        secrets = list(_find_built_in(text))
        for regex in self._user_regexes:
            secrets += (Secret(*match.span(), "user") for match in regex.finditer(text) if match[0])
        return secrets

    def is_suspect(self, text: str) -> bool:
        """Tell whether a secret may start in `text`, even one that is unfinished."""
        return bool(self._user_regexes or _triggers_in(text))


def _triggers_in(text: str) -> list[tuple[int, int, int]]:
    # One byte per character, so offsets hold for `text`; str.lower() can change the length.
    lowered = text.encode("ascii", "replace").lower()
    return _find_triggers(lowered)


def _find_built_in(text: str) -> Iterator[Secret]:
    masked_until: dict[str, int] = {}
    for trigger, start, end in _triggers_in(text):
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


def _replace(text: str, secrets: list[Secret]) -> str:
    # Existing masks join in, so a pattern that matches inside one leaves it whole.
    spans = [(secret.start, secret.end) for secret in secrets]
    spans += (match.span() for match in _EXISTING_MASK.finditer(text))
    pieces: list[str] = []
    position = 0
    for start, end in sorted(spans):
        if start >= position:
            pieces += (text[position:start], MASK)
        position = max(position, end)
    return "".join(pieces) + text[position:]
