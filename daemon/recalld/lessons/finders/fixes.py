"""Finds error-to-fix lessons: the agent's diagnosis, or else what made the error go away.

Most errors are slips that the next edit mends. What is worth keeping is the cause that outlives
its fix: how a tool, a library or a platform behaves.
"""

import re
from collections.abc import Iterator
from itertools import islice

from recalld.index.error_lines import states_error
from recalld.index.signatures import signature, signatures, specific_words
from recalld.language.tool_names import tools_in
from recalld.language.wording import sentences, shared_terms, shortened, subject_terms
from recalld.lessons.finders.finding import (
    APPROVED,
    HEDGED,
    LESSON_CHARS,
    NAMES_SOMETHING,
    WORTH_REVIEW,
    Exchange,
    Finding,
    Sentence,
    as_sentence,
    prose,
    stands_alone,
)
from recalld.lessons.finders.gotchas import claim_in
from recalld.search.fixes import AfterError, Repair, errors_in
from recalld.transcripts.model import Kind

_CAUSE_CHARS = 280
_CAUSES_WEIGHED = 30  # each is held against the rest of its turn
_REMEDY_WITHIN = 6  # sentences after the cause

_TROUBLE = r"(?:real |actual |underlying |core )?(?:root cause|issue|problem|bug|cause|culprit)"
_CAUSES = [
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
_MAY_DIAGNOSE = re.compile("cause|issue|problem|bug|culprit| out|gotcha|lesson|原因")
_CAUSE_HEADING = re.compile(rf"(?i)(?:(?:I )?(?:found|see) )?(?:the )?{_TROUBLE}[:.!]?|原因[:：]?")
_REMEDY = re.compile(
    r"(?i)^\W*(?:the )?(?:fix|solution|workaround)(?: applied)?(?::| is| was| —) (?P<it>.+)"
    r"|^(?P<done>(?:I(?:'ve| have)? )?(?:changed|switched|replaced|added|moved|removed|updated|set"
    r"|pinned|raised|wrapped|fixed (?:it |this )?(?:by|with)) .+"
    r"|.+(?:修正|変更|追加|対応|解決|解消|設定|に)しました。?)"
)
_REMEDY_HEADING = re.compile(
    r"(?i)(?:the )?(?:fix|solution)(?: applied)?:?|(?:修正|対処|対応)[:：]?"
)
_PLACE_ONLY = re.compile(
    r"(?i)(?:in|on|at|with|about|how|not|still|now|just|\w+ed|clear|real|something|specifically)\b"
)
_A_SLIP = re.compile(
    r"\b(?:I|I'm|I've|[Mm]y|me|[Yy]ou|[Yy]our|you're|[Ll]et's|typo|lint\w*|nolint|unused"
    r"|merge conflicts?|rebase|yet)\b"
)
_ABOUT_A_TEST = re.compile(r"(?i)\b(?:tests?|mocks?|assertions?|fixtures?)\b")
_NAMES_A_TEST = re.compile(r"\bTest[A-Z]|\btest_\w")
# A flag, an environment variable or a dotfile is where a project meets the outside.
_SETTING = re.compile(r"(?<![\w-])--[a-z]|`[A-Z][A-Z_]{4,}\b|[`/~]\.[a-z]{3}")
_OWN_CODE = re.compile(r"(?:[Tt]he )?`[A-Za-z][a-z]+[A-Z_]\w+(?:\(\))?`")
_SYMPTOM = re.compile(r"\b(?:show(?:s|ed)|print(?:s|ed)|display(?:s|ed)|(?:is|are) being)\b")
_EXPLAINS = re.compile(r"(?:,| —) (?:but|so) |ため|ので")
_NO_REMEDY = re.compile(r"(?i)(?:straightforward|simpler?|small|easy|tbd|not|in|already|still)\b")
_PAST = re.compile(
    r"(?i)\b(?:was|were|wasn't|weren't|had|did|didn't|used(?<!is used)|only \w+ed|never \w+ed)\b"
)
_LASTING = re.compile(
    r"(?i)\b(?:(?:does(?:n't| not)|do(?:n't| not)|can(?:'t|not)|won't) (?:\w+ly )?"
    r"(?:support|respect|allow|accept|follow|expand|inherit|preserve|fire|work|honou?r"
    r"|recogni[sz]e|expose|resolve)"
    r"|by default|defaults to|requires|expects|treats|ignores|rejects|refuses|strips|caches"
    r"|silently|automatically|always|only (?:\w+s|when)|falls back|interprets|resolves|truncates"
    r"|known (?:bug|issue)|case-(?:in)?sensitive|limit(?:ed|s)? (?:of|to|is)|is a symlink)\b"
    r"|仕様|デフォルト|対応していな|サポートしていな|必要|無視"
)

_BRIEF_REPLIES = 3
_BRIEF_SENTENCES = 5
_ACCOUNT_CHARS = 280
_ERROR_CHARS = 110
_ERRORS_FOLLOWED = 3

_SUCCEEDED = re.compile(
    r"(?i)\b(?:fixed(?= it| by| with|[.:!])|the fix|(?:re)?solved|pass(?:es)?|works|it \w+s now)\b"
    r"|(?:修正|解決|解消)しました"
)
_VERDICT = re.compile(rf"{_SUCCEEDED.pattern}|\d+|\b(?:all|tests?|builds?|checks?|clean\w*)\b")
_SETS_UP = re.compile(
    r"\b(?:install|add|upgrade|rebuild|migrate|generate|tidy|chmod|chown|sysctl|ulimit)\b"
)
_CARELESS = re.compile(r"(?i)\b(?:my|typo|mistyped|forgot|lint\w*|unused)\b")
_ROUTINE_ERROR = re.compile(
    r"\.[A-Za-z]\w{0,3}(?::\d+|\(\d+,)|^\W*FAIL|(?i:lint|sibling tool|assert|could not apply"
    r"|no upstream|failed to push|^conflict|pull request|pathspec)"
)


def find(exchange: Exchange) -> Iterator[Finding]:
    said = exchange.replied
    causes = [(at, cause) for at in range(len(said)) if (cause := _cause(said, at))]
    found = list(filter(None, (_finding(exchange, *cause) for cause in causes[-_CAUSES_WEIGHED:])))
    # A turn's earlier diagnoses are mostly guesses that it went on to correct.
    best = max(reversed(found), key=lambda finding: finding.confidence, default=None)
    if best and round(best.confidence, 2) >= WORTH_REVIEW:
        yield best
    else:
        yield from islice(_plain_fixes(exchange), 1)


def _cause(said: list[Sentence], at: int) -> str:
    text = said[at].text
    cause = text if at and _CAUSE_HEADING.fullmatch(said[at - 1].text) else ""
    if _MAY_DIAGNOSE.search(text.lower()):
        cause = next((m["it"] for pattern in _CAUSES if (m := pattern.match(text))), cause)
    if not cause or len(cause) > _CAUSE_CHARS or not stands_alone(cause):
        return ""
    is_vague = _PLACE_ONLY.match(cause) or len(subject_terms(cause)) < 5
    return "" if is_vague or HEDGED.search(prose(text)) or _A_SLIP.search(prose(cause)) else cause


def _finding(exchange: Exchange, at: int, cause: str) -> Finding | None:
    said, words = exchange.replied, prose(cause)
    remedy, (error, is_verified) = _remedy(said[at + 1 :], cause), _error(exchange, cause)
    # Once it is fixed, only what is still so is told in the present tense.
    is_still_so = said[at].is_closing and exchange.files and not _PAST.search(words)
    claim = claim_in(cause)
    is_own = _OWN_CODE.match(cause) and not error
    is_outside = (_SETTING.search(cause) or tools_in(cause)) and not is_own
    confidence = (
        0.3
        + (0.35 if claim else 0.25 * bool(is_outside))
        + 0.05 * bool(claim and claim.is_quirk)
        + 0.15 * bool(_LASTING.search(words))
        + 0.15 * bool(is_still_so)
        + 0.15 * bool(remedy)
        + 0.1 * bool(remedy and _EXPLAINS.search(words))
        + 0.15 * bool(error)
        + 0.1 * is_verified
        - 0.1 * (not exchange.files and not is_verified)
        - 0.15 * bool(_ABOUT_A_TEST.search(cause) and not error)
        - 0.3 * bool(_NAMES_A_TEST.search(cause))
        - 0.15 * bool(_SYMPTOM.search(words) and not remedy)
        - 0.15 * (not NAMES_SOMETHING.search(cause) and not error)
    )
    if not (claim or is_outside or error):  # the commit that fixed it has made it untrue
        confidence = min(confidence, APPROVED - 0.05)
    parts = [
        error and f"On `{error}`:",
        as_sentence(cause),
        remedy and f"Fix: {as_sentence(remedy)}",
    ]
    text = " ".join(filter(None, parts))
    text = text if len(text) <= LESSON_CHARS else " ".join(filter(None, parts[1:]))
    return Finding("fix", text, said[at].text, confidence, remedy=remedy)


def _remedy(following: list[Sentence], cause: str) -> str:
    room, terms = LESSON_CHARS - len(cause) - 10, subject_terms(cause)
    closing = [sentence for sentence in following[_REMEDY_WITHIN:] if sentence.is_closing]
    is_announced = False
    for number, sentence in enumerate([*following[:_REMEDY_WITHIN], *closing]):
        match = _REMEDY.match(sentence.text)
        text = (match["it"] or match["done"]) if match else sentence.text if is_announced else ""
        is_called_the_fix = is_announced or bool(match and match["it"])
        is_announced = bool(_REMEDY_HEADING.fullmatch(sentence.text))
        if not text or len(text) > room or HEDGED.search(prose(text)) or not stands_alone(text):
            continue
        needed = 3 if number >= _REMEDY_WITHIN else 0 if is_called_the_fix or not number else 2
        is_telling = len(subject_terms(text)) >= 3 and not _NO_REMEDY.match(text)
        if is_telling and len(shared_terms(text, terms)) >= needed:
            return re.sub(
                r"^I(?:'ve| have)? |^Fixed (?:it |this )?(?:by|with) |^(?:to|by) ", "", text
            )
    return ""


def _error(exchange: Exchange, cause: str) -> tuple[str, bool]:
    """Return the error that a cause explains, and whether its command was seen to pass."""
    terms = subject_terms(cause)
    for line, repair in _fixed_errors(exchange):
        named = subject_terms(" ".join(specific_words(signature(line))))
        # In a long turn, the first thing said after an error may be about something else.
        told = repair.replies[: 2 if len(repair.replies) <= _BRIEF_REPLIES else 1]
        is_told = any(cause[:30] in step.text.replace("**", "") for step in told)
        shared = len(set(named) & set(terms))
        if (is_told and (shared or len(told) > 1 or len(repair.replies) == 1)) or (
            2 * shared > len(named)
        ):
            return _quotable(line), repair.verified
    return "", False


def _plain_fixes(exchange: Exchange) -> Iterator[Finding]:
    """None of these is approved by itself: nothing shows that it outlives its fix."""
    for line, repair in _fixed_errors(exchange):
        if (error := _quotable(line)) and (found := _rerun(line, repair) or _told(error, repair)):
            yield found


def _fixed_errors(exchange: Exchange) -> Iterator[tuple[str, Repair]]:
    """Yield the turn's last few errors that went away, and one that the user pasted."""
    raised, pasted = errors_in(exchange.history, exchange.cited.id)
    for step in raised[::-1][:_ERRORS_FOLLOWED] + pasted:
        lines = [*signatures(step.text).values()]
        lines = [line for line in lines if step.kind is Kind.ERROR or states_error(line)]
        if lines and (repair := AfterError(exchange.history, exchange.cited, step).repair()):
            yield max(lines, key=len), repair


def _quotable(line: str) -> str:
    """Return an error's line for a lesson; nothing for one that every day brings."""
    if _ROUTINE_ERROR.search(line):
        return ""
    return shortened(" ".join(line.replace("`", "'").split()), _ERROR_CHARS)


def _told(error: str, repair: Repair) -> Finding | None:
    """A brief reply that reports success says what it took, in whatever words."""
    if not 0 < len(repair.replies) <= _BRIEF_REPLIES or not _SUCCEEDED.search(
        repair.replies[-1].text
    ):
        return None
    said = sentences(repair.replies[-1].text)
    told = [s for s in said if len(subject_terms(_VERDICT.sub("", s))) >= 2][:2]
    account = " ".join(map(as_sentence, told))
    if not told or len(said) > _BRIEF_SENTENCES or len(account) > _ACCOUNT_CHARS:
        return None
    is_gotcha = any(claim and claim.is_quirk for claim in map(claim_in, told))
    is_doubtful = HEDGED.search(prose(account)) or _CARELESS.search(prose(account))
    if is_gotcha or is_doubtful or not stands_alone(account):
        return None
    return Finding("fix", f"On `{error}`: {account}", told[0], 0.6 if repair.verified else 0.5)


def _rerun(line: str, repair: Repair) -> Finding | None:
    """A command that passes only with other arguments, or after another, speaks for itself."""
    command = repair.changes[-1].text.partition("\n")[0].partition(" 2>")[0].strip()
    is_plain = len(command) <= _ERROR_CHARS and "`" not in command and "<<" not in command
    if not repair.verified or repair.files or not is_plain:
        return None
    is_about = shared_terms(command, subject_terms(" ".join(specific_words(line))))
    if not is_about and (command.startswith("git ") or not _SETS_UP.search(command)):
        return None
    text = f"On `{_quotable(line)}`: it passed after `{command}`."
    return Finding("fix", text, line, 0.6 if is_about else 0.5)
