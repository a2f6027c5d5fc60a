"""Reversals in deeds: a later turn takes out the lines on the subject that an earlier one wrote."""

import math

from recalld.index.cue_words import STRONG, cues_in
from recalld.search import fields
from recalld.search.candidates import Candidate, Inquiry
from recalld.search.sentences import sentences
from recalld.transcripts.model import Kind

SHORTEST_LINE = 12
MANY_LINES = 20
ANNOUNCED = 2
# Lines are also rewritten to tidy or extend them, so the bar is high. It is lower for a question
# about how things stand now, where a stale answer does the most harm.
ENOUGH = 7.5
ENOUGH_FOR_THE_PRESENT = 5.6


def lines_of(inquiry: Inquiry, candidate: Candidate, kind: Kind) -> set[str]:
    """Return the lines that match from its edits: what was written, or as a `CALL`, replaced."""
    ids = [match.id for match in candidate.matched if match.kind == kind]
    text = "\n".join([p.text for p in inquiry.history.passages_by_id(ids)]) if ids else ""
    return set(map(str.strip, text.split("\n"))) - {""}


def margin(inquiry: Inquiry, old: Candidate, new: Candidate, undone: set[str]) -> float:
    """Return how far the evidence is above the bar."""
    undone = {line for line in undone if len(line) >= SHORTEST_LINE}
    if not undone:
        return -1
    points = (
        2.5 * min(1, math.log1p(len(undone)) / math.log1p(MANY_LINES))
        + 1.5 * max(inquiry.share_in(line) for line in undone)
        + (cues_in(new.name, "user")["reversal"] >= STRONG)
        + 4 * min(1, new.score / old.score)
    )
    lead = points - (ENOUGH_FOR_THE_PRESENT if inquiry.question.is_about_now else ENOUGH)
    if lead < -ANNOUNCED:
        return lead
    return lead + ANNOUNCED * inquiry.share_in(announcement(inquiry, new))


def announcement(inquiry: Inquiry, candidate: Candidate) -> str:
    """Return the sentence on the subject in which a turn tells of a change, if it has one."""
    said = (s for p in candidate.passages if p.kind in fields.TEXT for s in sentences(p.text))
    telling = (sentence for sentence in said if cues_in(sentence, "user")["reversal"])
    return max(telling, key=inquiry.share_in, default="")
