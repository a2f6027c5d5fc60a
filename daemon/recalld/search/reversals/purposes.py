"""Tells two uses of one thing apart: leaving Redis for the cache keeps it for the queue."""

import re

from recalld.language.questions import spelling_of, telling_words

_PHRASE = (
    r"((?:(?! (?:to|from|off|with|and|but|instead|rather|anymore|uses?|runs?)\b|[.:,;(—]).){1,60})"
)
_SUBJECT = (
    rf"\b(?:switch|mov|migrat)\w* (?:the|our) {_PHRASE} (?:from|off|away from)\b"
    rf"|\b(?:the|our) {_PHRASE} (?:uses?|runs? on)\b"
)
_CHOSEN_FOR = re.compile(rf"\bfor {_PHRASE}|{_SUBJECT}")
# Where something is given up, "for hot reload" and "for a smaller bundle" are reasons.
_GIVEN_UP_FOR = re.compile(rf"\b(?:for|in) (?:the|our) {_PHRASE}|\bfor (\w+ing)\W*$|{_SUBJECT}")
_ASIDE = re.compile(r"\b(?:because|since|so that|(?:and|but) (?:kept|keep|left|leave))\b.*")
# These say when, why or everywhere, and not what for.
_NO_USE = re.compile(
    r"\b(?:now|good|moment|time|while|future|end|run|term|everything|all|reasons?|sake|speed"
    r"|simplicity|performance|cost|better|faster|extra|same|next|new|whole"
    r"|app|application|project|repo|service|code|codebase|config|settings|build)\b"
)


def are_for_different_things(earlier: list[str], later: list[str]) -> bool:
    """Both sides' sentences must say what it is for, and neither may name the other's use."""
    before, after = ([_ASIDE.sub("", s.lower()) for s in side] for side in (earlier, later))
    old, new = _uses(before, _CHOSEN_FOR), _uses(after, _GIVEN_UP_FOR)
    is_shared = _mentions(after, old) or _mentions(before, new)
    return bool(old and new) and not is_shared


def _uses(sentences: list[str], wording: re.Pattern[str]) -> set[str]:
    phrases = (match[match.lastindex or 0] for s in sentences for match in wording.finditer(s))
    return {
        spelling_of(word)
        for phrase in phrases
        if not _NO_USE.search(phrase)
        for word in telling_words(phrase)
    }


def _mentions(sentences: list[str], words: set[str]) -> bool:
    return any(word in sentence for sentence in sentences for word in words)
