"""Each module here defines one `FACT`, and is found by its presence."""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from recalld.index.fact import Fact
from recalld.transcripts.model import Action, Kind

FACTS: list[Fact] = [import_module(f"{__name__}.{m.name}").FACT for m in iter_modules(__path__)]


@cache
def facts_about(kind: Kind, action: Action | None) -> list[Fact]:
    return [
        fact
        for fact in FACTS
        if (not fact.kinds or kind in fact.kinds) and (not fact.actions or action in fact.actions)
    ]
