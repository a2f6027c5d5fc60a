"""Replaces secrets in text before it is indexed or shown."""

import re
import time
from collections.abc import Iterator, Sequence
from typing import Any

from recallctl.patterns import secret_regex
from recalld.secrets.finding import Secret, find_built_in, triggers_in

MASK = "[masked]"

_MAX_PASSES = 8
_PATTERN_SECONDS = 3.0
_EXISTING_MASK = re.compile(re.escape(MASK))


class Masker:
    """Masks the built-in kinds of secret and the user's own patterns. Safe to share by threads."""

    def __init__(self, patterns: Sequence[str] = ()) -> None:
        self._user_regexes = [secret_regex(pattern) for pattern in patterns]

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
        secrets = list(find_built_in(text))
        for regex in self._user_regexes:
            secrets += _find_users(regex, text)
        return secrets

    def is_suspect(self, text: str) -> bool:
        """Tell whether a secret may start in `text`, even one that is unfinished."""
        return bool(self._user_regexes or triggers_in(text))


def _find_users(regex: Any, text: str) -> Iterator[Secret]:
    """Each search is linear, but in `a(.*z)?` each of many may read on to the end of the text."""
    group, deadline = regex.groupindex.get("secret", 0), time.thread_time() + _PATTERN_SECONDS
    for match in regex.finditer(text):
        start, end = match.span(group)
        if time.thread_time() > deadline:
            yield Secret(match.start(), len(text), "user")
            return
        if start < end:
            yield Secret(start, end, "user")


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
