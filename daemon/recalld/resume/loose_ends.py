"""What the conversation itself says was rejected, is still open, or comes next.

Small talk after the work does not close what the work left open.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

import apsw

from recallctl.types.resume import Evidence
from recalld.history.messages import ACTION_KINDS, Message, last_message, request, texts
from recalld.history.turns import Turn
from recalld.history.view import History
from recalld.language.authorship import authored, sure_words, unquoted, without_quotations
from recalld.language.wording import gist, lines, sentences, shared_terms, shortened, subject_terms
from recalld.transcripts.model import Kind

_SMALL_TALK_CHARS = 300
_QUOTED_CHARS = 80
_WORD = re.compile(r"\w+")
_THANKS = re.compile(r"(?i)\b(?:thanks?|thx|ty|cheers|bye|good ?night)\b|ありがと")
_PLEASANTRIES = frozenset(
    """thanks thank thx ty cheers bye goodnight good night you a lot so very much many ok okay
    great cool nice perfect awesome work that s all for now today see tomorrow
    ありがとう ありがとうございます ありがとうございました""".split()  # noqa: SIM905
)
_DISMISSES = re.compile(
    r"(?i)\b(?:skip|forget|never ?mind|no need|not needed|already|myself|I(?:'ve| have)? "
    r"(?:did|done)|(?:is|it's|that's) done)\b|^done\b"
)

SENTENCE_CHARS = 260
_TYPED_CHARS = 600  # a longer prompt is mostly pasted, and not the user's verdict

_USER_REJECTS = re.compile(
    r"(?i)^(?:no|nope|nah)[,.!] |\b(?:let'?s not|(?:i|we) (?:don'?t|do not) (?:want|like)"
    r"|(?:revert|undo|scrap) (?:that|this|it)\b|let'?s (?:abandon|revert)|bad idea|wrong approach)"
    r"|(?:^|[,;] |\b(?:we|but|please) )(?:don'?t|do not|shouldn'?t|should not|never)"
    r" (?:use|add|do|put|keep|make)\b"
    r"|やめ(?:て|よう|ましょう)|却下|使わない(?:で|こと)"
)
_AGENT_REJECTS = re.compile(
    r"(?i)\b(?:(?:I|we)(?:'ve| have)? (?:reverted|abandoned|rejected|ruled out)"
    r"|^(?:reverted|reverting|rejected|ruled out)|decided against|dead end|backed out|misdiagnos"
    r"|(?:I|we) tried\b.{5,200}\bbut"
    r"|(?:approach|attempt|idea|option|that|this|using \S+) (?:didn'?t|did not|won'?t|will not"
    r"|doesn'?t|does not|can'?t|wouldn'?t) (?:work|help)"
    r"|(?:won'?t|didn'?t|did not|doesn'?t) work(?: here)?(?: because| since|:| —))"
    r"|見送り|断念|うまくいかな"
)
# "Use Postgres, because we don't want another service" is a choice.
_REASON = re.compile(r"(?i)(?<=\w),? (?:because|since|as) (?=(?:i|we) (?:don'?t|do not) ).*")
_NEXT = re.compile(
    r"(?i)^(?:(?:the |suggested |recommended |immediate )?next(?: steps?| up| actions?)?"
    r"|what'?s (?:next|left)|remaining(?: work| steps?| tasks?)?|still (?:to do|open|needed)"
    r"|to-?do|follow-?ups?|次のステップ|次は)(?: *[:：,—]|$| (?:is|are|would be|I|we)\b)"
    r"|\b(?:the next step (?:is|would be)|(?:you|we)(?:'ll| will)? still need to"
    r"|you'll need to|still needs? to be)\b"
)
_OFFER = re.compile(r"(?i)\b(?:want me to|shall I|should I|would you like me to)\b")
_COURTESY = re.compile(r"(?i)anything else|what would you like|how can I help|what(?:'s| is) next")


class Exchange(NamedTuple):
    turn: Turn
    prompt: str
    reply: Message


def is_courtesy(prompt: str) -> bool:
    return bool(_THANKS.search(prompt)) and _PLEASANTRIES.issuperset(_WORD.findall(prompt.lower()))


def closing_exchanges(db: apsw.Connection, newest_first: list[Turn]) -> list[Exchange]:
    """Return the last exchange of substance and the small talk after it, newest first."""
    found = []
    for turn in newest_first:
        prompt, reply = request(db, turn.id), last_message(db, turn.id, [Kind.REPLY])
        acted = last_message(db, turn.id, ACTION_KINDS)
        if reply:
            found.append(Exchange(turn, prompt, reply))
        is_long = reply and len(reply.text) > _SMALL_TALK_CHARS and not is_courtesy(prompt)
        if found and (acted or is_long or _DISMISSES.search(prompt)):
            break
    return found


def next_step(exchanges: list[Exchange]) -> Evidence | None:
    for turn, _, reply in exchanges:
        if step := _stated_next_step(reply.text):
            return Evidence(step, turn.recall_id)
    return None


def open_questions(exchanges: list[Exchange]) -> Iterator[Evidence]:
    """Yield the newest first. A later prompt that might be the answer is quoted beside it."""
    since: list[str] = []
    for turn, prompt, reply in exchanges:
        for question in questions(reply.text):
            if not since:
                yield Evidence(question, turn.recall_id)
            elif len(since) == 1 and not _answers(since[0], question):
                said = gist(since[0], _QUOTED_CHARS)
                yield Evidence(f'{question} (the user then said: "{said}")', turn.recall_id)
        if not is_courtesy(prompt):
            since.append(prompt)


def _answers(prompt: str, question: str) -> bool:
    is_bare = not subject_terms(prompt[:_SMALL_TALK_CHARS])
    return is_bare or bool(shared_terms(prompt, subject_terms(question)))


def rejected(history: History, turns: list[Turn]) -> list[Evidence]:
    """Return what the user refused and what the agent gave up, in their words, newest first."""
    found: dict[str, Evidence] = {}
    for turn in reversed(turns):
        said = []
        for refusal in history.passages(turn.id, [Kind.REJECTION]):
            if refusal.part == 0:
                what = _refused(history, turn, refusal.id)
                reason = gist(without_quotations(refusal.text), SENTENCE_CHARS)
                said += [f"User, refusing {what}: {reason}"]
        for text in texts(history, turn.id, [Kind.PROMPT]):
            if len(text) <= _TYPED_CHARS:
                quotes = _with_reason(sure_words(text), _USER_REJECTS, 2)
                said += [f"User: {quote}" for quote in quotes[:1]]
        for text in map(authored, texts(history, turn.id, [Kind.REPLY])):
            said += [f"Agent: {quote}" for quote in _with_reason(text, _AGENT_REJECTS, 4)[:1]]
        for quote in reversed(said):
            found.setdefault(quote, Evidence(quote, turn.recall_id))
    return list(found.values())


def questions(reply: str) -> list[str]:
    """Return what the agent asked in a reply."""
    asked = (s for s in sentences(reply) if s.endswith(("?", "？")) and not _COURTESY.search(s))
    return [shortened(question, SENTENCE_CHARS) for question in asked]


def _stated_next_step(reply: str) -> str:
    said = lines(reply)
    for number, line in reversed(list(enumerate(said))):
        parts = sentences(line)
        if starts := [n for n, part in enumerate(parts) if _NEXT.search(part)]:
            step = " ".join(parts[starts[0] :])
            if step.endswith((":", "：")) or len(step.split()) <= 3:  # a heading
                step = f"{step.rstrip(':：')}: {'; '.join(said[number + 1 : number + 4])}"
            if len(step.split()) > 3 or not step.isascii():
                return shortened(step, SENTENCE_CHARS)
    return ""


def offer(asked: list[Evidence]) -> Evidence | None:
    """An offer that the user has spoken after no longer ends with its question mark."""
    standing = (question for question in reversed(asked) if question.text.endswith("?"))
    return next((question for question in standing if _OFFER.search(question.text)), None)


def _refused(history: History, turn: Turn, refusal: int) -> str:
    call = last_message(history.db, turn.id, ACTION_KINDS, before=refusal)
    first_line = shortened(call.text.partition("\n")[0], 60) if call else ""
    match call and call.kind:
        case Kind.PLAN:
            return "a plan"
        case Kind.COMMAND:
            return f"`{first_line}`"
    return "a tool call"


def _with_reason(text: str, pattern: re.Pattern[str], min_terms: int) -> list[str]:
    """Return each sentence that matches with the next, which tends to say why.

    A bare "Reverted." says nothing, so a quote must have `min_terms` terms.
    """
    parts = sentences(text)
    quotes = (
        shortened(" ".join(parts[number : number + 2]), SENTENCE_CHARS)
        for number, part in enumerate(parts)
        if pattern.search(_REASON.sub("", unquoted(part)))
        if not part.endswith("?") and not part.startswith("Let me")
    )
    return [quote for quote in quotes if len(subject_terms(quote)) >= min_terms]
