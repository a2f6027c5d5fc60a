"""Reads what a turn was asked to do, and the line that best says why it made a change."""

import ntpath
import re
from collections.abc import Iterator
from itertools import filterfalse, islice

from recalld.history.messages import Message, request
from recalld.history.turns import Turn
from recalld.history.view import History
from recalld.language.wording import gist, lines, sentences, shared_terms, subject_terms, topic
from recalld.transcripts.model import Kind
from recalld.why.lookup import Timeline

REQUEST_CHARS = 400
_PROMPTS_BACK = 8
_SHARED_TERMS = 2
_BRIEF_TERMS = 5  # a longer prompt stands by itself

REASON_CHARS = 400

_CAUSE = re.compile(
    r"\b(?:because|so that|so (?:it|we|they|the|a|you)|since|otherwise|root cause|caus(?:es|ed|ing)"
    r"|the (?:real )?(?:issue|problem|bug|reason|cause|fix)|to (?:avoid|prevent|keep|ensure|allow)"
    r"|instead of|rather than|which (?:means|meant)|prevents|avoids|ensures|due to|no longer"
    r"|previously|was (?:not|never|only|missing|failing)|(?:wasn|didn|doesn)'t)\b"
    r"|ため|ので|理由|原因",
    re.I,
)
_NARRATION = re.compile(
    r"(?:\w+[,.!] )?(?:now,? )?(?:let me|let's|i'll|i need to|now|next)\b", re.I
)
# How the work is going, which is not why it was done.
_STATUS = re.compile(
    r"(?i)^(?:all )?(?:done|committed|pushed)\b|\b(?:waiting (?:for|on)|still fail\w*"
    r"|(?:is|are) (?:still |now )?(?:running|green|clean)"
    r"|(?:tests?|checks?|lint|CI)(?: \w+)? pass\w*"
    r"|(?:did not|didn't) (?:help|work)|here(?:'s| is) (?:a |the )?(?:summary|what))\b"
)
_HEADING = re.compile(r"^(?:#+ .*|\*\*[^*]*\*\*:?)$", re.M)
_FILE = re.compile(r"(?<![\w.-])[\w.-]*\w")
_NAME = re.compile(r"[A-Za-z_]\w{4,}")
_IDENTIFIER = re.compile(r"[a-z][A-Z]|\w_\w")
_SHORTEST_CHARS = 25
_MAX_CHANGE_CHARS = 20_000
_NEAR_MESSAGES = 12
_NAMES_THE_FUNCTION = 4


def is_go_ahead(prompt: str) -> bool:
    """Tell whether a prompt, like "yes, commit that", leans on an earlier one for its meaning."""
    return len(subject_terms(prompt[:REQUEST_CHARS])) < 2


def earlier_request(
    history: History, timeline: Timeline, cited: Turn, prompt: str, change: str
) -> str | None:
    """Return the request behind a turn whose own prompt does not tell why it made a change.

    `change` is what the change is about: its files' names and its stated reason.
    """
    about, own = topic(change), topic(prompt)
    leans = bool(cited.subagent) or is_go_ahead(prompt)
    if not leans and (own & about or len(own) > _BRIEF_TERMS):
        return None
    before = (m.id for m in timeline.prompts_before(cited.id) if not is_go_ahead(m.name))
    asked = [gist(request(history.db, t), REQUEST_CHARS) for t in islice(before, _PROMPTS_BACK)]
    related = [text for text in asked if len(topic(text) & about) >= _SHARED_TERMS]
    if leans and asked and (topic(asked[0]) & about or not related):
        return asked[0]
    return related[0] if related else None


def stated_reason(
    said: list[Message], paths: set[str], about: str, proposal: str, function: str
) -> str:
    """Return nothing unless a line is tied to the change, by what it names or where it stands.

    `paths` are the files changed, as the agent spelt them. `about` is a commit's subject, and
    `proposal` the message that the turn was told to go ahead with. `function` is the one that was
    asked about, if any: a turn may change many in one file.
    """
    said = [Message(Kind.PLAN, proposal), *said]
    edits = [at for at, message in enumerate(said) if _is_edit(message, paths)]
    changed = "\n".join(said[at].text.partition("\n")[2] for at in edits)[:_MAX_CHANGE_CHARS]
    names = {name for name in _NAME.findall(changed) if _IDENTIFIER.search(name)}
    subject = subject_terms(about)
    files = set(map(ntpath.basename, paths))
    edited = (message.text.partition("\n")[0] for message in said if message.kind is Kind.EDIT)
    others = set(map(ntpath.basename, edited)) - files if paths else set()
    last_reply = max((at for at, m in enumerate(said) if m.kind is Kind.REPLY), default=None)

    best, best_score = "", float("-inf")
    for at, message in enumerate(said):
        if message.kind not in (Kind.REPLY, Kind.PLAN):
            continue
        place = 2.0 if at and at + 1 in edits else 1.5 if at == last_reply else 0.0
        is_far = bool(edits) and min(abs(at - edit) for edit in edits) > _NEAR_MESSAGES
        # In a turn that changed nothing else, what is said around the change is about it.
        is_beside = place == 2.0 or not (others or is_far)
        for position, text in enumerate(_statements(message.text)):
            causes = min(2, len(_CAUSE.findall(text)))
            named = set(_FILE.findall(text))
            on_topic = 2 * bool(files & named)
            shared = len(shared_terms(text, subject)) if subject else 0
            on_topic += min(2, len(names.intersection(_NAME.findall(text))) + shared // 2)
            on_topic += _NAMES_THE_FUNCTION * _names(text, function)
            is_tied = on_topic + bool(causes) >= 2 or (is_beside and (place or causes or on_topic))
            is_about_others = others & named and not files & named
            if not is_tied or is_about_others:
                continue
            score = place + on_topic + causes * (2.0 if on_topic or place else 1.0)
            score -= 2 * (is_far and not place and message.kind is Kind.REPLY) + text[:1].islower()
            score += 0.5 * (position == 0) + min(len(text), 150) / 150
            score -= 2.5 * bool(_NARRATION.match(text) and not causes)
            score -= 2 * (len(text) < _SHORTEST_CHARS) + text.endswith(":")
            if score > best_score:
                best, best_score = text, score
    return best


def _names(text: str, function: str) -> bool:
    """A name such as `total` is also a word, so it counts only as code."""
    if _IDENTIFIER.search(function):
        return function in _NAME.findall(text)
    return bool(function) and (f"`{function}`" in text or f"{function}(" in text)


def _is_edit(message: Message, paths: set[str]) -> bool:
    return message.kind is Kind.EDIT and message.text.partition("\n")[0] in paths


def _statements(text: str) -> Iterator[str]:
    """Yield each line, a long one in runs of whole sentences."""
    for line in lines(_HEADING.sub("", text)):
        run = ""
        said = list(filterfalse(_is_filler, sentences(line)))
        for sentence in list(filterfalse(_only_announces, said)) or said:
            if run and len(run) + len(sentence) >= REASON_CHARS:
                yield run
                run = ""
            run = f"{run} {sentence}".lstrip()
        if run:
            yield run


def _only_announces(sentence: str) -> bool:
    return bool(_NARRATION.match(sentence) and not _CAUSE.search(sentence))


def _is_filler(sentence: str) -> bool:
    is_talk = _STATUS.search(sentence) or (_NARRATION.match(sentence) and "`" not in sentence)
    return sentence.endswith("?") or bool(is_talk and not _CAUSE.search(sentence))
