"""The real command line and daemon, as processes."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import httpx

from recallctl import Client, launcher
from recallctl.protocol.paths import Home
from support.transcripts import Claude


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
        done = subprocess.run(
            self.command(*arguments),
            env={**self.environment, **(env or {})},
            cwd=cwd or self.cwd,
            input=input,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert done.returncode == code, done.stdout + done.stderr
        return done

    def json(self, command, *arguments, **options):
        return json.loads(self.run(command, "--json", *arguments, **options).stdout)

    def error(self, *arguments, code=1, **options):
        """Return the one line that a failing command prints."""
        [line] = self.run(*arguments, code=code, **options).stderr.splitlines()
        return line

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


def eventually(condition, seconds=30):
    """Return the first true value of `condition`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value
