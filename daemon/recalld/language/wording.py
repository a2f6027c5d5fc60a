"""Cuts prose into sentences, and picks the telling ones. Words are dropped, never added."""

import re
from collections.abc import Collection

from recallctl.protocol.text import clipped
from recalld.language.questions import main_terms, read_question
from recalld.language.terms import index_terms
from recalld.transcripts.prompts import CARRIED_PLAN, plan_title, without_fences

_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.) +(?=[^a-z])|(?<=[。！？])|\n+")

_MARKUP = re.compile(
    r"(?<!/)\*\*(?!/)|^[^\S\n]*+(?:#{1,6}|[-*•>]|\d{1,2}[.)]) +|</?[a-z_-]{3,30}>(?= *$)", re.M
)
_WRAPPED = re.compile(r"(?<=[^\n|])(?<!```)\n[ \t]*+(?![\n|>]|[*-] |```|\d+[.)] |[\w-]+-By: )")
_LINK = re.compile(r"\[([^][\n]{1,100})\]\([^()\s]{1,300}\)")
_RULE = re.compile(r"[\W_]*$|\s*\|.*\|\s*$|`?★ Insight")
# Words that steer a conversation, and say nothing of its subject.
_STEERING = frozenset(
    term
    for word in """yes yeah yep no nope not ok okay sure please thanks thank hi hello hey continue
    proceed go ahead keep resume next now try again done good great nice perfect fine right sounds
    looks lgtm let ll make fix run commit push pr create open stage changes one both first second
    option up out here thing work left off pick use like want need decide decision
    choose chose remind last time
    続 願 继续 好的 是的 谢谢""".split()  # noqa: SIM905
    for term in main_terms(word)
)

LINE_CHARS = 200
OPENING_CHARS = 500

_PREAMBLE = re.compile(
    r"(?i)^(?:\W*(?:ok(?:ay)?|yes|yeah|yep|hey|hi|so|now|and|also|but|then|next|hmm+|right|great"
    r"|cool|please|actually|q|question)\b[\s,.:!-]+)*"
    r"(?P<asking>(?:(?:can|could|would) (?:you|we)|let'?s(?! not)|I(?:'d| would) like(?: you)? to"
    r"|I want(?: you)? to|we need to) (?:please |now |also |just )*)?"
)
_NUMBERED_URL = re.compile(r"https?://\S{1,200}/(?:(issue)s|pull)/(\d+)\S*")
_LEANS_ON_CONTEXT = re.compile(
    r"(?i)\b(?:this|these|those|here|again|above|too|both|option|the (?:following|same|other))\b"
    r"|^(?:\S+ ){0,4}(?:it|them|that)\b|\bwhy$|[こそあ][れの]|さっき|上記|続き"
)
# A command, a pasted report, code, or the start of a list.
_NOT_A_SENTENCE = re.compile(r"^[^\w\"`「]|[{}❯]|\[code\]|; | /\w+/|[:：…]$")


def split_sentences(text: str) -> list[str]:
    """Each sentence is a verbatim piece of the text."""
    return [sentence for piece in _SENTENCE_END.split(text) if (sentence := piece.strip())]


def sentences_around(text: str, start: int, end: int, reach: int) -> str:
    """Widen a stretch of text to whole sentences, or else by as many words as are in reach."""
    first, last = max(0, start - reach), min(len(text), end + reach)
    ends = list(_SENTENCE_END.finditer(text, first, last))
    opening = text.find(" ", first, start) + 1 or start if first else 0
    closing = max(end, text.rfind(" ", end, last)) if last < len(text) else last
    opening = max((found.end() for found in ends if found.end() <= start), default=opening)
    closing = min((found.start() for found in ends if found.start() >= end), default=closing)
    return text[opening:closing].strip()


def searched_terms(text: str) -> list[str]:
    """Return the terms that a search for a text goes by."""
    return list(dict.fromkeys(t for word in read_question(text).words for t in main_terms(word)))


def subject_terms(text: str) -> list[str]:
    """Return the terms that say what a text is about; none for "yes" or "go ahead"."""
    # Beside another word, stopwords are left out even when the text has nothing else.
    return [term for term in searched_terms(f"yes {text}") if term not in _STEERING]


