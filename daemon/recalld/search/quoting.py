"""Cuts a hit's excerpt down to the sentences that bear on a prompt."""

from collections.abc import Collection

from recallctl.types.search import Hit
from recalld.history.messages import USERS_WORDS, messages
from recalld.history.turns import find_turn
from recalld.history.view import History
from recalld.language.token_count import count_tokens
from recalld.language.wording import lines, sentences, shared_terms, shortened
from recalld.search.excerpts import GAP
from recalld.transcripts.authorship import sure_words, without_quoted_lines
from recalld.transcripts.model import Kind

_SENTENCE_CHARS = 320
# The answer is seldom in the words of the question, but it is seldom far from them.
_NEARBY = {-1: 0.3, 0: 1.0, 1: 0.7, 2: 0.45, 3: 0.3}


def quote(history: History, hit: Hit, terms: Collection[str], tokens: int) -> str:
    own = _own_words(history, hit)
    said = [s for s in sentences(hit.text.replace(GAP, "\n"), with_code=True) if s in own]
    # A call is quoted only if it is what matched, and what a tool printed never is.
    if "tool" in hit.matched_in and "result" not in hit.matched_in:
        said.append(" ".join(hit.tool_call.split()))
    said = [shortened(sentence, _SENTENCE_CHARS) for sentence in said]
    counts = dict(enumerate(len(shared_terms(sentence, terms)) for sentence in said))

    def worth(number: int) -> float:
        return max(counts.get(number - step, 0) * share for step, share in _NEARBY.items())

    kept = set()
    for number in sorted(counts, key=lambda number: -worth(number)):
        if (cost := count_tokens(said[number]) + 1) <= tokens:
            kept.add(number)
            tokens -= cost
    text = " ".join(said[n] if n - 1 in kept else f"… {said[n]}" for n in sorted(kept))
    return text.removeprefix("… ")


def _own_words(history: History, hit: Hit) -> str:
    """Return what the user and their agent said in a turn, without what either quoted."""
    turn = find_turn(history.db, hit.recall_id).id
    said = messages(history, turn, [*USERS_WORDS, Kind.PLAN, Kind.REPLY])
    texts = (sure_words(t) if kind in USERS_WORDS else without_quoted_lines(t) for kind, t in said)
    return " ".join(line for text in texts for line in lines(text, with_code=True))
