"""Tells from a question's wording which kind of turn would answer it."""

import re

from recallctl.types.search import Category
from recalld.language.phrases import Phrases, fold, listed
from recalld.transcripts.model import Kind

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
_ERROR_NAME = re.compile(r"[a-z](?:Error|Exception)\b|\.\w{1,4}:\d+")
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


def is_about_now(text: str) -> bool:
    """Tell "how does it work?" and "what did we end up with?" from "why did we do it?"."""
    return bool(_LATEST.search(text) or (_PRESENT.search(text) and not _PAST.search(text)))


def intent_of(text: str) -> Category | None:
    folded = fold(text)
    fitting = (category for category, phrases in _PHRASES if phrases.found_in(folded))
    return next(fitting, "issue" if _ERROR_NAME.search(text) or _is_symptom(text) else None)


def artefact_of(text: str) -> Kind | None:
    """Return the kind of tool call that holds the answer to "which command" or "which file"."""
    return next((kind for kind, asks in _ARTEFACTS.items() if asks.search(text)), None)


def _is_symptom(text: str) -> bool:
    asks = "?" in text or "？" in text or _OPENS_A_QUESTION.match(text)
    return not asks and bool(_SYMPTOM.match(text[:SYMPTOM_CHARS]))
