"""Picks the telling sentences out of prompts and replies. Words are dropped, never added."""

import re

from recalld.search.question import question_terms

_FENCED = re.compile(r"^ *```.*?(?:^ *```|\Z)", re.M | re.S)
_MARKUP = re.compile(r"\*\*|^\s*(?:#{1,6}|[-*•>]|\d{1,2}[.)]) +|</?[a-z_-]{3,30}>(?= *$)", re.M)
_RULE = re.compile(r"[\W_]*$|\s*\|.*\|\s*$|`?★ Insight")
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)(?<! vs\.) +(?=[^a-z])|(?<=[。！？])")
_PLAN = re.compile(r"Implement the following plan:\s*(?:#+ *(?:Plan: *)?(.+))?")
# Words that steer a conversation, and say nothing of its subject.
_STEERING = frozenset(
    question_terms(
        """yes yeah yep no nope not ok okay sure please thanks thank hi hello hey continue proceed
        go ahead keep going resume next now try again retry done good great nice perfect fine right
        sounds looks lgtm let lets ll don make fix run commit push pr create open stage changes
        change one both first second option up out there here thing things work works left off pick
        はい いいえ 続けて 続き お願いします ありがとう 继续 好的 是的 谢谢"""
    )
)


def subject_terms(text: str) -> list[str]:
    """Return the terms that say what a text is about; none for "yes" or "go ahead"."""
    # Beside another word, stopwords are left out even when the text has nothing else.
    terms = question_terms(f"yes {text}")
    return [term for term, weight in terms.items() if weight == 1 and term not in _STEERING]


def lines(text: str) -> list[str]:
    """Return the lines of prose, without code blocks, tables and Markdown's marks."""
    prose = _MARKUP.sub("", _FENCED.sub("", text))
    return [" ".join(line.split()) for line in prose.split("\n") if not _RULE.match(line)]


def sentences(text: str) -> list[str]:
    return [part for line in lines(text) for part in _SENTENCE_END.split(line) if part]


def gist(text: str, most: int) -> str:
    """Return how a message starts, on one line; of a plan, its heading."""
    if plan := _PLAN.match(text):
        text = f"Implement the plan: {plan[1]}" if plan[1] else text
    kept = lines(text[: 10 * most]) or [" ".join(text[: 10 * most].split())]
    joined = " ".join(line if line[-1:] in ".:!?,;。" else f"{line};" for line in kept[:-1])
    return shortened(f"{joined} {kept[-1]}".strip(), most)


def shortened(text: str, most: int) -> str:
    """Cut after a sentence if one ends in reach, or else after a word, and show the cut."""
    if len(text) <= most:
        return text
    ends = [end.start() for end in _SENTENCE_END.finditer(text, most // 2, most + 1)]
    if ends and ends[-1] < most - 1:
        return f"{text[: ends[-1]]} …"
    space = text.rfind(" ", most // 2, most)
    return f"{text[: space if space > 0 else most - 1].rstrip(',;:')}…"
