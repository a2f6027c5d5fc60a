"""The ranking signals. A new one is a function here and a line in `SIGNALS`.

Each measures a candidate, usually between 0 and 1, and a turn's points are the weighted sum.
`bench/quality.py --ablate` shows what each one adds.
"""

import math
import re
from collections.abc import Callable
from itertools import islice
from statistics import fmean
from typing import Literal, NamedTuple

from recalld.history.deadline import check_deadline
from recalld.index.passages import position_of
from recalld.language.cue_words import STRONG, Cue, cues_in, speaker_of
from recalld.language.lexicon import asking
from recalld.language.phrases import fold
from recalld.search import fields
from recalld.search.bm25 import TYPICAL_PASSAGE_CHARS
from recalld.search.candidates import Candidate, Inquiry, load_candidates
from recalld.search.echoes import echo
from recalld.transcripts.model import Kind, Origin

Recency = Literal["default", "boost", "none"]

# A lead of this many points makes one turn e times as relevant as another.
POINTS_PER_FOLD = 10
RECENCY_BONUS = 0.04

PHRASE_NEXT_CHARS = 16
PHRASE_NEAR_CHARS = 45
PHRASE_NEAR_SHARE = 0.5
FOCUS_ON_TOPIC = 0.4
FOCUS_SHORTEST = 5  # passages; a one-liner is not all on topic for having one match
INTENT_UNASKED_SHARE = 0.55
CHANGE_FOR_AN_ISSUE = 2.5
BREVITY_HALF_AT_CHARS = 4000
PERIOD_NEAR_SHARE = 0.5
PERIOD_ON_TOPIC = 0.7
FIX_CLAIMED_SHARE = 0.5
RETELLING_CHORE_CHARS = 80
RETELLING_REVIEW_SHARE = 0.6

_REVIEWS = re.compile(r"/[\w:-]+(?: |$)")
SEMANTIC_WHEN_WORDS_FAIL = 10.0
# Any nearer only means more talk of the subject, and the turn that settles it is often terse.
SEMANTIC_ON_THE_SUBJECT = 0.55


class Signal(NamedTuple):
    name: str  # as `--explain` shows it
    weight: float
    measure: Callable[[Inquiry, Candidate], float]


def _words(inquiry: Inquiry, candidate: Candidate) -> float:
    """The turn as a whole holds the question's words: BM25."""
    return candidate.words


def _reply(inquiry: Inquiry, candidate: Candidate) -> float:
    """One passage of the agent's replies holds the question's words. Answers are in replies."""
    return candidate.best_share([Kind.REPLY])


def _opening(inquiry: Inquiry, candidate: Candidate) -> float:
    """The turn opens with the question's words, so they are its subject and not an aside."""
    return next((match.share for match in candidate.matched if position_of(match.id) == 0), 0)


def _phrase(inquiry: Inquiry, candidate: Candidate) -> float:
    """Words that are neighbours in the question stand near each other in the turn."""
    total = 0.0
    for first, second, weight in inquiry.pairs:
        count = 0.0
        for text, spellings in candidate.lowered:
            if first in spellings and second in spellings:
                count += _closeness(text, first, second)
        total += weight * 2 * count / (count + 1)
    return total / inquiry.matches.best_passage


def _closeness(text: str, first: str, second: str) -> float:
    closeness, at = 0.0, text.find(first)
    while at >= 0:
        end = at + len(first)
        if text.find(second, end, end + PHRASE_NEXT_CHARS + len(second)) >= 0:
            return 1
        if (
            text.find(
                second,
                max(0, at - PHRASE_NEAR_CHARS - len(second)),
                end + PHRASE_NEAR_CHARS + len(second),
            )
            >= 0
        ):
            closeness = PHRASE_NEAR_SHARE
        at = text.find(first, end)
    return closeness


def _verbatim(inquiry: Inquiry, candidate: Candidate) -> float:
    """Its best passages have the question's words in the very form that was typed."""
    held = total = 0.0
    for typed, (spelling, weight) in inquiry.words.items():
        total += weight
        for text, spellings in candidate.lowered:
            if spelling in spellings and typed.lower() in text:
                held += weight
                break
    return held / (total or 1)


def _focus(inquiry: Inquiry, candidate: Candidate) -> float:
    """Much of the turn is about the question. A long turn mentions everything somewhere."""
    on_topic = sum(match.share >= FOCUS_ON_TOPIC for match in candidate.matched)
    return min(1, on_topic / (candidate.length / TYPICAL_PASSAGE_CHARS + FOCUS_SHORTEST))


