"""Serves the API until a signal or a request stops the daemon."""

import asyncio
import gc
import logging
import os
import signal
import socket
import threading
import time
from contextlib import suppress
from pathlib import Path

import uvicorn
from starlette.types import Message, Receive, Scope, Send

from recallctl.protocol.config import Config
from recallctl.protocol.paths import Home
from recallctl.protocol.wire import WARNING_HEADER
from recalld.api.access import is_on_unix_socket
from recalld.api.app import create_app
from recalld.api.services import Services
from recalld.archive.store import Archive
from recalld.errors import Conflict
from recalld.index.database import Index
from recalld.index.text import Cleaner
from recalld.ingest.checking import Checker, WeeklyCheck
from recalld.ingest.pipeline import Rules
from recalld.ingest.service import Ingest
from recalld.local import LocalData
from recalld.logs import start_logging
from recalld.memory.service import Memory
from recalld.process.connections import BoundedProtocol
from recalld.process.settings import Settings
from recalld.process.sockets import announce, listen_on_port, load_token
from recalld.search.semantic.service import Semantic
from recalld.sharing import Sharing

LOOK_SECONDS = 2.0
# One step of ingest can be long, such as archiving gigabytes to a slow disk.
STUCK_SECONDS = 900

log = logging.getLogger(__name__)


class Application:
    """The API, with services that are made anew when `config.toml` changes."""

    def __init__(
        self, home: Home, settings: Settings, archive: Archive, index: Index, ingest: Ingest
    ) -> None:
        self.home, self.settings, self.ingest = home, settings, ingest
        self._archive, self._index = archive, index
        self.stopping = asyncio.Event()
        self.port_problem = ""
        self._changing = threading.Lock()
        self._services = self._start(settings.config)
        self._api = create_app(self._services, load_token(home))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_warning(message: Message) -> None:
            if message["type"] == "http.response.start":
                warning = " ".join(self.mistake().split()).encode(errors="replace")
                message["headers"] = [*message["headers"], (WARNING_HEADER, warning)]
            await send(message)

        await self.follow_settings()
        is_warned = self.mistake() and is_on_unix_socket(scope)
        await self._api(scope, receive, send_with_warning if is_warned else send)

    def mistake(self) -> str:
        mistake = self.settings.mistake or self.port_problem
        return mistake and self._services.clean(mistake)

    async def follow_settings(self) -> None:
        if not self.settings.are_current():
            await asyncio.to_thread(self._reconfigure)

    def stop(self) -> None:
        with self._changing:
            self._services.stop_background_work()
            self.ingest.stop()

    def _reconfigure(self) -> None:
        with self._changing:
            if self.settings.are_current() or self.stopping.is_set():
                return
            found, stamp = self.settings.read_again()
            if found.config != self.settings.config:
                self._services.stop_background_work()
                self.settings.export(found.config)
                start_logging(found.config.secret_patterns)
                self.ingest.follow(Rules.of(found.config))
                self._services = self._api.state.services = self._start(found.config)
                log.info("%s has changed, and is in force", self.home.config)
            self.settings.adopt(found, stamp)
            self.ingest.wake()

    def _start(self, config: Config) -> Services:
        home, archive, index, ingest = self.home, self._archive, self._index, self.ingest
        clean = Cleaner(config.secret_patterns, index.secrets)
        model = config.semantic_model if config.semantic else None
        semantic = Semantic(model, Path(home.data), index, lambda: ingest.is_idle)
        local = LocalData(home, archive, index, ingest, semantic, clean, config.exclude)
        local.finish_erasing()
        sharing = Sharing(local, config.secret_patterns)
        memory = Memory(home, config, archive, index, clean, lambda: ingest.is_idle)
        checker = Checker(archive, index, Rules.of(config).roots, deep=True)
        weekly_check = WeeklyCheck(checker, ingest, Path(home.data, "last-check"))
        parts = archive, index, ingest, semantic, local, sharing, memory, weekly_check, clean
        return Services(home, config, *parts, self.mistake, self.stopping.set)


class Server(uvicorn.Server):
    """uvicorn's own loop wakes ten times a second; this one sleeps until it is needed."""

    def __init__(self, application: Application, socket_path: str) -> None:
        super().__init__(_server_config(application))
        self.is_moving = False  # it ends only to listen anew
        self._application, self._socket_path = application, socket_path
        self._port = application.settings.config.port
        self._data = os.stat(application.home.data)

    async def main_loop(self) -> None:
        application, loop = self._application, asyncio.get_running_loop()
        for number in (signal.SIGINT, signal.SIGTERM):
            loop.add_signal_handler(number, application.stopping.set)
        _notify("READY=1")
        seconds = min(LOOK_SECONDS, _watchdog_seconds() or LOOK_SECONDS)
        while not self.should_exit:
            try:
                await asyncio.wait_for(application.stopping.wait(), seconds)
                self.should_exit = True
            except TimeoutError:
                if time.monotonic() - application.ingest.heartbeat < STUCK_SECONDS:
                    _notify("WATCHDOG=1")
                await self._look_around()
        if not self.is_moving:
            _notify("STOPPING=1")
        # First, so that requests which wait for that work are answered.
        await asyncio.to_thread(application.stop)

    async def _look_around(self) -> None:
        """A daemon that nobody can reach would obey neither `stop` nor `capture off`."""
        home = self._application.home
        if not (os.path.isdir(home.data) and os.path.samestat(os.stat(home.data), self._data)):
            log.warning("%s was deleted or replaced", home.data)
            self.should_exit = True
            return
        await self._application.follow_settings()
        is_lost = not (os.path.exists(home.endpoint) and os.path.exists(self._socket_path))
        self.should_exit = self.is_moving = is_lost or self._has_another_port()

    def _has_another_port(self) -> bool:
        application = self._application
        wanted, application.port_problem = application.settings.config.port, ""
        try:
            if wanted != self._port:
                listen_on_port(wanted).close()
        except Conflict as error:
            application.port_problem = f"{application.home.config}: {error}"
            return False
        return wanted != self._port


def serve(
    home: Home,
    settings: Settings,
    archive: Archive,
    index: Index,
    ingest: Ingest,
    sockets: list[socket.socket],
) -> bool:
    """Return true if the daemon is to go on, with new sockets."""
    application = Application(home, settings, archive, index, ingest)
    server = Server(application, sockets[0].getsockname())
    gc.freeze()  # collections need not walk the modules again
    gc.enable()
    with announce(home, sockets):
        Path(home.start_failure).unlink(missing_ok=True)
        log.info("serving on port %d", sockets[1].getsockname()[1])
        server.run(sockets)
    return server.is_moving and not application.stopping.is_set()


def _server_config(application: Application) -> uvicorn.Config:
    return uvicorn.Config(
        application,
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


def _notify(state: str) -> None:
    """Tell systemd, if it started us: see sd_notify(3)."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
            channel.setblocking(False)
            channel.sendto(state.encode(), "\0" + address[1:] if address[0] == "@" else address)


def _watchdog_seconds() -> float | None:
    """Return how often to show that we are alive; None if no one is watching."""
    limit = os.environ.get("WATCHDOG_USEC", "")
    return int(limit) / 3e6 if limit.isdecimal() and int(limit) else None
