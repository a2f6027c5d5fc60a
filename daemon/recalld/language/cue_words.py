"""The wording that tells what a message does: decide, fix, lay down a rule, learn or reverse."""

from collections import Counter
from typing import Literal

from recalld.language.phrases import Phrases, fold, listed
from recalld.language.statements import Speaker
from recalld.transcripts.model import Kind

Cue = Literal["decision", "issue", "pattern", "learning", "reversal"]

STRONG = 3
WEAK = 1

_WORDING: list[tuple[Cue, Speaker | Literal["anyone"], int, str]] = [
    (
        "decision",
        "anyone",
        STRONG,
        """decided, decision, we chose, i chose, chosen, go with, going with, went with, settled,
        settle on, opted, opt for, stick with, stick to, trade off*, tradeoff*, i recommend,
        my recommendation, in favor of, in favour of, we'll use, we will use, i picked, we picked,
        let's use, lets use,
        決定, 決め, 採用, 方針, にしました, にします, ことにし, 選びました, 選択しました, 推奨""",
    ),
    (
        "decision",
        "user",
        STRONG,
        """how should we, what should we, where should, which should, should we use,
        let's keep, let's go, let's switch, let's move, let's drop,
        do option, i prefer, i'd rather, we should use, にしよう, にしましょう, でいこう,
        で行き, でいき, にして""",
    ),
    (
        "decision",
        "anyone",
        WEAK,
        """because, instead, rather than, option, approach, alternative*, switched,
        rationale, the reason, simpler, 理由, ではなく, 代わりに, ため, 案""",
    ),
    ("decision", "anyone", 2 * WEAK, "i moved, we moved, i replaced, switched, no longer use"),
    (
        "issue",
        "agent",
        STRONG,
        """root cause, the cause, caused by, the bug, the fix, the problem was, the problem is,
        the issue was, the issue is, culprit, fixed, workaround, still fails, was failing,
        原因, 修正しました, 解決しました, 解消, 直しました""",
    ),
    (
        "issue",
        "user",
        STRONG,
        """fail, fails, failing, failed, broken, broke, crash*, bug, doesn't work, does not work,
        not working, traceback, panic, what happened, hangs, regression, エラー, バグ, 不具合,
        失敗, 動かない, 動きません, されない, されません, 落ちる""",
    ),
    ("issue", "user", WEAK, "error, errors, exception, fix, wrong, issue, problem, 修正, 問題"),
    (
        "pattern",
        "user",
        2 * STRONG,
        """from now on, always use, never use, always run, never commit, never push, as a rule,
        going forward, our convention, in future, we always, we never, should always,
        should never, must always, must never, don't ever, please always, remember to,
        今後は, これからは, 常に, 必ず, 禁止""",
    ),
    (
        "pattern",
        "anyone",
        STRONG,
        """convention, conventions, same pattern, existing pattern, best practice*, rule of thumb,
        style guide, idiomatic, 規約, 慣例, 命名規則, ベストプラクティス""",
    ),
    ("pattern", "anyone", WEAK, "pattern, always, never, consistent*, パターン, ルール, 統一"),
    (
        "learning",
        "anyone",
        STRONG,
        """turns out, turned out, i learned, we learned, learnt, lesson, lessons, gotcha*,
        discovered, key insight, good to know, key finding*, i didn't know, surprisingly,
        判明, わかりました, 分かりました, 学び, 教訓, 注意点, 落とし穴""",
    ),
    (
        "learning",
        "user",
        STRONG,
        "how does, explain why, explain how, can you explain, 教えて, 仕組み",
    ),
    ("learning", "agent", WEAK, "note that, actually, under the hood, caveat, by design, 実は"),
    (
        "reversal",
        "anyone",
        STRONG,
        """revert*, rolled back, roll back, undo, no longer, not anymore, supersed*, abandon*,
        amendment*,
        changed my mind, change of plan*, second thought*, switch to, switched, switching to,
        switch from, switch back, go back to, went back to, replaced, replaces, i moved, we moved,
        get rid of, got rid of, scrap*, is gone, are gone, in favor of, in favour of,
        元に戻, 戻して, 戻しました, やめ, 廃止, 撤回, 取り消, 置き換え, 切り替え, から変更,
        に変更, やっぱり, 移行, 差し替え, 撤去""",
    ),
    (
        "reversal",
        "user",
        STRONG,
        """instead, actually, should not, shouldn't, let's remove, let's drop, let's not,
        stop using, don't use, replace, from scratch, anymore,
        ではなく, じゃなく, 代わりに, 不要""",
    ),
    (
        "reversal",
        "anyone",
        WEAK,
        """instead of, removed, remove, dropped, drop, changed, change, moved, previously, now uses,
        renamed, rename, move, moving, migrat*, switch*, replacing, removing, dropping, ditch*,
        revers*, rais*, lowered, increas*, reduc*, bump, changing, away from, not use, won't use,
        stopped using, 変え, 移し, 使わな, 外し, 捨て, 中止,
        the old, rather than, currently, bumped, 削除, 変更, 以前""",
    ),
]
_ENTRIES = [
    (phrase, cue, speaker, strength)
    for cue, speaker, strength, phrases in _WORDING
    for phrase in listed(phrases)
]
_PHRASES = Phrases(phrase for phrase, *_ in _ENTRIES)


def speaker_of(kind: Kind) -> Speaker:
    return "user" if kind in (Kind.PROMPT, Kind.REJECTION, Kind.ANSWER) else "agent"


def cues_in(text: str, speaker: Speaker) -> Counter[Cue]:
    """Return how strongly a text gives each cue. Repeating a phrase adds nothing."""
    strengths: Counter[Cue] = Counter()
    # "Xにしました" chooses X, but "Xようにしました" only reports work.
    for number in _PHRASES.found_in(fold(text.replace("ようにし", "よう"))):
        _, cue, whose, strength = _ENTRIES[number]
        if whose in (speaker, "anyone"):
            strengths[cue] += strength
    return strengths
