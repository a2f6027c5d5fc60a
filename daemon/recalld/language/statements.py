"""Tags sentences, and tells when a later one supersedes an earlier one, or says the same.

Search, lessons, notes, digests and hooks all ask `superseding`.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Literal, NamedTuple

from recalld.language.authorship import sure_words, unquoted
from recalld.language.lexicon import changes, deciding
from recalld.language.questions import main_terms, spelling_of, telling_words
from recalld.language.terms import index_terms
from recalld.language.tool_names import TOOLS
from recalld.language.wording import split_sentences, subject_terms

Speaker = Literal["user", "agent"]
Terms = frozenset[str]
Topic = Mapping[str, float]  # the spellings of a question's words, and their weights

TYPED_CHARS = 600  # a longer prompt is mostly pasted
ANSWERED = " → "  # between the agent's question and the option that the user picked
_UNNAMED_SHARE = 0.4  # of a thing's words, which the earlier statement may lack
_ON_TOPIC = 0.5
_REPEATED_TERMS, _REPEATED_SHARE = 3, 0.35
_ALIKE = 0.7  # of the shorter text's terms
_ALIKE_IN_ALL = 0.45  # of the longer's
_CLOSING_CHARS = 1000
_OPENING_CHARS = 240  # a correction comes first in a prompt; what follows is often pasted
_TOOL_TERMS = frozenset(term for tool in TOOLS for term in main_terms(tool))


class Thing(NamedTuple):
    """What a sentence rejects. In "drop Redis for the cache", the name is Redis."""

    name: Terms
    with_place: Terms


@dataclass(frozen=True)
class Statement:
    """A sentence, or a whole lesson. Each tag is worked out once, when it is first asked for."""

    text: str
    speaker: Speaker
    before: str  # the sentence before, which may be what names the subject

    @cached_property
    def words(self) -> str:
        """In lower case and without markup. Of a question and its answer, only the answer."""
        question, _, answer = self.text.rpartition(ANSWERED)
        said = answer if question.endswith(("?", "？")) else self.text
        return said.lower().replace("`", "").replace("*", "").replace("’", "'")

    @cached_property
    def claim(self) -> str:
        return changes.REASON.sub("", self.words)

    @cached_property
    def choosing(self) -> re.Match[str] | None:
        """Where it says that it makes a choice, if it does."""
        wording = deciding.USER_CHOOSES if self.speaker == "user" else deciding.AGENT_CHOOSES
        return wording.search(unquoted(self.text).replace("’", "'"))

    @cached_property
    def given_up(self) -> list[Thing]:
        """What was in use, and is to be no longer."""
        is_refused = changes.REFUSES_A_CHANGE.search(self.claim)
        return [] if is_refused else _things(changes.GIVES_UP, self.claim)

    @cached_property
    def rejects(self) -> Terms:
        denied = _things(changes.DENIES, changes.AFTERTHOUGHT.sub("", self.claim))
        return frozenset().union(*(thing.name for thing in self.given_up + denied))

    @cached_property
    def each_rejected(self) -> list[Terms]:
        """The same, thing by thing. "Never A or B" rejects two."""
        claim = changes.AFTERTHOUGHT.sub("", self.claim)
        patterns = changes.GIVES_UP + changes.DENIES
        said = (match[1] for pattern in patterns for match in pattern.finditer(claim))
        things = (telling_terms(thing) & self.rejects for s in said for thing in s.split(" or "))
        return list(filter(None, things))

    @cached_property
    def favours(self) -> Terms:
        return telling_terms(changes.AFTERTHOUGHT.sub("", self.claim)) - self.rejects

    @cached_property
    def circumstances(self) -> Terms:
        """Where or when it holds."""
        claim = changes.AFTERTHOUGHT.sub("", self.claim)
        return telling_terms(" ".join(changes.CIRCUMSTANCE.findall(claim)))

    @cached_property
    def changes_course(self) -> bool:
        """It turns from something that it does not name, as in "use Postgres instead"."""
        return not self.given_up and bool(changes.CHANGES_COURSE.search(self.words))

    @cached_property
    def amends(self) -> bool:
        return bool(changes.AMENDS.search(self.words))

    @cached_property
    def wonders(self) -> bool:
        return bool(changes.WONDERS.search(self.words))

    @cached_property
    def is_open(self) -> bool:
        """Wondering, supposing, refusing a change and looking back take nothing back."""
        is_idle = changes.CHANGES_NOTHING.search(self.words) or changes.REFUSES_A_CHANGE.search(
            self.words
        )
        is_meant = self.amends or changes.STANDING.search(self.words)
        return self.wonders or bool(is_idle and not is_meant)

    @cached_property
    def is_firm(self) -> bool:
        """A bare "don't run the tests" or "remove the comment" is about the moment."""
        wordings = changes.STANDING, changes.FIRM, changes.CHANGES_COURSE
        return any(wording.search(self.words) for wording in wordings) or any(
            thing.name <= _TOOL_TERMS for thing in self.given_up
        )

    @property
    def takes_back(self) -> bool:
        return bool(self.given_up or self.changes_course or self.amends) and not self.is_open

    @property
    def settles(self) -> bool:
        """It chooses, lays down a rule or firmly takes back."""
        return bool(self.choosing or self.is_firm) and not self.wonders


@lru_cache(maxsize=2048)
def tag(text: str, speaker: Speaker = "user", before: str = "") -> Statement:
    return Statement(text, speaker, before)


def statements(text: str, speaker: Speaker) -> list[Statement]:
    pairs = pairwise(["", *split_sentences(text)])
    return [tag(sentence, speaker, before) for before, sentence in pairs]


def typed_statements(prompt: str) -> list[Statement]:
    """Return the user's own sentences, without what they quoted or pasted."""
    return statements(sure_words(prompt), "user") if len(prompt) <= TYPED_CHARS else []


