"""Tells from a question's wording which kind of turn would answer it."""

import re

from recallctl.types.search import Category
from recalld.index.phrases import Phrases, fold, listed

# The first kind that fits wins: "why did it fail" is about an issue, not a decision.
_WORDING: list[tuple[Category, str]] = [
    (
        "decision",
        """decid*, decision*, choose, chose, settle*, go with, went with, we pick*, why did we,
        why do we, why don't we, end up, 決め, 決定, 採用, 選ん, 方針, にした""",
    ),
    (
        "issue",
        """fix, fixed, solve*, error*, fail*, broke*, crash*, bug, hang, hangs, stopped, wrong,
        exception, panic*, fatal, warning, workaround, flaky, undefined, not found, cannot,
        doesn't, didn't work, never, died, エラー, 失敗, 直し, 修正, 解決, 原因, 不具合, バグ,
        されない, できない, 動かない, 落ち""",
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
    r"(?i)^(?:do|does|is|are|can|should|how|what|which|where|when|who)\b|[?？]|か。?$"
)
_PAST = re.compile(
    r"(?i)\b(?:did|didn't|was|were|why|happened)\b|なぜ|どうして|理由|た(?:の|ん|っけ|か|[?？]|$)"
)
_LATEST = re.compile(
    r"(?i)\b(?:currently|current|nowadays|latest|still|in the end|end(?:ed)? up|finally|go with"
    r"|settled? on)\b|現在|今は|今の|結局|最終的"
)


def is_about_now(text: str) -> bool:
    """Tell "how does it work?" and "what did we end up with?" from "why did we do it?"."""
    return bool(_LATEST.search(text) or (_PRESENT.search(text) and not _PAST.search(text)))


def intent_of(text: str) -> Category | None:
    folded = fold(text)
    fitting = (category for category, phrases in _PHRASES if phrases.found_in(folded))
    return next(fitting, "issue" if _ERROR_NAME.search(text) else None)