def _title(inquiry: Inquiry, candidate: Candidate) -> float:
    """Its session's title holds the question's words."""
    return inquiry.share_in(candidate.title)


def _name(inquiry: Inquiry, candidate: Candidate) -> float:
    """It opens a session that the question calls by the name that the user gave it."""
    named = inquiry.named.get(candidate.turn)
    return named.share * (1 - candidate.words / 2) if named else 0


def _session(inquiry: Inquiry, candidate: Candidate) -> float:
    """Some turn of its session matches well. Talk of a subject names it, and the answer may not."""
    return inquiry.best_in_session[candidate.session]


def _follow_up(inquiry: Inquiry, candidate: Candidate) -> float:
    """The turn before it matches too. "Yes, do that" settles what was named a turn earlier."""
    return inquiry.matches.rough_share(candidate.previous) if candidate.previous else 0


def _intent(inquiry: Inquiry, candidate: Candidate) -> float:
    """The turn says what the question is after: it is the decision, and not a mention of one."""
    # With no wording to go by, a turn that settled something is still the better guess.
    cue: Cue = inquiry.question.intent or "decision"
    if candidate.cues.get(cue, 0) < STRONG:
        return 0
    # The longer the turn, the likelier that its cue is about something else.
    dilution = max(1, candidate.length / TYPICAL_PASSAGE_CHARS)
    prose = (passage for passage in candidate.passages if passage.kind in fields.TEXT)
    is_near = dilution < 2 or any(
        cues_in(passage.text, speaker_of(passage.kind))[cue] >= STRONG
        for passage in islice(prose, 2)
    )
    share = 1 if inquiry.question.intent else INTENT_UNASKED_SHARE
    return candidate.relevance * share * (1 + is_near) / 2 / dilution


def _fault(inquiry: Inquiry, candidate: Candidate) -> float:
    """The question is about a fault, and the turn reports or explains one."""
    if inquiry.question.intent != "issue":
        return 0
    return candidate.relevance * min(1, candidate.cues.get("issue", 0) / (2 * STRONG))


def _detour(inquiry: Inquiry, candidate: Candidate) -> float:
    """The turn chases a fault, and the question does not. Debugging touches every subject."""
    if inquiry.question.intent == "issue":
        return 0
    return min(1, candidate.cues.get("issue", 0) / (2 * STRONG))


def _change(inquiry: Inquiry, candidate: Candidate) -> float:
    """The turn changed files. That counts most for a question about a fault."""
    return candidate.has_edits * (CHANGE_FOR_AN_ISSUE if inquiry.question.intent == "issue" else 1)


def _brevity(inquiry: Inquiry, candidate: Candidate) -> float:
    """For a question about a decision, the turn is short. The long ones carry it out."""
    if inquiry.question.intent != "decision":
        return 0
    return candidate.relevance / (1 + candidate.length / BREVITY_HALF_AT_CHARS)


def _go_ahead(inquiry: Inquiry, candidate: Candidate) -> float:
    """The prompt settles something: "let's". One that only asks comes before what "we did"."""
    question, prompt = inquiry.question, candidate.name
    settles = question.intent != "issue" and asking.GOES_AHEAD.search(prompt)
    only_asks = ("?" in prompt or "？" in prompt) and asking.WE_DID.search(question.text)
    return bool(settles) - bool(only_asks)


def _artefact(inquiry: Inquiry, candidate: Candidate) -> float:
    """The question asks for a command or a file, and a command or an edit of the turn matches."""
    wanted = inquiry.question.artefact
    return candidate.best_share([wanted]) if wanted else 0


def _latest(inquiry: Inquiry, candidate: Candidate) -> float:
    """For a question about how things stand now, the last turn that worked on the subject."""
    acted = candidate.has_edits or candidate.cues.get("decision", 0) >= STRONG
    if not (inquiry.question.is_about_now and acted) or candidate.is_misdated:
        return 0
    earlier = [
        other.started < candidate.started
        for other in inquiry.on_topic
        if other.project == candidate.project
    ]
    # With few turns to compare, being the last of them says little.
    return candidate.relevance * sum(earlier) / (len(earlier) + 2)


def _revision(inquiry: Inquiry, candidate: Candidate) -> float:
    """For a question about how things stand now, the turn tells of changing something."""
    if not inquiry.question.is_about_now:
        return 0
    return candidate.relevance * min(1, candidate.cues.get("reversal", 0) / (2 * STRONG))


