"""Finds the built-in kinds of secret."""

import re
import string
from collections.abc import Callable, Iterator

from recalld.automaton import finder
from recalld.secrets import arguments, named, rules
from recalld.secrets.rules import KEY_TAIL, KEY_TAIL_REVERSED, to_its_end
from recalld.secrets.rules import Secret as Secret
from recalld.secrets.values import is_literal, is_mixed_random

Find = Callable[[str, int, int], Secret | None]

_LONGEST_KEY = 8000
_GENERAL = ("password", "secret", "token", "key", "authorization")
_TRIGGERS: list[tuple[str, Find]] = [
    *((word, rule.find) for rule in (*rules.RULES, *arguments.RULES) for word in rule.triggers),
    # Lowering bytes leaves all but ASCII as it is.
    *(
        (spelling, named.find_named)
        for word in named.TRIGGERS
        for spelling in ([word] if word.isascii() else {word, word.capitalize(), word.upper()})
    ),
]
_find_triggers = finder([word.encode().lower() for word, _ in _TRIGGERS])

_SHORTEST_UNNAMED = 24
_KEY_CHARACTERS = (string.ascii_letters + string.digits + "+/_-").encode()
_FLAG_KEY_CHARACTERS = bytes(b"k"[0] if byte in _KEY_CHARACTERS else b" "[0] for byte in range(256))
_LONG_RUN = b"k" * _SHORTEST_UNNAMED
_UNNAMED = re.compile(
    r"(?:(?<![^\s`\"'：「])|(?<=[A-Z]=))(?=[\w+/-]{0,60}?\d)"
    r"(?:[a-z]{2,8}[_-]){0,2}+(?P<body>[\w+/-]{24,100}+={0,2})(?=[.,]?(?:[\s`\"'\u3000-\uffff]|\Z))",
    re.ASCII,
)
# What comes before random text that is no secret: an id, a hash, a public key or encoded data.
_NO_SECRET = re.compile(
    r"(?:(?i:\b|_)ids?|Ids?|ID|(?i:hash|sha\d*|sum|digest|etag|nonce|cursor|public|pub|ssh-|ecdsa"
    r"|print|base64|socket|commit|trace|request|signature|sitekey))[^\n]{0,24}\Z"
    r"|[\w+/]{40}\s[\s\d→+]*\Z|-----\s[^-]*\Z|Public-Lines: \d+\s+\Z"
)
_PATH = re.compile(r"[a-z]{3}/[a-z]{3}")
_ID = re.compile(
    r"(?:toolu|srvtoolu|msg|req|call|chatcmpl|resp|run|user|org|cus|price|prod|sub|pi|ch|evt|acct"
    r"|pk|cs|in|pm|dpl|prj|team|session|file|task|thread|asst|sha\d+|[A-Z]{1,4})[_-]|AAAA|Qm\w{44}$|age1|[13]\w{33}$"
)


def triggers_in(text: str) -> list[tuple[int, int, int]]:
    """Return each place where a secret may be, as (trigger's number, start, end)."""
    lowered = text.encode(errors="replace").lower()
    found = _find_triggers(lowered)
    if text.isascii():
        return found
    in_characters, byte, character = [], 0, 0
    for number, _, end in found:  # in the order of their ends
        character += len(lowered[byte:end].decode())
        byte = end
        in_characters.append((number, character - len(_TRIGGERS[number][0]), character))
    return in_characters


def find_built_in(text: str) -> Iterator[Secret]:
    """Yield the secrets in order, each once, and under the most telling kind."""
    found = list(_triggered(text))
    ends = {secret.end for secret in found}
    found += (secret for secret in _unnamed(text) if secret.end not in ends)
    covered = 0
    for secret in sorted(found, key=lambda s: (s.start, -s.end, s.rule in _GENERAL)):
        if secret.end > covered:
            covered = secret.end
            yield secret


def _triggered(text: str) -> Iterator[Secret]:
    masked_until: dict[Find, int] = {}
    for trigger, start, end in triggers_in(text):
        find = _TRIGGERS[trigger][1]
        if masked_until and start < masked_until.get(find, 0):
            continue
        if not (secret := find(text, start, end)):
            continue
        secret, earliest = to_its_end(text, secret), masked_until.get(find, 0)
        masked_until[find] = secret.end
        if find == KEY_TAIL.find:
            before = text[max(earliest, secret.start - _LONGEST_KEY) : secret.start]
            if not (lines := KEY_TAIL_REVERSED.match(before[::-1])):
                continue
            secret = secret._replace(start=secret.start - lines.end())
        yield secret


def _unnamed(text: str) -> Iterator[Secret]:
    """Yield random text that stands alone. Hashes and uuids are of one case, and stay."""
    flags = text.encode("ascii", "replace").translate(_FLAG_KEY_CHARACTERS) + b" "
    end = 0
    while (start := flags.find(_LONG_RUN, end)) >= 0:
        end = flags.find(b" ", start)
        if not (found := _UNNAMED.match(text, start)) or _ID.match(found[0]):
            continue
        body = found["body"]
        if _PATH.search(body):
            continue
        if sum(map(body.count, "/_-")) > len(body) / 10 or not is_mixed_random(body):
            continue
        if is_literal(body) and not _NO_SECRET.search(text[max(0, start - 80) : start]):
            yield Secret(*found.span(), "random")
