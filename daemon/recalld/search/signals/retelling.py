"""A summary, a commit or a subagent's survey repeats what another turn settled."""

import re

from recalld.language.phrases import Phrases, fold, listed
from recalld.search.candidates import Candidate, Inquiry
from recalld.transcripts.model import Origin

WEIGHT = -2.4
CHORE_CHARS = 80
REVIEW_SHARE = 0.6

_REVIEWS = re.compile(r"/[\w:-]+(?: |$)")
_CHORES = Phrases(
    listed(
        """commit, commits, push, pr, pull request, changelog, ship it, summarize, summarise,
        summary, recap, コミット, プッシュ, プルリク, 要約, まとめて"""
    )
)


def measure(inquiry: Inquiry, candidate: Candidate) -> float:
    if candidate.origin != Origin.USER:
        return 1.5 if candidate.origin == Origin.SUMMARY else 0.8
    if _REVIEWS.match(candidate.name):
        return REVIEW_SHARE
    is_chore = len(candidate.name) < CHORE_CHARS and _CHORES.found_in(fold(candidate.name))
    return 0 if not is_chore else 0.6 if candidate.has_edits else 1.4