def _period(inquiry: Inquiry, candidate: Candidate) -> float:
    """The turn is from the time that the question names, such as "last week"."""
    if not inquiry.question.period:
        return 0
    start, end = inquiry.question.period
    # Memory for dates is rough, so a near miss keeps some of the credit.
    missed_by = max(start - candidate.started, candidate.started - end + 1, 0)
    timely = 1 if not missed_by else PERIOD_NEAR_SHARE * max(0, 1 - 2 * missed_by / (end - start))
    return timely * min(1, candidate.words / PERIOD_ON_TOPIC)


def _fix(inquiry: Inquiry, candidate: Candidate) -> float:
    """The question is an error, and this turn made it go away."""
    if not (inquiry.fix and inquiry.is_fix(candidate.turn)):
        return 0
    return 1 if inquiry.fix.verified else FIX_CLAIMED_SHARE


def _retelling(inquiry: Inquiry, candidate: Candidate) -> float:
    """A summary, a commit or a subagent's survey repeats what another turn settled."""
    if candidate.origin != Origin.USER:
        return 1.5 if candidate.origin == Origin.SUMMARY else 0.8
    if _REVIEWS.match(candidate.name):
        return RETELLING_REVIEW_SHARE
    is_chore = len(candidate.name) < RETELLING_CHORE_CHARS and asking.CHORES.found_in(
        fold(candidate.name)
    )
    return 0 if not is_chore else 0.6 if candidate.has_edits else 1.4


def _semantic(inquiry: Inquiry, candidate: Candidate) -> float:
    """The turn is near the question in meaning. That decides when no turn has its words."""
    if not inquiry.semantic:
        return 0
    if (likeness := candidate.likeness) is None:  # not being embedded yet is no mark against it
        likeness = fmean([c.likeness for c in inquiry.candidates if c.likeness] or [0])
    # Other wordings already make up for words that history lacks.
    rewording = 0 if candidate.is_echo else inquiry.rewording / len(inquiry.wordings)
    return min(likeness, SEMANTIC_ON_THE_SUBJECT) + SEMANTIC_WHEN_WORDS_FAIL * rewording * likeness


# They run in this order, each over all candidates, so one may read an earlier one.
SIGNALS = [
    Signal("words", 4.0, _words),
    Signal("reply", 2.5, _reply),
    Signal("opening", 2.1, _opening),
    Signal("phrase", 2.7, _phrase),
    Signal("verbatim", 2.3, _verbatim),
    Signal("focus", 2.1, _focus),
    Signal("title", 1.9, _title),
    Signal("name", 18.0, _name),
    Signal("session", 4.1, _session),
    Signal("follow_up", 1.8, _follow_up),
    Signal("intent", 8.0, _intent),
    Signal("fault", 1.8, _fault),
    Signal("detour", -1.6, _detour),
    Signal("change", 0.8, _change),
    Signal("brevity", 3.0, _brevity),
    Signal("go_ahead", 1.3, _go_ahead),
    Signal("artefact", 2.1, _artefact),
    Signal("latest", 4.0, _latest),
    Signal("revision", 1.7, _revision),
    Signal("period", 7.0, _period),
    Signal("fix", 28.0, _fix),
    Signal("retelling", -2.4, _retelling),
    Signal("echo", -28.0, echo),
    Signal("meaning", 16.0, _semantic),  # reads `echo`
]


def scored(candidates: list[Candidate], most: float, recency: Recency) -> list[Candidate]:
    for candidate in candidates:
        relevance = math.exp(min(0, candidate.points - most) / POINTS_PER_FOLD)
        candidate.score = _with_recency(relevance, candidate.age, recency)
    return sorted(candidates, key=lambda c: (-round(c.score, 9), c.age, c.uuid))


def weigh(inquiry: Inquiry, turns: set[int]) -> list[Candidate]:
    candidates = load_candidates(inquiry, turns) if turns else []
    inquiry.candidates += candidates
    for name, weight, measure in SIGNALS:
        check_deadline()
        for candidate in candidates:
            candidate.measures[name] = measured = measure(inquiry, candidate)
            candidate.points += weight * measured
    return candidates


def _with_recency(relevance: float, age: float, recency: Recency) -> float:
    """Recency is bounded: it decides between near equals, and never buries an old answer."""
    if recency == "boost":
        return 0.7 * relevance + 0.3 * max(0, 1 - age / 30)
    if recency == "none":
        return relevance
    return relevance * (1 + RECENCY_BONUS * math.pow(0.5, age / 30)) / (1 + RECENCY_BONUS)
