"""The thread that loads the model and embeds in the background. Its methods are for others."""

import logging
import os
import sys
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from recallctl.protocol.extras import install_hint
from recallctl.types.status import SemanticState, SemanticStatus
from recalld.index.database import Index
from recalld.index.text import printable
from recalld.search.semantic.embedder import Embedder, embedded_texts
from recalld.search.semantic.model import Model
from recalld.search.semantic.space import SemanticQuery, Space, place_question
from recalld.search.semantic.store import Store, delete_store

POLL_SECONDS = 2.0
RETRY_SECONDS = 300.0
LOWEST_PRIORITY = 19

log = logging.getLogger(__name__)


class Semantic:
    def __init__(
        self, model_name: str | None, folder: Path, index: Index, is_indexed: Callable[[], bool]
    ) -> None:
        """With no `model_name` it is off. Embedding waits while `is_indexed` says no."""
        self._name, self._folder, self._index = model_name, folder, index
        self._is_indexed = is_indexed
        self._path = folder / "vectors.db"
        self._model: Model | None = None
        self._store: Store | None = None
        self._embedder: Embedder | None = None
        self._epoch = -1  # of the index that the embedder's turn numbers belong to
        self._problem = ""
        self._writing = threading.Lock()  # held from reading a text to storing its vector
        self._changed = threading.Condition()
        self._requested = self._served = 0
        self._stopping = False
        if model_name:
            threading.Thread(target=self._run, args=[model_name], name="embed", daemon=True).start()

    def query_for(self, wordings: Sequence[str]) -> SemanticQuery | None:
        """Call this while reading the index, which then cannot be replaced."""
        is_current = self._epoch == self._index.epoch
        model, embedder = self._model, self._embedder
        if not (is_current and model and embedder):
            return None
        return place_question(model, embedder.space, map(printable, wordings))

    def status(self) -> SemanticStatus | None:
        if not self._name:
            return None
        embedder = self._embedder
        embedded, remaining = (len(embedder.space), embedder.remaining) if embedder else (0, 0)
        state: SemanticState = "embedding" if remaining else "ready"
        if self._problem:
            state = "failed"
        elif self._epoch != self._index.epoch:
            state = "loading"
        return SemanticStatus(self._name, state, embedded, remaining, self._problem or None)

    def notes(self) -> list[str]:
        """Say so when a search has less to go on than was asked for."""
        status = self.status()
        if not status or status.state == "ready":
            return []
        if status.state == "embedding":
            return [f"Search by meaning has {status.remaining:,} turns still to read."]
        return [f"Searched by words only: {status.problem or 'search by meaning is starting'}."]

    def wait_until_idle(self, seconds: float) -> bool:
        """Return true once all that is indexed is embedded, or embedding has failed."""
        with self._changed:
            self._requested += 1
            ticket = self._requested
            self._changed.notify_all()
            return not self._name or self._changed.wait_for(
                lambda: self._served >= ticket or bool(self._problem) or self._stopping, seconds
            )

    def purge(self) -> None:
        """Remove the vector of every text that the index no longer holds."""
        with self._writing:
            if not self._store:
                delete_store(self._path)
                return
            with self._index.read() as db:
                texts = embedded_texts(db)
            self._store.keep_only(texts)

    def stop(self) -> None:
        """A download cannot be interrupted, so the thread is not waited for, only its writing."""
        with self._changed:
            self._stopping = True
            self._changed.notify_all()
        self._close_store()

    def _run(self, name: str) -> None:
        if sys.platform == "linux":  # elsewhere this would slow the whole daemon
            os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), LOWEST_PRIORITY)
        while not self._stopping:
            try:
                self._model = self._model or Model(name, self._folder / "models")
                self._follow_index(self._model)
            except Exception as error:  # the libraries raise all sorts; words still work
                log.warning("search by meaning failed", exc_info=True)
                self._close_store()
                with self._changed:
                    self._problem = _described(error, name)
                    self._changed.notify_all()
                    self._changed.wait_for(lambda: self._stopping, RETRY_SECONDS)

    def _follow_index(self, model: Model) -> None:
        with self._writing:
            if self._stopping:
                return
            store = self._store = Store(self._path, model)
        self._problem, self._epoch = "", -1
        while not self._stopping:
            ticket, may_work = self._requested, self._is_indexed()
            if may_work and self._step(model, store):
                continue
            with self._changed:
                self._served = ticket if may_work else self._served
                self._changed.notify_all()
                if self._requested == ticket and not self._stopping:
                    self._changed.wait(POLL_SECONDS)

    def _step(self, model: Model, store: Store) -> bool:
        """Embed one turn. Return whether there was anything to do."""
        with self._writing:
            if self._stopping:
                return False
            with self._index.read() as db:
                epoch = self._index.epoch
                if not self._embedder or self._epoch != epoch:
                    self._embedder = Embedder(store, Space(model.size))
                if not self._embedder.remaining:
                    self._embedder.look(db)
                self._epoch = epoch
                if not self._embedder.remaining:
                    return False
                gist = self._embedder.read_next(db)
            self._embedder.embed(gist)
        time.sleep(0.0001)  # locks are not fair, and a purge may be waiting
        return True

    def _close_store(self) -> None:
        with self._writing:
            if self._store:
                self._store.close()
            self._store = None


def _described(error: Exception, name: str) -> str:
    if isinstance(error, ImportError):
        return f"search by meaning needs {error.name}: {install_hint('semantic')}"
    reason = str(error).strip().partition("\n")[0].rstrip(".")[:300] or type(error).__name__
    return f"cannot use the model {name!r} (semantic_model in config.toml): {reason}"
