"""Starts the daemon's parts in order, serves, and stops them in reverse."""

import asyncio
import gc
import logging
import signal
import socket
import sys
import time
from contextlib import ExitStack, closing
from pathlib import Path

import uvicorn

from recallctl.config import load_config
from recallctl.paths import Home
from recalld.api.app import create_app
from recalld.api.services import Services
from recalld.archive.store import Archive
from recalld.index.database import Index
from recalld.index.text import Cleaner
from recalld.ingest.service import Ingest
from recalld.ingest.sources import Root
from recalld.process.notify import notify, watchdog_seconds
from recalld.process.sockets import announce, listen, load_token

# One step of ingest can be long, such as archiving gigabytes to a slow disk.
STUCK_SECONDS = 900

log = logging.getLogger(__name__)


class Server(uvicorn.Server):
    """uvicorn's own loop wakes ten times a second; this one sleeps until it is needed."""

    ingest: Ingest
    stopping: asyncio.Event

    async def main_loop(self) -> None:
        loop = asyncio.get_running_loop()
        for number in (signal.SIGINT, signal.SIGTERM):
            loop.add_signal_handler(number, self.stopping.set)
        notify("READY=1")
        while not self.should_exit:
            try:
                await asyncio.wait_for(self.stopping.wait(), watchdog_seconds())
                self.should_exit = True
            except TimeoutError:
                if time.monotonic() - self.ingest.heartbeat < STUCK_SECONDS:
                    notify("WATCHDOG=1")
        notify("STOPPING=1")
        # First, so that requests which wait for it are answered.
        await asyncio.to_thread(self.ingest.stop)


def serve(home: Home) -> None:
    config = load_config(home)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # unwinds, unlike the default
    sys.setswitchinterval(0.001)  # a query should not wait long for the ingest thread

    with ExitStack() as stack:
        sockets = stack.enter_context(listen(home, config.port))
        archive = Archive(Path(home.archive))
        index = stack.enter_context(closing(Index(Path(home.index), repr(config.secret_patterns))))
        roots = [Root(*root) for root in config.roots]
        ingest = Ingest(archive, index, roots, config.secret_patterns)
        stack.callback(ingest.stop)
        stopping = asyncio.Event()
        clean = Cleaner(config.secret_patterns)
        services = Services(home, config, archive, index, ingest, clean, stopping.set)
        server = Server(_server_config(services, load_token(home)))
        server.ingest, server.stopping = ingest, stopping
        stack.enter_context(announce(home, sockets))
        _log_start(services, sockets)
        gc.freeze()  # collections need not walk the modules again
        server.run(sockets)
    log.info("stopped")


def _server_config(services: Services, token: str) -> uvicorn.Config:
    return uvicorn.Config(
        create_app(services, token),
        http="httptools",
        ws="none",
        lifespan="off",
        log_config=None,
        log_level="warning",
        access_log=False,  # questions are private too
        proxy_headers=False,  # or a header could make TCP pass for the Unix socket
        server_header=False,
        date_header=False,
        timeout_graceful_shutdown=3,
    )


def _log_start(services: Services, sockets: list[socket.socket]) -> None:
    roots = ", ".join(path for _, path in services.config.roots)
    log.info("following %s; serving on port %d", roots, sockets[1].getsockname()[1])
