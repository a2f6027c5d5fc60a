"""Reversals in deeds: a later turn takes out the lines on the subject that an earlier one wrote."""

import math

from recalld.language.cue_words import cues_in
from recalld.language.lexicon import changes
from recalld.language.terms import spaced
from recalld.language.wording import split_sentences
from recalld.search import fields
from recalld.search.candidates import Candidate, Inquiry
from recalld.transcripts.model import Kind

SHORTEST_LINE = 12
READ_WHOLE_CHARS = 4000
TYPICAL_CHARS = 10_000
ANNOUNCED = 2.6
TELLING = 0.2
# Lines are also rewritten to tidy them, so the bar is high. It is lower for a question about how
# things stand now, where a stale answer does the most harm.
ENOUGH = 7.5
ENOUGH_FOR_THE_PRESENT = 4.0


def may_undo(candidate: Candidate) -> bool:
    """A review or a tidy-up rewrites many lines and reverses nothing. A long turn must say so."""
    return candidate.length <= READ_WHOLE_CHARS or "reversal" in candidate.cues


def lines_of(inquiry: Inquiry, candidate: Candidate, kind: Kind) -> set[str]:
    """Return lines from its edits: what was written, or as a `CALL`, replaced.

    A long turn edits much else, so only its lines near the question's words are read.
    """
    if candidate.length <= READ_WHOLE_CHARS:
        passages = inquiry.history.passages(candidate.turn, [kind])
    else:
        ids = [match.id for match in candidate.matched if match.kind == kind]
        passages = inquiry.history.passages_by_id(ids) if ids else []
    return set(map(str.strip, "\n".join([p.text for p in passages]).split("\n"))) - {""}


def lost(replaced: set[str], written: set[str]) -> list[str]:
    """Leave out the lines that were only moved or added to: all their words were written again."""
    kept = set(spaced(" ".join(written)).split())
    long_enough = (line for line in replaced if len(line) >= SHORTEST_LINE)
    return [line for line in long_enough if not kept.issuperset(spaced(line).split())]


def is_on_the_subject(inquiry: Inquiry, old: Candidate, gone: list[str]) -> bool:
    """A long turn writes lines such as `if err != nil {`, which any deletion in its file has."""
    return old.length <= READ_WHOLE_CHARS or any(map(inquiry.share_in, gone))


def margin(inquiry: Inquiry, new: Candidate, gone: list[str]) -> float:
    """Return how far the evidence is above the bar."""
    points = (
        1.7 * math.log1p(len(gone))
        + 1.6 * max(map(inquiry.share_in, gone))
        + 2 * inquiry.share_in(new.name)
        + 0.65 * math.log(TYPICAL_CHARS / new.length)
    )
    lead = points - (ENOUGH_FOR_THE_PRESENT if inquiry.question.is_about_now else ENOUGH)
    if lead < -ANNOUNCED:
        return lead
    if said := announcement(inquiry, new):
        return lead + ANNOUNCED * inquiry.share_in(said)
    is_meant = new.length <= READ_WHOLE_CHARS or cues_in(new.name, "user")["reversal"]
    return lead if is_meant else -1


def announcement(inquiry: Inquiry, candidate: Candidate) -> str:
    """Return the sentence on the subject in which a turn tells of a change, if it has one."""
    said = (s for p in candidate.passages if p.kind in fields.TEXT for s in split_sentences(p.text))
    telling = (s for s in said if inquiry.share_in(s) >= TELLING and cues_in(s, "user")["reversal"])
    return max(telling, key=inquiry.share_in, default="")


def taking_back(inquiry: Inquiry, candidate: Candidate) -> str:
    """Return the "revert that" or "Reverted." with which a turn undoes the one before it."""
    said = inquiry.history.passages(candidate.turn, [Kind.PROMPT, Kind.REPLY])
    openings = (p.text for p in said[:1] + said[-2:] if p.part == 0)
    return next(
        (split_sentences(text)[0] for text in openings if changes.UNDOES_THE_LAST.match(text)), ""
    )