@lru_cache(maxsize=2048)
def telling_terms(text: str) -> Terms:
    words = telling_words(changes.RULE_WORDS.sub(" ", text.replace("’", "'")))
    return frozenset(term for word in words for term in main_terms(word))


def backs_out(reply: str) -> bool:
    """Tell whether the agent tried what was asked, and then put things back as they were."""
    return bool(changes.BACKED_OUT.search(reply[-_CLOSING_CHARS:]))


def is_correction(prompt: str) -> bool:
    opening = prompt[:_OPENING_CHARS].lower().replace("’", "'")
    return bool(changes.OPENS_A_CORRECTION.match(opening) or changes.CORRECTS.search(opening))


def superseding(
    later: Sequence[Statement],
    earlier: Sequence[Statement],
    is_choice: bool,
    topic: Topic | None = None,
) -> Statement | None:
    """Return the statement of a later turn or lesson that supersedes an earlier one, if any.

    A choice falls when what it names is given up. A rule or a fact names much in passing, and
    falls only when it is contradicted. `topic` is the question by which the two were found.
    """
    settled = earlier if len(earlier) == 1 else [old for old in earlier if old.settles]
    for new in later:
        if (
            (is_choice and _gives_up(new, earlier))
            or any(_contradicts(new, old) or _amends(new, old) for old in settled)
            or _turns_from(new, earlier, is_choice, topic)
        ) and not (new.is_open or _is_for_another_use(new, later, earlier)):
            return new
    return None


def is_same(one: str, other: str) -> bool:
    """Each may say a little more, but not each something else: that is "tabs" and "spaces"."""
    ours, theirs = telling_terms(one), telling_terms(other)
    shorter, longer = sorted([len(ours), len(theirs)])
    shared = len(ours & theirs)
    if not shared or shared < _ALIKE_IN_ALL * longer:
        return False
    is_alike = shared == shorter or (shorter > 6 and shared >= _ALIKE * shorter)
    numbers = [{term for term in terms if term[0].isdigit()} for terms in (ours, theirs)]
    is_alike = is_alike and (numbers[0] <= numbers[1] or numbers[1] <= numbers[0])
    return is_alike and not _is_opposed(tag(one), tag(other)) and not _answers_differ(one, other)


def restates(new: str, old: str) -> bool:
    """Nothing of the old is lost by keeping only the new."""
    was, words = telling_terms(old), set(subject_terms(old))
    is_kept = len(was) >= 2 and was <= telling_terms(new) and words <= set(subject_terms(new))
    return is_kept and is_same(new, old)


def forget_statements() -> None:
    for cached in (tag, telling_terms, _named):
        cached.cache_clear()


def _things(patterns: list[re.Pattern[str]], claim: str) -> list[Thing]:
    def terms(words: str) -> Terms:
        # A lone kanji is mostly a verb's stem.
        return frozenset(t for t in telling_terms(words) - changes.VAGUE if t[1:] or t.isascii())

    said = (match[1] for pattern in patterns for match in pattern.finditer(claim))
    things = (Thing(terms(changes.PLACE.sub("", words)), terms(words)) for words in said)
    return [thing for thing in things if thing.name]


def _gives_up(new: Statement, earlier: Sequence[Statement]) -> bool:
    if not new.given_up:
        return False
    named = _named(tuple(earlier))
    for thing in new.given_up:
        unnamed = thing.with_place - named
        if not thing.name & named or len(unnamed) > _UNNAMED_SHARE * len(thing.with_place):
            continue
        # Mocks given up "in unit tests" stay chosen "in integration tests".
        naming = (old for old in earlier if thing.name & old.favours)
        if unnamed <= thing.name or any(old.circumstances <= thing.with_place for old in naming):
            return True
    return False


@lru_cache(maxsize=1024)
def _named(said: tuple[Statement, ...]) -> Terms:
    """To give up again what was rejected before is to repeat it, so that is left out."""
    terms = frozenset(index_terms("\n".join(statement.claim for statement in said)).split())
    return terms.difference(*(statement.rejects for statement in said if not statement.wonders))


