"""Runs an agent's real client, cut off from the network and from this machine's home.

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

MOCK_URL = "MOCK_URL"  # in an argument or a variable, this is replaced once the mock has a port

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


def run(command, environment, cwd, script, input=""):
    """`environment` is all that the client gets, and `script` what the mock of its model says."""
    job = {"args": command, "env": environment, "cwd": cwd, "script": script, "input": input}
    done = subprocess.run(
        [*_UNSHARE, sys.executable, "-m", __name__],
        input=json.dumps(job, default=str),
        cwd=Path(__file__).resolve().parents[1],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return Run(**json.loads(done.stdout))


def _run_inside(text):
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    mock = ModelMock(json.loads(text)["script"])
    job = json.loads(text.replace(MOCK_URL, mock.url))
    del job["script"]
    done = subprocess.run(**job, capture_output=True, text=True, timeout=240)
    if done.returncode:
        sys.exit(done.stdout + done.stderr)
    json.dump({"output": done.stdout + done.stderr, "requests": mock.requests}, sys.stdout)


if __name__ == "__main__":
    _run_inside(sys.stdin.read())
