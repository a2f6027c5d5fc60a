"""`recallctl hook` is never in the way. How long it takes is measured in bench/hooks.py."""

import json
import socket
import subprocess
import sys
import tempfile
import threading
from contextlib import contextmanager

import pytest
from support.daemon import eventually

from recallctl import __version__, launcher
from recallctl.protocol.paths import Home

START = json.dumps({"hook_event_name": "SessionStart", "cwd": "/work/shop", "session_id": "new"})
OK = b"HTTP/1.1 200 OK\r\n\r\n"


def hook(recall, given, *arguments, **options):
    done = recall.run("hook", *arguments, input=given, **options)
    assert done.stderr == ""
    return done.stdout


@contextmanager
def impostor(recall, response):
    """Stand in for the daemon: send `response`, or with none, never answer."""
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as server:
        server.bind(f"{folder}/s")
        server.listen()
        (recall.folder / "run").mkdir(parents=True)
        endpoint = {"socket": f"{folder}/s", "version": __version__}
        (recall.folder / "run/endpoint.json").write_text(json.dumps(endpoint))

        def answer():
            with server.accept()[0] as connection:
                connection.recv(1 << 16)
                connection.sendall(response)

        if response is not None:
            threading.Thread(target=answer, daemon=True).start()
        yield


def context(text):
    return OK + json.dumps({"hookSpecificOutput": {"additionalContext": text}}).encode()


def test_a_stopped_daemon_is_started_and_not_waited_for(claude, recall):
    claude.session().turn("Move retries to the job runner")
    assert hook(recall, START) == ""
    eventually(lambda: launcher.running_endpoint(Home(recall.folder)))
    recall.run("status", "--wait")
    output = json.loads(eventually(lambda: hook(recall, START)))["hookSpecificOutput"]
    assert output["hookEventName"] == "SessionStart"
    assert "Move retries to the job runner" in output["additionalContext"]


@pytest.mark.parametrize(
    "given", ["", "{", "[1]", "null", "{}", "\x00\x1b", "{" * 100_000 + "}", '{"a": "b"}']
)
def test_garbage_in(recall, given):
    assert hook(recall, given) == ""
    assert not recall.folder.exists()


@pytest.mark.parametrize(
    "response",
    [
        None,
        b"",
        b"\xff\xfe",
        OK + b"[",
        OK + b'{"decision": "block"}',
        context(7),
        context(""),
        context("x" * 10_001),
        b"HTTP/1.1 500 Oops\r\n\r\n{}",
    ],
    ids=lambda response: repr(response)[:50],
)
def test_a_hung_or_garbled_daemon(recall, response):
    with impostor(recall, response):
        assert hook(recall, START) == ""


def test_stray_arguments_and_a_bad_config(recall):
    recall.folder.mkdir()
    (recall.folder / "config.toml").write_text("hooks = [")
    prompt = START.replace("SessionStart", "UserPromptSubmit")
    assert hook(recall, prompt, "--from-a-later-release") == ""
    assert hook(recall, prompt, env={"RECALL_HOME": "/dev/null/nowhere"}) == ""


@pytest.mark.parametrize(("given", "is_answered"), [(START, True), (START[:-1], False)])
def test_stdin_is_never_closed(recall, given, is_answered):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "env": recall.environment}
    with impostor(recall, context("hi")), subprocess.Popen(recall.command("hook"), **pipes) as run:
        run.stdin.write(given.encode())
        run.stdin.flush()
        assert run.wait(30) == 0
        assert bool(run.stdout.read()) == is_answered


def test_nothing_heavy_is_imported(recall):
    script = "from recallctl.cli import main; main(['hook'])"
    with impostor(recall, context("hi")):
        done = subprocess.run(
            [sys.executable, "-X", "importtime", "-c", script],
            input=START,
            env=recall.environment,
            capture_output=True,
            text=True,
        )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "recallctl.protocol.wire" in imported
    assert not imported & {"argparse", "httpx", "msgspec", "subprocess", "platformdirs"}
