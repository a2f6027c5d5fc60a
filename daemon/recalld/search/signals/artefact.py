"""The question asks for a command or a file, and a command or an edit of the turn matches."""

from recalld.search.candidates import Candidate, Inquiry

WEIGHT = 2.1


def measure(inquiry: Inquiry, candidate: Candidate) -> float:
    wanted = inquiry.question.artefact
    return candidate.best_share([wanted]) if wanted else 0
