"""Keeps the log as safe as any other output: it names files, and quotes errors about their text."""

import logging
from collections.abc import Sequence

from recalld.index.text import Cleaner


class _CleanFormatter(logging.Formatter):
    def __init__(self, clean: Cleaner) -> None:
        super().__init__("%(asctime)s %(levelname)s %(message)s")
        self._clean = clean

    def format(self, record: logging.LogRecord) -> str:
        return self._clean(super().format(record))


def start_logging(secret_patterns: Sequence[str]) -> None:
    """Call this in each process, and again when the patterns change."""
    handler = logging.StreamHandler()
    handler.setFormatter(_CleanFormatter(Cleaner(secret_patterns)))
    logging.basicConfig(level=logging.INFO, handlers=[handler], force=True)
    logging.getLogger("httpx").setLevel(logging.WARNING)  # it would log each request to a store
