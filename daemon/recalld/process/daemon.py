"""Starts the daemon's parts in order, and stops them in reverse."""

import gc
import logging
import signal
import sys
from contextlib import ExitStack, closing
from pathlib import Path

from recallctl.config import load_config
from recallctl.paths import Home
from recalld.archive.store import Archive
from recalld.index.database import Index
from recalld.ingest.service import Ingest
from recalld.ingest.sources import Root
from recalld.ingest.tidying import share_one_heap
from recalld.process.sockets import listen
from recalld.sync.identity import remembered_name

log = logging.getLogger(__name__)


def run(home: Home) -> None:
    config = load_config(home)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # unwinds, unlike the default
    gc.set_threshold(20_000)  # ingest and search make many objects, and next to no cycles
    sys.setswitchinterval(0.001)  # a query should not wait long for the ingest thread
    share_one_heap()

    with ExitStack() as stack:
        sockets = stack.enter_context(listen(home, config.port))
        archive = Archive(Path(home.archive), remembered_name(home))
        # With the machine's name, an index is not trusted for an archive that is not its own.
        settings = repr((config.secret_patterns, archive.machine))
        index = stack.enter_context(closing(Index(Path(home.index), settings)))
        if archive.was_lost:
            index.reset()
        roots = [Root(*root) for root in config.roots]
        ingest = Ingest(archive, index, roots, config.secret_patterns, config.exclude)
        stack.callback(ingest.stop)
        log.info("following %s", ", ".join(root.path for root in roots))

        # Imported late, so that archiving is under way while the web stack loads.
        from recalld.process.server import serve

        serve(home, config, archive, index, ingest, sockets)
    log.info("stopped")
