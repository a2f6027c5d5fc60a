"""Starts the daemon's parts in order, and stops them in reverse."""

import gc
import logging
import os
import signal
import sys
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

from recallctl.protocol.paths import Home
from recalld.archive.store import Archive
from recalld.index.database import Index
from recalld.ingest.importing.adding import clear_scratch
from recalld.ingest.pipeline import Rules
from recalld.ingest.rescue import rescue_all
from recalld.ingest.service import Ingest
from recalld.ingest.tidying import share_one_heap
from recalld.logs import start_logging
from recalld.process.settings import Settings
from recalld.process.sockets import listen
from recalld.sync.settings import remembered_name

log = logging.getLogger(__name__)


def run(home: Home) -> None:
    gc.set_threshold(20_000)  # ingest and search make many objects, and next to no cycles
    sys.setswitchinterval(0.001)  # a query should not wait long for the ingest thread
    share_one_heap()
    while _run_on_one_address(home):
        home.create()
        if not os.fstat(sys.stderr.fileno()).st_nlink:  # the log went with the folder
            with open(home.log, "ab") as file:
                os.dup2(file.fileno(), sys.stderr.fileno())
    log.info("stopped")


def _run_on_one_address(home: Home) -> bool:
    """Return true if the daemon is to go on, with new sockets."""
    settings = Settings(home)
    rules = Rules.of(settings.config)
    start_logging(rules.secret_patterns)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # unwinds, unlike the default

    with ExitStack() as stack:
        sockets = stack.enter_context(listen(home, settings.config.port))
        archive = Archive(Path(home.archive), remembered_name(home))
        clear_scratch(archive)  # an import that was cut off has left plain copies
        rescue = partial(rescue_all, archive, rules.roots)
        index = Index(Path(home.index), rules.of_index(archive), on_outdated=rescue)
        stack.enter_context(closing(index))
        if archive.was_lost:
            index.reset()
        ingest = Ingest(archive, index, rules, settings.are_current)
        stack.callback(ingest.stop)
        log.info("following %s", ", ".join(root.path for root in rules.roots))

        # Imported late, so that archiving is under way while the web stack loads.
        from recalld.process.server import serve

        return serve(home, settings, archive, index, ingest, sockets)
