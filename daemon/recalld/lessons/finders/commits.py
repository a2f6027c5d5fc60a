"""Finds the reasons that commit messages give. A commit is a final state, whatever led to it."""

from collections.abc import Iterator

from recalld.history.messages import texts
from recalld.history.outcomes import commits_of
from recalld.index.shell import commands
from recalld.language.lexicon import deciding
from recalld.language.wording import paragraphs, split_sentences
from recalld.lessons.finders.finding import (
    APPROVED,
    LESSON_CHARS,
    WORTH_REVIEW,
    Exchange,
    Finding,
    as_sentence,
    has_a_name,
    prose,
    stands_alone,
)
from recalld.lessons.finders.gotchas import claim_in
from recalld.transcripts.model import Kind


def find(exchange: Exchange) -> Iterator[Finding]:
    for subject, body in _messages(exchange):
        said = (s for paragraph in paragraphs(body) for s in split_sentences(paragraph))
        reasons = [s for s in said if deciding.REASON.search(prose(s)) and has_a_name(s)]
        found = [_finding(subject, reason) for reason in reasons if stands_alone(reason)]
        found = [finding for finding in found if len(finding.text) <= LESSON_CHARS]
        yield from sorted(found, key=lambda finding: -finding.confidence)[:1]


def _messages(exchange: Exchange) -> Iterator[tuple[str, str]]:
    """Yield the subject and the body of each commit that was really made."""
    history, turn = exchange.history, exchange.cited.id
    made = {commit.subject for commit in commits_of(history.db, [turn])}
    for text in texts(history, turn, [Kind.COMMAND]) if made else ():
        for command in commands(text) if "commit" in text else ():
            for message in [*command.words, command.input]:
                subject, _, body = message.strip().partition("\n")
                if body and subject.strip() in made:
                    yield subject.strip(), body


def _finding(subject: str, reason: str) -> Finding:
    """What outlives the change is the way that was not taken, or how a tool behaves."""
    text, claim = f"Committed as “{subject}”: {as_sentence(reason)}", claim_in(reason)
    if claim and claim.is_quirk:
        return Finding("gotcha", text, reason, APPROVED)
    is_a_choice = deciding.BEATS.search(prose(reason).replace(" over ", " "))
    return Finding("decision", text, reason, APPROVED if is_a_choice else WORTH_REVIEW)
