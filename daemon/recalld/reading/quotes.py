"""Makes a line of what was said, and tells whether it means anything outside its conversation."""

import re

from recalld.reading.wording import gist, shortened, subject_terms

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


def stands_alone(sentence: str) -> bool:
    is_poor = _LEANS_ON_CONTEXT.search(sentence) or _NOT_A_SENTENCE.search(sentence)
    return not is_poor and len(topic(sentence)) >= 2
