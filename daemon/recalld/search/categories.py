"""Gives a turn its category, from the cues in its messages."""

import json
from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import get_args

import apsw

from recallctl.types.search import Category
from recalld.language.cue_words import STRONG

CATEGORIES: tuple[Category, ...] = get_args(Category)
Cues = Mapping[str, int]


def cues_of(db: apsw.Connection, turns: Collection[int] | None) -> dict[int, dict[str, int]]:
    """Return each cue's strength in the turn's message that gives it most. None is all turns."""
    where = "" if turns is None else "WHERE turn IN (SELECT value FROM json_each(?))"
    rows = db.execute(
        f"SELECT turn, cue, max(strength) FROM cues {where} GROUP BY turn, cue",
        () if turns is None else (json.dumps(list(turns)),),
    )
    cues: dict[int, dict[str, int]] = defaultdict(dict)
    for turn, cue, strength in rows:
        cues[turn][cue] = strength
    return cues


def category_of(cues: Cues) -> Category | None:
    strongest = max(CATEGORIES, key=lambda category: cues.get(category, 0))
    return strongest if cues.get(strongest, 0) >= STRONG else None


def turns_in_category(
    db: apsw.Connection, category: Category, turns: Collection[int] | None
) -> list[int]:
    return [turn for turn, cues in cues_of(db, turns).items() if category_of(cues) == category]