def shared_terms(text: str, terms: Collection[str]) -> set[str]:
    return set(index_terms(text).split()).intersection(terms)


def lines(text: str, with_code: bool = False) -> list[str]:
    """Return the lines of prose, without tables and Markdown's marks. A block becomes [code]."""
    plain = _LINK.sub(r"\1", _MARKUP.sub("", without_fences(text, with_code)))
    return [" ".join(line.split()) for line in plain.split("\n") if not _RULE.match(line)]


def paragraphs(text: str) -> list[str]:
    """Like `lines`, for a file whose lines are wrapped. Headings are left out."""
    return lines(_WRAPPED.sub(" ", re.sub(r"(?m)^#.*", "", "\n".join(text.splitlines()))))


def sentences(text: str, with_code: bool = False) -> list[str]:
    return [part for line in lines(text, with_code) for part in split_sentences(line)]


def gist(text: str, most: int) -> str:
    """Return how a message starts, on one line; of a plan, its heading."""
    if text.startswith(CARRIED_PLAN) and (title := plan_title(text)):
        text = f"Plan: {title}"
    kept = lines(text[: 10 * most]) or [" ".join(text[: 10 * most].split())]
    return shortened(_one_line(kept), most)


def both_ends(text: str, most: int) -> str:
    """Return how a reply starts and its last line, which is where caveats tend to stand."""
    kept = lines(text)
    if len(kept) < 2 or len(_one_line(kept)) <= most:
        return gist(text, most)
    last = shortened(kept[-1], most // 2)
    return f"{shortened(_one_line(kept[:-1]), most - len(last) - 1)} {last}"


def shortened(text: str, most: int) -> str:
    """Cut after a sentence if one ends in reach, or else after a word, and show the cut."""
    if len(text) <= most:
        return text
    start = text[: most - 1].rstrip()
    whole = start.removesuffix(split_sentences(start)[-1]).rstrip()
    return f"{whole} …" if len(whole) >= most // 2 else clipped(text, most, most - most // 2)


def _one_line(kept: list[str]) -> str:
    ended = [line if line[-1:] in ".:!?,;。" else f"{line};" for line in kept[:-1]]
    return " ".join([*ended, *kept[-1:]])


# Words for how any work is done, which do not tell one piece of it from another.
_ROUTINE = frozenset(
    term
    for word in """add address analysis back branch bring bug build change check ci cleanup code
    comment conflict correctly current date debug debugging description error failing failure
    feedback few file finding fmt get github implement implementation investigate issue latest lint
    linting look main merge message more new onto origin parent plan problem project prompt pull
    rebase remove request review solve some summary task test update verify write
    コミット プッシュ マージ リベース レビュー テスト エラー 修正 確認 実行 作成 追加
    """.split()  # noqa: SIM905
    for term in subject_terms(word)
)


def plain(text: str) -> str:
    """Drop the words with which a message only gets going, and shorten its links."""
    line = _NUMBERED_URL.sub(lambda url: f"{url[1] or 'PR'} #{url[2]}", gist(text, OPENING_CHARS))
    start = _PREAMBLE.match(line)
    if start and start.end() < len(line):
        line = line[start.end() :]
        line = line.replace("?", ".", 1) if start["asking"] else line
    first = line.partition(" ")[0]
    if first.isalpha() and first.islower():
        line = line[0].upper() + line[1:]
    return shortened(line.rstrip(". 。"), LINE_CHARS)


def topic(text: str) -> set[str]:
    """Return the terms that set a piece of work apart; none for "Fix the lint errors"."""
    words = re.sub(r"[-`]", " ", text)
    terms = {term for term in subject_terms(words) if not term.isdigit()}
    return (terms - _ROUTINE) | set(re.findall(r"(?<!\d)\d+(?:\.\d+)+", text))


def points_back(sentence: str) -> bool:
    return bool(_LEANS_ON_CONTEXT.search(sentence))


def stands_alone(sentence: str) -> bool:
    is_poor = points_back(sentence) or _NOT_A_SENTENCE.search(sentence)
    return not is_poor and len(topic(sentence)) >= 2
