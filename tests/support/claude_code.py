"""The real Claude Code client, cut off from the network and from this machine's home.

Run as a program, this is the half inside the network namespace, where the mock must listen too.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from support.model_mock import ModelMock
from support.npm import install_or_skip

VERSION = "2.1.358"

_TESTS = Path(__file__).resolve().parents[1]
_FOLDER = _TESTS.parent / f".cache/claude-code-{VERSION}"
_PROGRAM = _FOLDER / "node_modules/.bin/claude"
_UNSHARE = ["unshare", "--net", *(["--map-root-user"] if os.geteuid() else [])]


class Run(NamedTuple):
    output: str
    requests: list


def why_unavailable():
    for program in ("node", "npm", "unshare", "ip"):
        if not shutil.which(program):
            return f"needs {program}"
    done = subprocess.run([*_UNSHARE, "ip", "link", "set", "lo", "up"], capture_output=True)
    return "needs network namespaces" if done.returncode else None


def install():
    install_or_skip(_FOLDER, f"@anthropic-ai/claude-code@{VERSION}")


class ClaudeCode:
    """Its root is `home/.claude`. `path` goes before the system's folders on its PATH."""

    def __init__(self, home, project, path=()):
        self.home, self.project = home, project
        self.path = os.pathsep.join([*map(str, path), os.defpath])
        (home / ".claude.json").write_text('{"hasCompletedOnboarding":true}')

    def run(self, *arguments, script=(), input=""):
        job = {
            "command": [str(_PROGRAM), *map(str, arguments)],
            "script": script,
            "input": input,
            "environment": {"PATH": self.path, "HOME": str(self.home)},
            "cwd": str(self.project),
        }
        done = subprocess.run(
            [*_UNSHARE, sys.executable, "-m", __name__],
            input=json.dumps(job),
            cwd=_TESTS,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return Run(**json.loads(done.stdout))


def _run_inside(job):
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    mock = ModelMock(job["script"])
    environment = {
        **job["environment"],
        "ANTHROPIC_API_KEY": "dummy",
        "ANTHROPIC_BASE_URL": mock.url,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }
    done = subprocess.run(
        job["command"],
        env=environment,
        cwd=job["cwd"],
        input=job["input"],
        capture_output=True,
        text=True,
        timeout=240,
    )
    if done.returncode:
        sys.exit(done.stdout + done.stderr)
    json.dump({"output": done.stdout + done.stderr, "requests": mock.requests}, sys.stdout)


if __name__ == "__main__":
    _run_inside(json.load(sys.stdin))
