"""Replaces secrets in text before it is indexed or shown."""

import re
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from recallctl.protocol.patterns import secret_regex
from recalld.secrets.finding import Secret, find_built_in, triggers_in
from recalld.secrets.known import SHORTEST_BYTES, Known

MASK = "[masked]"
OWN_PATTERN = "own-pattern"  # the kind of what a pattern of the user's finds

Notice = Callable[[str, str], None]  # takes a value and its kind

_MAX_PASSES = 8
_PATTERN_SECONDS = 3.0
_EXISTING_MASK = re.compile(re.escape(MASK))


class Masker:
    """Masks the built-in kinds of secret and the user's own patterns. Safe to share by threads."""

    def __init__(
        self, patterns: Sequence[str] = (), known: Known | None = None, notice: Notice | None = None
    ) -> None:
        """What is `known` is masked with no name beside it. `notice` hears of each secret."""
        self._user_regexes = [secret_regex(pattern) for pattern in patterns]
        self._known, self._notice = known, notice

    def mask(self, text: str) -> str:
        """Return `text` with each secret replaced by `[masked]`. Masking again changes nothing."""
        # A mask changes its neighbours' context and can reveal another match.
        for _ in range(_MAX_PASSES):
            secrets = self.find(text)
            if not secrets:
                return text
            if self._notice:
                _tell(self._notice, text, secrets)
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
        for start, end, known in self._known.in_text(text) if self._known else ():
            secrets.append(Secret(start, end, known.kind))
        return secrets

    def is_suspect(self, text: str) -> bool:
        """Tell whether a secret may start in `text`, even one that is unfinished."""
        return bool(self._user_regexes or self._known or triggers_in(text))


def mask_remnants(text: str, value: str) -> str:
    """Mask what became of a secret in a text that was made before it was known for one.

    Such a text may have it in lower case, or be cut off in the middle of it.
    """
    if not value:
        return text
    secrets, is_a_word = [], value.isalpha() and value.istitle()
    for start in re.finditer(re.escape(value[:SHORTEST_BYTES]), text, re.I):
        here = text[start.start() : start.start() + len(value)]
        held = here.partition("…")[0]
        is_cut = held != here and value.startswith(held)
        if is_cut or (held == value.lower() and not is_a_word):
            secrets.append(Secret(start.start(), start.start() + len(held), "remnant"))
    return _replace(text, secrets) if secrets else text


def _tell(notice: Notice, text: str, secrets: list[Secret]) -> None:
    """Leave out what lies within another secret. Of rules that agree, the first names the kind."""
    reached = 0
    for start, end, kind in sorted(secrets, key=lambda secret: (secret.start, -secret.end)):
        if end > reached and MASK not in (value := text[start:end]) and value not in MASK:
            notice(value, kind)
        reached = max(reached, end)


def _find_users(regex: Any, text: str) -> Iterator[Secret]:
    """Each search is linear, but in `a(.*z)?` each of many may read on to the end of the text."""
    group, deadline = regex.groupindex.get("secret", 0), time.thread_time() + _PATTERN_SECONDS
    for match in regex.finditer(text):
        start, end = match.span(group)
        if time.thread_time() > deadline:
            yield Secret(match.start(), len(text), OWN_PATTERN)
            return
        if start < end:
            yield Secret(start, end, OWN_PATTERN)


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
