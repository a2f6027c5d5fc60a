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


def intent_of(text: str) -> Category | None:
    folded = fold(text)
    fitting = (category for category, phrases in _PHRASES if phrases.found_in(folded))
    return next(fitting, "issue" if _ERROR_NAME.search(text) else None)
