"""Reads a question: its weighted terms, which of them stand together, and what it is after."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise

from recallctl.types.search import Category
from recalld.language.phrases import Phrases, fold, listed
from recalld.language.terms import WORD, is_unspaced, word_terms, words
from recalld.transcripts.model import Kind

MAX_TERMS = 64
PART_WEIGHT = 0.5
FRAMING_WEIGHT = 0.25
LONG_QUESTION_WORDS = 5
AGREEMENT = 0.4  # a term weighs this power of the number of wordings that have it

_STOPWORDS = frozenset(
    """a about after again all also an and any are as at be because been before being but by can
    could did didn do does doesn doing don for from had has have how i if in into is isn it its just
    me my of on or our ours s should so some t than that the their them then there these they this
    those to us was wasn we were weren what when where whether which while who why will with would
    you your""".split()  # noqa: SIM905
)
# These ask about the past, whatever the subject. `intent_of` reads them.
_ASKING = frozenset(
    """decide decided choose chose picked settle settled went ever happen happened instead rather
    though even still something somebody remember 理由 決 選 結局 最終的 何 時 際 件
    経緯 判断 教 知 覚 方 扱 場合""".split()  # noqa: SIM905
)
# These frame a question too, but in a short one they may be its subject.
_FRAMING = frozenset(
    """decision pick go end ended up use used put add added make made get got fix fixed solve solved
    deal wrong command file way 原因 方法 決定 採用 解決 修正 直 対応 対処 使 追加 コマンド
    ファイル スクリプト 不具合 バグ 問題 発生 対策 仕様 方針 導入 実装 機能 タイミング 現在
    今""".split()  # noqa: SIM905
)
_SUBJECTLESS = (
    _ASKING
    | _FRAMING
    | frozenset(
        "work worked working done change changed learn learned decisions anything show 作業".split()  # noqa: SIM905
    )
)
# Japanese has no spaces, but changes script between words. Hiragana mostly spells grammar.
_SCRIPT_RUN = re.compile(
    "[\u30a1-\u30ff]+|[\u3005\u3400-\u9fff]+|[^\u3005\u3041-\u30ff\u3400-\u9fff]+"
)
_KANJI = re.compile("[\u3005\u3400-\u9fff]")
_SUFFIXES = "時中後前用的版側等"

SYMPTOM_CHARS = 200

# The first kind that fits wins: "why did it fail" is about an issue, not a decision.
_WORDING: list[tuple[Category, str]] = [
    (
        "decision",
        """decid*, decision*, choose, chose, settle*, go with, went with, we pick*, why did we,
        why do we, why don't we, end up, 決め, 決定, 採用, 選ん, 方針, にした,
        ことになっ, 判断, 経緯""",
    ),
    (
        "issue",
        """fix, fixed, solve*, error*, fail*, broke*, crash*, bug, hang, hangs, stopped, wrong,
        exception, panic*, fatal, warning, workaround, flaky, undefined, not found, cannot,
        doesn't, didn't work, never, died, エラー, 失敗, 直し, 修正, 解決, 原因, 不具合, バグ,
        されない, できない, 動かない, 落ち, 対処, 解消, 化け""",
    ),
    (
        "pattern",
        """convention*, pattern*, rule, rules, usually, always, style, how do we, how should,
        規約, ルール, 慣例, いつも""",
    ),
    ("learning", "learn*, gotcha*, find out, found out, lesson*, discover*, 学ん, 判明, 注意点"),
    ("decision", "why, reason, なぜ, どうして, 理由"),
]
_PHRASES = [(category, Phrases(listed(phrases))) for category, phrases in _WORDING]
_PRESENT = re.compile(
    r"(?i)^(?:do|does|is|are|can|should|how|what|which|where|when|who)\b|[?？]|か。?$|っけ|[のは]$"
)
_PAST = re.compile(
    r"(?i)\b(?:did|didn't|was|were|why|happened)\b|なぜ|どうして|理由|た(?:の|ん|っけ|か|[?？]|$)"
)
_LATEST = re.compile(
    r"(?i)\b(?:currently|current|nowadays|latest|still|in the end|end(?:ed)? up|finally|go with"
    r"|settled? on)\b|現在|今は|今の|結局|最終的"
)
# "The stream stops after a minute" describes a fault, though no word of it says so.
_SYMPTOM = re.compile(
    r"(?i)(?!(?:i|we|let's|please|add|make|use|keep|move|switch|remove)\b)\S+(?: \S+)+? "
    r"(?:is|are|was|were|gets?|got|keeps?|kept|shows?|says|stays|when|after|but|even|although"
    r"|because|since|not|no|only|still|instead|\w+n't) \S+ \S"
    r"|[^が\n]*が.*(?:しまう|ない|[^すいあ]る|遅い|重い|問題)。?$"
)
_OPENS_A_QUESTION = re.compile(r"(?i)(?:why|what|how|where|when|which|who|did|do|does|is|can) ")
_ARTEFACTS = {
    Kind.COMMAND: re.compile(r"(?i)\b(?:what|which) (?:\w+ )?command|コマンド[はをっ]"),
    Kind.EDIT: re.compile(
        r"(?i)\b(?:what|which) (?:\w+ )?(?:file|script)|^where did|どの(?:ファイル|スクリプト)"
    ),
}


@dataclass
class Question:
    text: str
    words: list[str]  # those that carry meaning, in order
    terms: dict[str, float]
    intent: Category | None
    is_about_now: bool
    artefact: Kind | None  # the kind of tool call that it asks for
    period: tuple[int, int] | None = None  # when the asker thinks it was, in milliseconds
    corrections: dict[str, str] = field(default_factory=dict)
    joined: dict[str, tuple[str, str]] = field(default_factory=dict)  # terms that are two words
    wordings: list["Question"] = field(default_factory=list)  # if it joins several; its own first

    @property
    def is_only_a_time(self) -> bool:
        """As in "what did we do yesterday"."""
        return bool(self.period) and not self.words

    @property
    def neighbours(self) -> list[tuple[str, str]]:
        """Each pair of words that stand next to each other."""
        wordings = self.wordings or [self]
        return list(dict.fromkeys(p for w in wordings for p in pairwise(w.words[:MAX_TERMS])))


def read_question(text: str) -> Question:
    """No text is syntax. Stopwords are left out, unless there is nothing else."""
    telling = telling_words(text)
    kept = [word for word in telling if word.lower() not in _ASKING] or telling or words(text)
    subject = [word for word in kept if word.lower() not in _FRAMING]
    if len(subject) >= LONG_QUESTION_WORDS:
        kept = subject
    terms: dict[str, float] = {}
    for word in kept:
        for term, weight in _weighted(word):
            if term in terms or len(terms) < MAX_TERMS:
                terms[term] = max(weight, terms.get(term, 0))
    return Question(text, kept, terms, intent_of(text), is_about_now(text), artefact_of(text))


def reworded(question: Question, also: list[str]) -> Question:
    """Join other wordings to a question. What it is after is still read from its own."""
    meant = {typed.lower(): word for typed, word in question.corrections.items()}
    mended = (WORD.sub(lambda word: meant.get(word[0].lower(), word[0]), text) for text in also)
    wordings = [question, *(read_question(text) for text in mended if telling_words(text))]
    if len(wordings) == 1:
        return question
    terms: dict[str, float] = {}
    for wording in wordings:
        for term, weight in wording.terms.items():
            terms[term] = max(weight, terms.get(term, 0))
    uses = Counter(term for wording in wordings for term in wording.terms)
    terms = {term: weight * uses[term] ** AGREEMENT for term, weight in terms.items()}
    words = [word for wording in wordings for word in wording.words[:MAX_TERMS]]
    return replace(question, words=words, terms=terms, wordings=wordings)


def has_subject(text: str) -> bool:
    return any(word.lower() not in _SUBJECTLESS for word in telling_words(text))


def question_terms(text: str) -> dict[str, float]:
    return read_question(text).terms


def telling_words(text: str) -> list[str]:
    pieces = (piece for word in words(text) for piece in _pieces(word))
    return [piece for piece in pieces if piece.lower() not in _STOPWORDS]


def main_terms(word: str) -> list[str]:
    """Return the terms that stand for a whole word, not for its parts."""
    terms = [term for term, _ in _weighted(word)]
    return terms if terms and is_unspaced(terms[0]) else terms[:1]


def spelling_of(word: str) -> str:
    """Return what every form of a word starts with, in lower case: "retr" for "retries"."""
    lowered, terms = word.lower(), word_terms(word)
    if not (terms and word.isalpha()) or is_unspaced(terms[0]):
        return lowered
    stem = terms[0][:-1] if len(terms[0]) > 4 and terms[0][-1] in "eiy" else terms[0]
    return stem if lowered.startswith(stem) else lowered


def _pieces(word: str) -> list[str]:
    if word.isascii():
        return [word]
    return [piece for run in _SCRIPT_RUN.findall(word) for piece in _compounded(run)]


def _compounded(run: str) -> list[str]:
    """Kanji words are mostly two long. A pair that straddles two of them is seldom in history."""
    if not _KANJI.match(run) or run in _SUBJECTLESS:
        return [run]
    if len(run) % 2 and len(run) > 1 and run[-1] in _SUFFIXES:
        run = run[:-1]
    return [run] if len(run) % 2 else [run[at : at + 2] for at in range(0, len(run), 2)]


def _weighted(word: str) -> Iterator[tuple[str, float]]:
    weight = FRAMING_WEIGHT if word.lower() in _FRAMING else 1
    terms = word_terms(word)
    pairs = [term for term in terms if len(term) == 2 and is_unspaced(term)]
    if pairs:
        # A long word has many pairs, but is still one word.
        return ((pair, weight / len(pairs) ** 0.6) for pair in pairs)
    if terms and is_unspaced(terms[0]):
        weight *= PART_WEIGHT
    return ((term, weight * (PART_WEIGHT if n else 1)) for n, term in enumerate(terms))


def is_about_now(text: str) -> bool:
    """Tell "how does it work?" and "what did we end up with?" from "why did we do it?"."""
    return bool(_LATEST.search(text) or (_PRESENT.search(text) and not _PAST.search(text)))


def intent_of(text: str) -> Category | None:
    folded = fold(text)
    fitting = (category for category, phrases in _PHRASES if phrases.found_in(folded))
    return next(fitting, "issue" if _is_symptom(text) else None)


def artefact_of(text: str) -> Kind | None:
    """Return the kind of tool call that holds the answer to "which command" or "which file"."""
    return next((kind for kind, asks in _ARTEFACTS.items() if asks.search(text)), None)


def _is_symptom(text: str) -> bool:
    asks = "?" in text or "？" in text or _OPENS_A_QUESTION.match(text)
    return not asks and bool(_SYMPTOM.match(text[:SYMPTOM_CHARS]))
