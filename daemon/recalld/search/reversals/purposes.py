"""Tells two uses of one thing apart: leaving Redis for the cache keeps it for the queue."""

import re

from recalld.search.asking.question import spelling_of, telling_words

_PHRASE = r"((?:(?! (?:to|from|off|with|and|but|instead|rather|anymore)\b|[.:,;(—]).){1,60})"
_PURPOSE = re.compile(
    rf"\bfor {_PHRASE}"
    rf"|\b(?:switch|mov|migrat)\w* (?:the|our) {_PHRASE} (?:from|off|away from)\b"
)
_REASON = re.compile(r"\b(?:because|since|so that)\b.*")
# In "drop Redis for Postgres", what follows is the successor.
_SWAP = re.compile(r"\b(?:drop|ditch|abandon|scrap|swap|trad|leav)\w* [^,;]*? for (?!the |our )")
# "For now" and "for speed" say when and why, not what for.
_NO_USE = re.compile(
    r"\b(?:now|good|moment|time|while|future|everything|all|example|reasons?|sake|speed|safety"
    r"|simplicity|performance|durability|reliability|consistency|cost|better|faster|less|more"
    r"|app|application|project|service|code|codebase)\b"
)


def are_for_different_things(earlier: list[str], later: list[str]) -> bool:
    """Both sides' sentences must say what it is for, and neither may name the other's use."""
    texts = [" ".join(side).lower() for side in (earlier, later)]
    old, new = _uses(earlier), _uses(later)
    is_shared = any(word in texts[1] for word in old) or any(word in texts[0] for word in new)
    return bool(old and new) and not is_shared


def _uses(sentences: list[str]) -> set[str]:
    phrases = (
        match[1] or match[2]
        for sentence in sentences
        for match in _PURPOSE.finditer(_SWAP.sub("", _REASON.sub("", sentence.lower())))
    )
    return {
        spelling_of(word)
        for phrase in phrases
        if not _NO_USE.search(phrase)
        for word in telling_words(phrase)
    }
