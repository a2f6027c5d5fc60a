"""How a fault's cause, its fix and its return are told."""

import re

from recalld.language.phrases import Phrases, listed

_TROUBLE = r"(?:real |actual |underlying |core )?(?:root cause|issue|problem|bug|cause|culprit)"
CAUSES = [
    re.compile(pattern)
    for pattern in [
        rf"(?i)^(?:[^:.]{{0,24}}[,!—-] )?(?:so )?the {_TROUBLE} (?:is|was)(?: that|:)? (?P<it>.+)",
        rf"(?i)^\W*(?:the )?{_TROUBLE}(?: found| identified| confirmed)?(?: \(.{{1,80}}?\))?"
        r" ?[:—-] (?P<it>.+)",
        rf"(?i)^(?:I )?(?:see|found) the {_TROUBLE} ?[:—-] (?P<it>.+)",
        r"(?i)^(?:it )?turn(?:s|ed) out,? (?:that )?(?P<it>.+)",
        r"(?i)^(?:gotcha|lesson(?: learned)?): (?P<it>.+)",
        r"(?i)^(?P<it>.{3,90}\b(?:fail(?:s|ed|ing)|crash(?:es|ed|ing)|hangs|hung|broke|happen(?:s|ed))"
        r"\b.{0,60} because .+|.{8,90} (?:is|was|were) caused by .+)",
        r"^(?P<it>.{0,40}原因[はが:：].{8,}|.{8,}が原因(?:で|だ).*)",
    ]
]
# Far cheaper than those, and most sentences fail it.
MAY_DIAGNOSE = re.compile("cause|issue|problem|bug|culprit| out|gotcha|lesson|原因")
CAUSE_HEADING = re.compile(rf"(?i)(?:(?:I )?(?:found|see) )?(?:the )?{_TROUBLE}[:.!]?|原因[:：]?")
REMEDY = re.compile(
    r"(?i)^\W*(?:the )?(?:fix|solution|workaround)(?: applied)?(?::| is| was| —) (?P<it>.+)"
    r"|^(?P<done>(?:I(?:'ve| have)? )?(?:changed|switched|replaced|added|moved|removed|updated|set"
    r"|pinned|raised|wrapped|fixed (?:it |this )?(?:by|with)) .+"
    r"|.+(?:修正|変更|追加|対応|解決|解消|設定|に)しました。?)"
)
REMEDY_HEADING = re.compile(
    r"(?i)(?:the )?(?:fix|solution)(?: applied)?:?|(?:修正|対処|対応)[:：]?"
)
PLACE_ONLY = re.compile(
    r"(?i)(?:in|on|at|with|about|how|not|still|now|just|\w+ed|clear|real|something|specifically)\b"
)
A_SLIP = re.compile(
    r"\b(?:I|I'm|I've|[Mm]y|me|[Yy]ou|[Yy]our|you're|[Ll]et's|typo|lint\w*|nolint|unused"
    r"|merge conflicts?|rebase|yet)\b"
)
ABOUT_A_TEST = re.compile(r"(?i)\b(?:tests?|mocks?|assertions?|fixtures?)\b")
NAMES_A_TEST = re.compile(r"\bTest[A-Z]|\btest_\w")
# A flag, an environment variable or a dotfile is where a project meets the outside.
SETTING = re.compile(r"(?<![\w-])--[a-z]|`[A-Z][A-Z_]{4,}\b|[`/~]\.[a-z]{3}")
OWN_CODE = re.compile(r"(?:[Tt]he )?`[A-Za-z][a-z]+[A-Z_]\w+(?:\(\))?`")
SYMPTOM = re.compile(r"\b(?:show(?:s|ed)|print(?:s|ed)|display(?:s|ed)|(?:is|are) being)\b")
EXPLAINS = re.compile(r"(?:,| —) (?:but|so) |ため|ので")
NO_REMEDY = re.compile(r"(?i)(?:straightforward|simpler?|small|easy|tbd|not|in|already|still)\b")
PAST = re.compile(
    r"(?i)\b(?:was|were|wasn't|weren't|had|did|didn't|used(?<!is used)|only \w+ed|never \w+ed)\b"
)
LASTING = re.compile(
    r"(?i)\b(?:(?:does(?:n't| not)|do(?:n't| not)|can(?:'t|not)|won't) (?:\w+ly )?"
    r"(?:support|respect|allow|accept|follow|expand|inherit|preserve|fire|work|honou?r"
    r"|recogni[sz]e|expose|resolve)"
    r"|by default|defaults to|requires|expects|treats|ignores|rejects|refuses|strips|caches"
    r"|silently|automatically|always|only (?:\w+s|when)|falls back|interprets|resolves|truncates"
    r"|known (?:bug|issue)|case-(?:in)?sensitive|limit(?:ed|s)? (?:of|to|is)|is a symlink)\b"
    r"|仕様|デフォルト|対応していな|サポートしていな|必要|無視"
)
SUCCEEDED = re.compile(
    r"(?i)\b(?:fixed(?= it| by| with|[.:!])|the fix|(?:re)?solved|pass(?:es)?|works|it \w+s now)\b"
    r"|(?:修正|解決|解消)しました"
)
VERDICT = re.compile(rf"{SUCCEEDED.pattern}|\d+|\b(?:all|tests?|builds?|checks?|clean\w*)\b")
CARELESS = re.compile(r"(?i)\b(?:my|typo|mistyped|forgot|lint\w*|unused)\b")
ROUTINE_ERROR = re.compile(
    r"\.[A-Za-z]\w{0,3}(?::\d+|\(\d+,)|^\W*FAIL|(?i:lint|sibling tool|assert|could not apply"
    r"|no upstream|failed to push|^conflict|pull request|pathspec)"
)
CLAIMS_A_FIX = Phrases(
    listed(
        """fixed, fixes, the fix, resolved, solved, root cause, the cause, works now, now works,
        now pass*, 修正しました, 解決しました, 解消しました, 直しました, 直りました, 原因"""
    )
)
DENIES_A_FIX = Phrases(
    listed(
        """still fail*, still broken, still get*, still see*, still happen*, still the same,
        same error, same problem, not fixed, didn't work, did not work, didn't help, did not help,
        didn't fix, did not fix, doesn't work, no luck,
        まだ, 直っていません, 直らない, 同じエラー"""
    )
)
