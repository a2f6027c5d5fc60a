"""What the user asks for again and again. A standing wish is seldom worded as one."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from recalld.history.messages import USERS_WORDS, texts
from recalld.history.scope import Scope
from recalld.history.turns import Turn
from recalld.history.view import History
from recalld.language.lexicon import asking, clarity, rules
from recalld.language.statements import superseding, tag
from recalld.language.wording import shared_terms, subject_terms, topic
from recalld.lessons.finders.finding import prose, typed_sentences
from recalld.lessons.observers.observation import Observation, sources_from

_SESSIONS = 3
_SESSIONS_WITH_A_REMINDER = 2
_SENTENCE_CHARS = 160
_NEIGHBOURS = 2
_OF_ALL_MENTIONS = 0.6  # words that are as often asked about are a subject, and no wish
# It reports how things are, or is about one numbered thing.
_NO_WISH = re.compile(
    r"(?i)\b(?:is|are|was|were|there'?s|it'?s|ha[sd]|\w+'ve|got|fail\w*)\b|\d\d|://|\?"
)

_COMMON = asking.ROUTINE.union(asking.STEPS, asking.EVERYDAY)

_Pair = tuple[str, ...]


class _Said(NamedTuple):
    turn: Turn
    text: str
    terms: tuple[str, ...]
    is_wish: bool

    @property
    def is_reminder(self) -> bool:
        return bool(rules.REMINDS.search(self.text) or rules.CORRECTS.search(self.text))


def observe(history: History, scope: Scope, turns: list[Turn]) -> Iterator[Observation]:
    with_pair: dict[_Pair, list[_Said]] = defaultdict(list)
    for said in (said for turn in turns if turn.origin == "user" for said in _typed(history, turn)):
        for place, term in enumerate(said.terms):
            for other in said.terms[place + 1 :][:_NEIGHBOURS]:
                with_pair[tuple(sorted([term, other]))].append(said)
    taken: set[_Said] = set()
    for pair, mentions in sorted(with_pair.items(), key=lambda item: (-len(item[1]), item[0])):
        wishes = [said for said in mentions if said.is_wish and said not in taken]
        is_wished = len(wishes) >= _OF_ALL_MENTIONS * len(mentions) and not _COMMON.issuperset(pair)
        if is_wished and (found := _observation(pair, wishes, mentions)):
            taken.update(wishes)
            yield found


def _observation(pair: _Pair, wishes: list[_Said], mentions: list[_Said]) -> Observation | None:
    if len(wishes) < _SESSIONS_WITH_A_REMINDER:
        return None
    reminders = [said for said in wishes if said.is_reminder]
    shown = reminders[0] if reminders else _most_typical(wishes)
    wishes = [said for said in wishes if _is_alike(said, shown)]
    sessions = len({said.turn.session_id for said in wishes})
    if sessions < (_SESSIONS_WITH_A_REMINDER if reminders else _SESSIONS):
        return None
    other = next((said for said in wishes if set(said.terms) - set(shown.terms)), shown)
    quotes = " and ".join(dict.fromkeys(f"“{said.text}”" for said in (shown, other)))
    text = f"Asked for in {sessions} sessions, as in {quotes}"
    sources = sources_from((said.turn, said.text) for said in [shown, other, *wishes])
    # A chore that comes up often, such as a merge, says nothing of how the user wants it done.
    is_a_chore = not (reminders or topic(shown.text).intersection(pair))
    # Nor does the name of one thing, such as a file that is often worked on.
    is_a_name = any(len(shared_terms(word, pair)) == len(pair) for word in shown.text.split())
    key = f"repeat {' '.join(pair)}"
    later = [tag(said.text) for said in mentions if said.turn.started > wishes[0].turn.started]
    holds = not superseding(later, [tag(shown.text)], is_choice=False)
    needs_review = is_a_chore or (is_a_name and not reminders)
    return Observation(key, "preference", text, "", sources, holds, needs_review)


def _typed(history: History, turn: Turn) -> Iterator[_Said]:
    for message in texts(history, turn.id, USERS_WORDS):
        typed = typed_sentences(message)
        is_own = all(words.is_sure for words in typed)
        for sentence, _ in typed:
            text = rules.FILLER.sub("", sentence)
            is_aside = _NO_WISH.search(prose(text)) or clarity.FOR_NOW.search(prose(text))
            is_wish = is_own and " " in text and len(text) <= _SENTENCE_CHARS and not is_aside
            terms = (term for term in subject_terms(text) if not term.isdigit())
            yield _Said(turn, text, tuple(terms), is_wish)


def _is_alike(one: _Said, other: _Said) -> bool:
    shared = len(set(one.terms) & set(other.terms))
    is_opposed = superseding([tag(one.text)], [tag(other.text)], is_choice=False)
    return 2 * shared >= min(len(one.terms), len(other.terms)) and not is_opposed


def _most_typical(said: list[_Said]) -> _Said:
    """Return the one with the most words that the others have, and the fewest that they lack."""

    def typicality(one: _Said) -> float:
        shares = (sum(term in other.terms for other in said) / len(said) for term in one.terms)
        return sum(share - 0.5 for share in shares)

    return max(said, key=typicality)
