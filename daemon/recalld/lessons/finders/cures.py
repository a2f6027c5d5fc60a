"""Finds the errors of a turn that went away, and what cured them when no diagnosis says why."""

import re
from collections.abc import Iterator

from recalld.history.view import kind_mask
from recalld.index.error_lines import states_error
from recalld.index.passages import KIND_BIT, turn_range
from recalld.index.signatures import signatures, specific_words
from recalld.lessons.finders.finding import (
    HEDGED,
    Exchange,
    Finding,
    as_sentence,
    prose,
    stands_alone,
)
from recalld.lessons.finders.gotchas import claim_in
from recalld.reading.wording import sentences, shared_terms, shortened, subject_terms
from recalld.search.solved.cures import AfterError, Cure, as_step
from recalld.transcripts.model import Kind

BRIEF_REPLIES = 3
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


def plain_fixes(exchange: Exchange) -> Iterator[Finding]:
    """None of these is approved by itself: nothing shows that it outlives its fix."""
    for line, cure in cured_errors(exchange):
        if (error := quotable(line)) and (found := _rerun(line, cure) or _told(error, cure)):
            yield found


def cured_errors(exchange: Exchange) -> Iterator[tuple[str, Cure]]:
    """Yield the turn's last few errors that went away, and one that the user pasted."""
    db, turn = exchange.history.db, exchange.cited.turn
    failed = {
        key for (key,) in db.execute("SELECT key FROM runs WHERE turn = ? AND failed", (turn,))
    }
    rows = db.execute(
        f"""SELECT id, key, time, part, text FROM passages
            WHERE id BETWEEN ? AND ? AND {KIND_BIT} & ?""",
        (*turn_range(turn), kind_mask([Kind.PROMPT, Kind.ERROR])),
    )
    steps = [as_step(*row) for row in rows]
    raised = [step for step in steps if step.entry in failed][::-1][:_ERRORS_FOLLOWED]
    pasted = [step for step in steps[:1] if step.kind is Kind.PROMPT]
    for step in raised + pasted:
        lines = [*signatures(step.text).values()]
        lines = [line for line in lines if step.kind is Kind.ERROR or states_error(line)]
        if lines and (cure := AfterError(exchange.history, exchange.cited, step).cure()):
            yield max(lines, key=len), cure


def quotable(line: str) -> str:
    """Return an error's line for a lesson; nothing for one that every day brings."""
    if _ROUTINE_ERROR.search(line):
        return ""
    return shortened(" ".join(line.replace("`", "'").split()), _ERROR_CHARS)


def _told(error: str, cure: Cure) -> Finding | None:
    """A brief reply that reports success says what it took, in whatever words."""
    if not 0 < len(cure.replies) <= BRIEF_REPLIES or not _SUCCEEDED.search(cure.replies[-1].text):
        return None
    said = sentences(cure.replies[-1].text)
    told = [s for s in said if len(subject_terms(_VERDICT.sub("", s))) >= 2][:2]
    account = " ".join(map(as_sentence, told))
    if not told or len(said) > _BRIEF_SENTENCES or len(account) > _ACCOUNT_CHARS:
        return None
    is_gotcha = any(claim and claim.is_quirk for claim in map(claim_in, told))
    is_doubtful = HEDGED.search(prose(account)) or _CARELESS.search(prose(account))
    if is_gotcha or is_doubtful or not stands_alone(account):
        return None
    return Finding("fix", f"On `{error}`: {account}", told[0], 0.6 if cure.verified else 0.5)


def _rerun(line: str, cure: Cure) -> Finding | None:
    """A command that passes only with other arguments, or after another, speaks for itself."""
    command = cure.changes[-1].text.partition("\n")[0].partition(" 2>")[0].strip()
    is_plain = len(command) <= _ERROR_CHARS and "`" not in command and "<<" not in command
    if not cure.verified or cure.files or not is_plain:
        return None
    is_about = shared_terms(command, subject_terms(" ".join(specific_words(line))))
    if not is_about and (command.startswith("git ") or not _SETS_UP.search(command)):
        return None
    text = f"On `{quotable(line)}`: it passed after `{command}`."
    return Finding("fix", text, line, 0.6 if is_about else 0.5)
