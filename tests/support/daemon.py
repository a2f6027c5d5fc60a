"""The real command line and daemon, as processes."""

import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import httpx

from recallctl import Client, launcher
from recallctl.protocol.paths import Home
from recallctl.types.base import as_json
from recalld.ingest.service import CATCH_UP_SECONDS
from support.transcripts import Claude

_QUESTIONS = ("query", "sessions", "resume", "why", "digest", "commands", "usage")
_STILL_INDEXING = re.compile(r'Still indexing: |"pending": [1-9]')
_ATTEMPTS = 5


class Recall:
    def __init__(self, environment):
        self.environment = {**os.environ, **environment}
        self.folder = Path(environment["RECALL_HOME"])
        self.root = Path(environment["CLAUDE_CONFIG_DIR"])
        self.cwd = environment["HOME"]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        launcher.stop(Home(self.folder))

    @property
    def claude(self):
        return Claude(self.root)

    @property
    def endpoint(self):
        return json.loads((self.folder / "run/endpoint.json").read_text())

    def command(self, *arguments):
        return [sys.executable, "-m", "recallctl", *map(str, arguments)]

    def run(self, *arguments, code=0, env=None, cwd=None, input=""):
        for _ in range(_ATTEMPTS):
            started = time.monotonic()
            done = subprocess.run(
                self.command(*arguments),
                env={**self.environment, **(env or {})},
                cwd=cwd or self.cwd,
                input=input,
                capture_output=True,
                text=True,
                timeout=300,
            )
            if not _came_too_early(arguments, done.stdout, time.monotonic() - started):
                break
        assert done.returncode == code, done.stdout + done.stderr
        return done

    def json(self, command, *arguments, **options):
        return json.loads(self.run(command, "--json", *arguments, **options).stdout)

    def error(self, *arguments, code=1, **options):
        """Return the one line that a failing command prints."""
        [line] = self.run(*arguments, code=code, **options).stderr.splitlines()
        return line

    def hook(self, name, **fields):
        """Return a hook's answer as text. `recallctl hook` would give up on a busy machine."""
        with Client(self.folder, start=False) as client:
            output = client.hook({"hook_event_name": name, **fields})
        return json.dumps(as_json(output), ensure_ascii=False)

    def client(self):
        self.run("start")
        return Client(self.folder, start=False)

    def http(self, token=True):
        """Return a client of the TCP port."""
        self.run("start")
        secret = (self.folder / "token").read_text()
        return httpx.Client(
            base_url=f"http://127.0.0.1:{self.endpoint['port']}",
            headers={"Authorization": f"Bearer {secret}"} if token else {},
            trust_env=False,
            verify=False,
            timeout=60,
        )


def _came_too_early(arguments, printed, seconds):
    """A question that waited its full time for the index, and says so, met a busy machine."""
    is_question = bool(arguments) and arguments[0] in _QUESTIONS
    return is_question and seconds >= CATCH_UP_SECONDS and _STILL_INDEXING.search(printed)


def eventually(condition, seconds=30):
    """Return the first true value of `condition`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value