def _contradicts(new: Statement, old: Statement) -> bool:
    """One rejects what the other favours, or they favour rivals, on the same subject."""
    if _answers_differ(new.text, old.text):
        asked = {telling_terms(said.text.partition(ANSWERED)[0]) for said in (new, old)}
        return len(asked) == 1
    if _picks_a_rival(new, old) or _sets_another_amount(new, old):
        return True
    # "Never mock the clock" leaves "always mock the network" alone: all of a thing must be named.
    sides = (new, old), (old, new)
    rejecting = [one for one, other in sides if one.rejects and one.rejects <= other.favours]
    if not rejecting:
        return False
    here, there = new.favours | new.rejects, old.favours | old.rejects
    if not (besides := min(len(here - there), len(there - here))):
        return here == there or new.is_firm
    # What each says besides may name a successor, or else puts them in different places.
    is_elsewhere = new.circumstances - there and old.circumstances - here
    offers_another = any(changes.OFFERS_ANOTHER.search(one.claim) for one in rejecting)
    is_same_place = offers_another and not is_elsewhere and len(here & there) >= max(2, besides)
    return new.is_firm and is_same_place


def _picks_a_rival(new: Statement, old: Statement) -> bool:
    """Two things that are merely needed or mentioned can both be true."""
    swapped = new.favours ^ old.favours
    if not len(new.favours - old.favours) == len(old.favours - new.favours) == 1:
        return False
    picks = (match for said in (new, old) for match in changes.PICKS.finditer(said.claim))
    return swapped <= telling_terms(" ".join(match[1] or match[2] for match in picks)) and any(
        swapped <= group and (not roles or roles & new.favours) for group, roles in changes.RIVALS
    )


def _sets_another_amount(new: Statement, old: Statement) -> bool:
    """They say the same but for a measure, as in "30 seconds" and "60 seconds"."""
    now, then = ({unit: n for n, unit in changes.AMOUNT.findall(s.claim)} for s in (new, old))
    if not any(now[unit] != then[unit] for unit in now.keys() & then.keys()):
        return False
    here, there = (telling_terms(changes.AMOUNT.sub(" ", said.claim)) for said in (new, old))
    return here == there and len(here) >= 2


def _turns_from(
    new: Statement, earlier: Sequence[Statement], is_choice: bool, topic: Topic | None
) -> bool:
    """It changes course on the earlier subject, and to something new."""
    if not new.changes_course:
        return False
    told = telling_terms(changes.CHANGES_COURSE.sub(" ", new.claim))
    was = frozenset().union(*(telling_terms(old.claim) for old in earlier))
    if told <= was and "back to" not in new.words:
        return False
    if topic is None:
        shared, left = len(told & was), len(was - told)
        return left > 0 and shared >= max(2, left if is_choice else 2 * left)
    then, now = "\n".join(old.words for old in earlier), f"{new.before.lower()} {new.words}"
    weights = {word: weight for word, weight in topic.items() if word in then}
    held = sum(weight for word, weight in weights.items() if word in now)
    return held > 0 and held >= _ON_TOPIC * sum(weights.values())


def _amends(new: Statement, old: Statement) -> bool:
    """An amendment keeps a part of the choice that it amends, and so repeats much of it."""
    if not (new.amends and old.choosing):
        return False
    was = telling_terms(old.claim)
    return len(telling_terms(new.claim) & was) >= max(_REPEATED_TERMS, _REPEATED_SHARE * len(was))


def _is_for_another_use(
    new: Statement, later: Sequence[Statement], earlier: Sequence[Statement]
) -> bool:
    """Leaving Redis for the cache keeps it for the queue. Both sides must say what it is for."""
    things = frozenset().union(*(thing.name for thing in new.given_up))
    after = [s.claim for s in later if any(thing.name & things for thing in s.given_up)]
    before = [old.claim for old in earlier]
    then, now = _uses(before, changes.CHOSEN_FOR), _uses(after, changes.GIVEN_UP_FOR)
    return bool(then and now) and not (_mentions(after, then) or _mentions(before, now))


def _uses(claims: list[str], wording: re.Pattern[str]) -> set[str]:
    phrases = (match[match.lastindex or 0] for claim in claims for match in wording.finditer(claim))
    return {
        spelling_of(word)
        for phrase in phrases
        if not changes.NO_USE.search(phrase)
        for word in telling_words(phrase)
    }


def _mentions(claims: list[str], spellings: Iterable[str]) -> bool:
    return any(spelling in claim for spelling in spellings for claim in claims)


def _is_opposed(one: Statement, other: Statement) -> bool:
    crossed = one.rejects & other.favours or one.favours & other.rejects
    return bool(crossed) and not one.rejects & other.rejects


def _answers_differ(one: str, other: str) -> bool:
    answers = {text.partition(ANSWERED)[2].lower() for text in (one, other)}
    return len(answers) == 2 and "" not in answers
