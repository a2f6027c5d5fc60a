"""Picks, from what an agent said, the line that best says why it made a change."""

import re
from collections.abc import Iterator

from recalld.memory.wording import lines, sentences
from recalld.search.messages import Said
from recalld.transcripts.model import Kind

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
_NAME = re.compile(r"[A-Za-z_]\w{4,}")
_IDENTIFIER = re.compile(r"[a-z][A-Z]|\w_\w")
_SHORTEST_CHARS = 25
_MAX_CHANGE_CHARS = 20_000
_NEAR_MESSAGES = 12


def stated_reason(said: list[Said], paths: set[str], about: str = "") -> str:
    """`paths` are the files changed, as the agent spelt them. `about` is a commit's subject."""
    edits = [at for at, message in enumerate(said) if _is_edit(message, paths)]
    changed = "\n".join(said[at].text.partition("\n")[2] for at in edits)[:_MAX_CHANGE_CHARS]
    names = {name for name in _NAME.findall(changed) if _IDENTIFIER.search(name)}
    names |= set(_NAME.findall(about))
    files = {re.split(r"[/\\]", path)[-1] for path in paths}
    last_reply = max((at for at, m in enumerate(said) if m.kind is Kind.REPLY), default=None)

    best, best_score = "", float("-inf")
    for at, message in enumerate(said):
        if message.kind not in (Kind.REPLY, Kind.PLAN):
            continue
        place = 2.0 if at + 1 in edits else 1.5 if at == last_reply else 0.0
        is_far = edits and not place and min(abs(at - edit) for edit in edits) > _NEAR_MESSAGES
        for position, text in enumerate(_statements(message.text)):
            causes = min(2, len(_CAUSE.findall(text)))
            on_topic = 2 * any(file in text for file in files)
            on_topic += min(2, len(names.intersection(_NAME.findall(text))))
            # A reason for some other change of a long turn is worse than none.
            score = place + on_topic + causes * (2.0 if on_topic or place else 1.0)
            score -= 2 * bool(is_far and message.kind is Kind.REPLY) + text[:1].islower()
            score += 0.5 * (position == 0) + min(len(text), 150) / 150
            score -= 2.5 * bool(_NARRATION.match(text) and not causes)
            score -= 2 * (len(text) < _SHORTEST_CHARS) + 3 * text.endswith("?") + text.endswith(":")
            if score > best_score:
                best, best_score = text, score
    return best


def _is_edit(message: Said, paths: set[str]) -> bool:
    return message.kind is Kind.EDIT and message.text.partition("\n")[0] in paths


def _statements(text: str) -> Iterator[str]:
    """Yield each line, a long one in runs of whole sentences."""
    for line in lines(text):
        run = ""
        for sentence in sentences(line):
            if run and len(run) + len(sentence) >= REASON_CHARS:
                yield run
                run = ""
            run = f"{run} {sentence}".lstrip()
        yield run
