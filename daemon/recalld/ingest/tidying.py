"""Uses quiet moments to pack the index, and to give memory and disk back to the system."""

import ctypes
import gc
import time

from recalld.history.essences import essence
from recalld.history.scripts import script
from recalld.index import frequent_terms, tokens
from recalld.index.database import Index
from recalld.language import statements, terms

QUIET_SECONDS = 10.0
_M_ARENA_MAX = -8


def share_one_heap() -> None:
    """Call this before any thread starts: the end of a thread's own heap cannot be given back."""
    _tell_glibc("mallopt", _M_ARENA_MAX, 1)


class Tidier:
    """Belongs to the ingest thread."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._uses = (0, 0)
        self._last_used: float | None = None  # none once tidy
        self._is_packing = False

    def pack_next(self) -> bool:
        """Do one short step of packing; return false if there was nothing to do."""
        if self._index.unwritable:
            return False
        was_packing = self._is_packing
        self._is_packing = frequent_terms.pack_next(self._index.writer)
        if was_packing and not self._is_packing:
            self._index.trim()
        return self._is_packing

    def tidy_if_quiet(self) -> None:
        now, uses = time.monotonic(), (self._index.reads, self._index.writer.total_changes())
        if uses != self._uses:
            self._uses, self._last_used = uses, now
        elif self._last_used is not None and now >= self._last_used + QUIET_SECONDS:
            self._last_used = None
            if not self._index.unwritable:
                self._index.trim()
            self._index.release_memory()
            terms.forget_words()
            statements.forget_statements()
            tokens.forget_tokens()
            script.cache_clear()
            essence.cache_clear()
            gc.collect()
            _tell_glibc("malloc_trim", 0)  # it keeps freed pages unless it is asked


def _tell_glibc(name: str, *arguments: int) -> None:
    if function := getattr(ctypes.CDLL(None), name, None):  # other C libraries lack it
        function(*arguments)
