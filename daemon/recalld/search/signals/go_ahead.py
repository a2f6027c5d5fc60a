"""The prompt settles something: "let's". One that only asks comes before what "we did"."""

import re

from recalld.search.candidates import Candidate, Inquiry

WEIGHT = 1.3

_SETTLES = re.compile(r"(?i)\blet['’]?s\b|[しめ]よう|ましょう|[い行]こう")
_WE_DID = re.compile(r"(?i)\b(?:did|have) we\b|ことに[しな]|決め")


def measure(inquiry: Inquiry, candidate: Candidate) -> float:
    question, prompt = inquiry.question, candidate.name
    settles = question.intent != "issue" and _SETTLES.search(prompt)
    only_asks = ("?" in prompt or "？" in prompt) and _WE_DID.search(question.text)
    return bool(settles) - bool(only_asks)
