"""PageRank over imports: a module matters if modules that matter import it."""

import numpy as np

_DAMPING = 0.85
_ROUNDS = 50


def importance(imports: dict[str, list[str]]) -> dict[str, float]:
    """The most important module gets 1."""
    numbers = {path: number for number, path in enumerate(imports)}
    edges = [(numbers[path], numbers[to]) for path, targets in imports.items() for to in targets]
    sources, targets = np.array(edges, dtype=int).reshape(-1, 2).T
    shares = _DAMPING / np.bincount(sources)[sources]
    ranks = np.ones(len(numbers))
    for _ in range(_ROUNDS):
        ranks = 1 + np.bincount(targets, ranks[sources] * shares, len(numbers)).astype(float)
    return dict(zip(imports, np.round(ranks / ranks.max(initial=1), 4).tolist(), strict=True))
