"""Turns a question into weighted terms. No text is syntax."""

from recalld.index.terms import is_unspaced, word_terms, words

MAX_TERMS = 64
PART_WEIGHT = 0.5

_STOPWORDS = frozenset(
    """a about after again all also an and any are as at be because been before being but by can
    could did do does doing for from had has have how i if in into is it its just me my of on or
    our ours s should so some t than that the their them then there these they this those to us was
    we were what when where whether which while who why will with would you your""".split()  # noqa: SIM905
)


def question_terms(text: str) -> dict[str, float]:
    """Stopwords are left out, unless there is nothing else."""
    all_words = words(text)
    terms: dict[str, float] = {}
    for word in [w for w in all_words if w.lower() not in _STOPWORDS] or all_words:
        for term, weight in _weighted(word):
            if term in terms or len(terms) < MAX_TERMS:
                terms[term] = max(weight, terms.get(term, 0))
    return terms


def _weighted(word: str) -> list[tuple[str, float]]:
    terms = word_terms(word)
    if word.isascii():
        return [(term, PART_WEIGHT if number else 1) for number, term in enumerate(terms)]
    # A lone character says little once it is part of a pair.
    paired = "".join(term for term in terms if len(term) == 2 and is_unspaced(term))
    return [(term, 1) for term in terms if len(term) > 1 or term not in paired]
