"""Ranks a project's memory by words, path, importance and confidence, fused by reciprocal rank."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import NamedTuple

import apsw
import numpy as np

from recalld.codemap.store import find_map
from recalld.language.terms import index_terms
from recalld.lessons.ageing import strength, use_times
from recalld.lessons.store import StoredLesson
from recalld.search.bm25 import idf, saturated
from recalld.state.database import State
from recalld.times import now

_B = 0.75
_RARE = 0.1
# With the usual 60, a few hundred entries score so alike that importance would outvote words.
_RANK_OFFSET = 10
_WEIGHTS = {"words": 1.0, "path": 1.0, "importance": 0.2, "confidence": 0.2}
_PATH = re.compile(r"(?a)(?<![\w.-])[\w.-]*?\w[/.][\w./-]*\w")
_EXTENSION = re.compile(r"\.\w{1,5}$")


class Card(NamedTuple):
    """An entry to rank: a lesson, or a module of the project map."""

    id: str
    kind: str
    text: str
    files: Sequence[str] = ()  # within the project
    importance: float = 0  # a module's; only the order matters
    confidence: float = 0  # a lesson's, faded or strengthened; only the order matters
    also: str = ""  # searched, but not shown


class Match(NamedTuple):
    card: Card
    score: float
    ranks: dict[str, int]
    shared: set[str]  # the question's terms that its text has
    is_named: bool  # the question spells out one of its files
    rare: set[str]  # those of `shared` that few other cards have


def rank(cards: Sequence[Card], question: str, terms: Collection[str]) -> list[Match]:
    """Return the cards that share a term or a path with the question, best first."""
    wanted, paths = frozenset(terms), _PATH.findall(question.replace("\\", "/"))
    held = [terms_of(card.text) | terms_of(card.also) for card in cards]
    named = {n for n, card in enumerate(cards) if _names(paths, card.files)}
    in_paths = [_path_terms(tuple(card.files)) for card in cards]
    # Or a file that is spelt out would lose to its neighbours whose text repeats the folder's name.
    by_words = _bm25([of | in_paths[n] if n in named else of for n, of in enumerate(held)], wanted)
    by_path = _bm25(in_paths, wanted)
    best = max(by_path.values(), default=0)
    by_path.update({n: best + 1 + by_path.get(n, 0) for n in named})
    found = sorted(by_words.keys() | by_path.keys())
    measures = {
        "words": by_words,
        "path": by_path,
        "importance": {n: cards[n].importance for n in found if cards[n].importance},
        "confidence": {n: cards[n].confidence for n in found if cards[n].confidence},
    }
    ranks: dict[int, dict[str, int]] = defaultdict(dict)
    for name, values in measures.items():
        places: dict[float, int] = {}  # equal values share a place
        for place, n in enumerate(sorted(values, key=lambda n: -values[n]), 1):
            ranks[n][name] = places.setdefault(values[n], place)
    holders = Counter(term for of in held for term in of & wanted)
    rare = {term for term, count in holders.items() if count <= max(2, _RARE * len(cards))}
    matches = [
        Match(
            cards[n], _fused(ranks[n]), ranks[n], set(held[n] & wanted), n in named, rare & held[n]
        )
        for n in found
    ]
    return sorted(matches, key=lambda match: -match.score)


@lru_cache(maxsize=2048)
def terms_of(text: str) -> frozenset[str]:
    return frozenset(index_terms(text).split())


def _path_terms(files: tuple[str, ...]) -> frozenset[str]:
    return terms_of(" ".join(_EXTENSION.sub("", path) for path in files))


def _names(paths: list[str], files: Sequence[str]) -> bool:
    return any(
        f"/{file}".endswith(f"/{path}") or path.endswith(f"/{file}")
        for path in paths
        for file in files
    )


def _bm25(held: list[frozenset[str]], wanted: frozenset[str]) -> dict[int, float]:
    """Entries are a sentence or two, so a term counts once in each."""
    holders: dict[str, list[int]] = defaultdict(list)
    for n, terms in enumerate(held):
        for term in terms & wanted:
            holders[term].append(n)
    usual = sum(map(len, held)) / max(1, sum(map(bool, held)))
    counts = saturated(1, np.array([len(terms) for terms in held]) / (usual or 1), _B).tolist()
    scores: dict[int, float] = defaultdict(float)
    for _, numbers in sorted(holders.items()):
        rarity = idf(len(numbers), len(held), unseen=0.5)
        for n in numbers:
            scores[n] += rarity * counts[n]
    return dict(scores)


def _fused(ranks: dict[str, int]) -> float:
    return sum(_WEIGHTS[name] / (_RANK_OFFSET + place) for name, place in ranks.items())


def project_cards(
    db: apsw.Connection, state: State, directory: str, lessons: list[StoredLesson]
) -> list[Card]:
    """A module takes the confidence of its best lesson, and a lesson its modules' importance."""
    used, time = use_times(db, {lesson.project for lesson in lessons}), now()
    mapped = find_map(state, directory)
    modules = {
        m.path: Card(m.path, "module", m.summary, (m.path,), m.importance, also=" ".join(m.names))
        for m in (mapped.modules if mapped else [])
    }
    cards = []
    for lesson in (lesson for lesson in lessons if lesson.status == "approved"):
        standing = float("inf") if lesson.pinned else strength(lesson, used[lesson.id], time)
        edited = [modules[path] for path in lesson.files if path in modules]
        importance = max((module.importance for module in edited), default=0)
        cards.append(
            Card(
                lesson.id,
                lesson.kind,
                lesson.text,
                lesson.files,
                importance,
                standing,
                lesson.about,
            )
        )
        for module in edited:
            modules[module.id] = module._replace(confidence=max(module.confidence, standing))
    return [*cards, *modules.values()]
