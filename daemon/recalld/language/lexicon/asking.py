"""How a prompt asks, and the words that tell nothing of its subject."""

import re

from recalld.language.inflection import stems
from recalld.language.phrases import Phrases, listed
from recalld.language.questions import spelling_of
from recalld.language.wording import searched_terms, subject_terms

LOOKS_BACK = re.compile(
    r"(?i)\b(?:(?:what|why|when|how) (?:(?:did|had|have) (?:we|I)|we (?:\w+ed|chose|went))"
    r"|remind me)\b"
)
ASKS = re.compile(
    r"(?i)[?？]|^(?:why|what|how|where|when|which|did|remind me)\b|(?:すか|たっけ)。?$"
)
PROMISES = re.compile(
    r"(?i)(?:let me|i'll|i will|searching|checking|looking)\b|.*(?:調べ|確認し|検索し)ます"
)
ATTRIBUTIONS = frozenset(
    spelling_of(word)
    for word in """according based earlier previous previously past session recalled context history
    ago days 以前 過去 記録 セッション""".split()  # noqa: SIM905
)
PLAIN_QUESTION = re.compile(r"(?i)(?:why|what|how|where|when|which|did|do|does|is) [^:\n]*")
GOES_AHEAD = re.compile(r"(?i)\blet['’]?s\b|[しめ]よう|ましょう|[い行]こう")
WE_DID = re.compile(r"(?i)\b(?:did|have) we\b|ことに[しな]|決め")
CHORES = Phrases(
    listed(
        """commit, commits, push, pr, pull request, changelog, ship it, summarize, summarise,
        summary, recap, コミット, プッシュ, プルリク, 要約, まとめて"""
    )
)
EVERYDAY = frozenset(
    stems(
        """actually already always another anything approach avoid back bad best better between
        broke broken call cause change come correct currently different done earlier else enough
        error exactly fail find first follow found give good handle help idea issue keep kind know
        last later learn let like live long look many mean more most move much need never new next
        no not now off often old one only other out over own part place please prefer previous
        problem really reason right rule run said same say see set show since solution start stop
        store strategy supposed sure take tell thing think time too try turn two under usually
        very want well without work 処理 実装 設定 場合 問題 必要 現在 今 変更 確認 利用 使用
        方針 結果 部分 実行 判定 定義 表示 対象 内容 自分 以前 最初 最後 一度""".split()  # noqa: SIM905
    )
)
# Every project's history is full of these.
ROUTINE = frozenset(subject_terms("add new test check look help show question still code file"))
_WITH_GIT = "commit push merge rebase コミット プッシュ"
STEPS = searched_terms(f"{_WITH_GIT} deploy release publish")
DAILY_STEPS = searched_terms(f"{_WITH_GIT} branch")
ASKS_WHY = re.compile(r"(?i)why\b.*[?？]|なぜ|どうして")
ASKS_ABOUT_THE_PAST = re.compile(
    r"(?i)\b(?:(?:why|what|how|where|which)\b.{0,40}\b(?:did|do|are|were) we|(?:did|have) we"
    r"|remind me|last time)\b|でしたか|ましたか|っけ"
)
