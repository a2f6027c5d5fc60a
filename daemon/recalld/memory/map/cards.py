"""The map's modules, as entries for `memory search` and the prompt hook."""

from recalld.memory.map.store import find_map
from recalld.memory.ranking import Card
from recalld.memory.state import State


def module_cards(state: State, directory: str) -> list[Card]:
    found = find_map(state, directory)
    return [
        Card(m.path, "module", m.summary, (m.path,), m.importance, also=" ".join(m.names))
        for m in (found.modules if found else [])
    ]
