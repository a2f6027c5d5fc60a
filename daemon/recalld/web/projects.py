"""Short names for projects, which stay distinct."""

from collections import Counter

from recallctl.protocol.text import project_name


def project_labels(paths: list[str]) -> dict[str, str]:
    """Name each by its folder, and by as many folders above it as tell it from the others."""
    labels = {path: project_name(path) for path in paths}
    parts = {path: path.replace("\\", "/").strip("/").split("/") for path in paths}
    for depth in range(2, max(map(len, parts.values()), default=0) + 1):
        uses = Counter(labels.values())
        labels.update({p: "/".join(parts[p][-depth:]) for p in paths if uses[labels[p]] > 1})
    return labels
