"""Serves the API until a signal or a request stops the daemon."""

import asyncio
import gc
import logging
import signal
import socket
import time
from pathlib import Path

import uvicorn

from recallctl.config import Config
from recallctl.paths import Home
from recalld.api.app import create_app
from recalld.api.services import Services
from recalld.archive.store import Archive
from recalld.index.database import Index
from recalld.index.text import Cleaner
from recalld.ingest.service import Ingest
from recalld.memory.service import Memory
from recalld.process.notify import notify, watchdog_seconds
from recalld.process.protocol import BoundedProtocol
from recalld.process.sockets import announce, load_token
from recalld.search.meaning.service import Semantic
from recalld.sync.service import Sync

# One step of ingest can be long, such as archiving gigabytes to a slow disk.
STUCK_SECONDS = 900

log = logging.getLogger(__name__)


class Server(uvicorn.Server):
    """uvicorn's own loop wakes ten times a second; this one sleeps until it is needed."""

    services: Services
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
                if time.monotonic() - self.services.ingest.heartbeat < STUCK_SECONDS:
                    notify("WATCHDOG=1")
        notify("STOPPING=1")
        # First, so that requests which wait for that work are answered.
        await asyncio.to_thread(self.services.stop_background_work)


def serve(
    home: Home,
    config: Config,
    archive: Archive,
    index: Index,
    ingest: Ingest,
    sockets: list[socket.socket],
) -> None:
    stopping, clean = asyncio.Event(), Cleaner(config.secret_patterns)
    model = config.semantic_model if config.semantic else None
    semantic = Semantic(model, Path(home.data), index, lambda: ingest.is_idle)
    sync = Sync(home, config, archive, index, ingest, semantic, clean)
    memory = Memory(home, config, archive, index, clean, lambda: ingest.is_idle)
    services = Services(
        home, config, archive, index, ingest, semantic, sync, memory, clean, stopping.set
    )
    server = Server(_server_config(services, load_token(home)))
    server.services, server.stopping = services, stopping
    gc.freeze()  # collections need not walk the modules again
    gc.enable()
    with announce(home, sockets):
        log.info("serving on port %d", sockets[1].getsockname()[1])
        server.run(sockets)


def _server_config(services: Services, token: str) -> uvicorn.Config:
    return uvicorn.Config(
        create_app(services, token),
        http=BoundedProtocol,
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
