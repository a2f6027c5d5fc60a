"""The real Codex and Gemini CLI, cut off from the network and from this machine's home.

Run as a program, this is the half inside the network namespace, where the mock must listen too.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from support.claude_code import Run
from support.npm import install_or_skip
from support.other_mocks import OtherMock

PACKAGES = ["@openai/codex@0.177.3", "@google/gemini-cli@0.72.0"]

_TESTS = Path(__file__).resolve().parents[1]
_FOLDER = _TESTS.parent / ".cache/other-clients"
_UNSHARE = ["unshare", "--net", *(["--map-root-user"] if os.geteuid() else [])]
_MOCK = "MOCK_URL"  # replaced once the mock has a port


def install():
    install_or_skip(_FOLDER, *PACKAGES)


def codex(home, project, *arguments, script=(), settings=()):
    provider = f'{{name="mock", base_url="{_MOCK}/v1", wire_api="responses"}}'
    settings = [f"model_providers.mock={provider}", "model_provider=mock", *settings]
    settings.append("mcp_optional_startup_grace_ms=60000")  # on a busy machine, wait for servers
    options = [word for setting in settings for word in ("-c", setting)]
    trust = ["--skip-git-repo-check", "--dangerously-bypass-approvals-and-sandbox"]
    if arguments[0] == "exec":
        arguments = ["exec", *trust, "--model", "mock", *arguments[1:]]
    (home / ".codex").mkdir(parents=True, exist_ok=True)
    return _run("codex", [*options, *arguments], home, project, script, {})


def gemini(home, project, *arguments, script=()):
    environment = {
        "GEMINI_API_KEY": "dummy",
        "GOOGLE_GEMINI_BASE_URL": _MOCK,
        "GEMINI_CLI_TRUST_WORKSPACE": "true",
        "GEMINI_CLI_NO_RELAUNCH": "true",
    }
    options = ["--yolo", "--model", "gemini-2.5-flash"]
    return _run("gemini", [*options, *arguments], home, project, script, environment)


def _run(program, arguments, home, project, script, environment):
    path = os.pathsep.join([os.path.dirname(shutil.which("node")), os.defpath])
    job = {
        "command": [str(_FOLDER / "node_modules/.bin" / program), *arguments],
        "script": script,
        "environment": {"PATH": path, "HOME": str(home), **environment},
        "cwd": str(project),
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


def _run_inside(text):
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    mock = OtherMock(json.loads(text)["script"])
    job = json.loads(text.replace(_MOCK, mock.url))
    done = subprocess.run(
        job["command"],
        env=job["environment"],
        cwd=job["cwd"],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=120,
    )
    if done.returncode:
        sys.exit(done.stdout + done.stderr)
    json.dump({"output": done.stdout + done.stderr, "requests": mock.requests}, sys.stdout)


if __name__ == "__main__":
    _run_inside(sys.stdin.read())
