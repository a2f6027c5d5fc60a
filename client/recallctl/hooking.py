"""Relays a hook to the daemon. The agent waits for this, so it is quick and it never fails."""

from __future__ import annotations

import json
import os
import signal
import time

from recallctl import dialects
from recallctl.errors import NotListening, RecallError
from recallctl.protocol import wire
from recallctl.protocol.paths import MODEL_CALL_VARIABLE, Home

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

    from recallctl.protocol.wire import Json

# The rest of the second is for starting Python on a busy machine.
DEADLINE_SECONDS = 0.75
MAX_INPUT_BYTES = 32 << 20
# Claude Code saves a longer one to a file, and shows only its start.
MAX_CONTEXT_CHARS = 10_000
_TEXT_CHARS = 40_000  # at each end
_RELAYED = ("hook_event_name", "session_id", "cwd", "agent_id", "source", "is_interrupt")


def answer_and_exit(agent: str) -> NoReturn:
    try:
        # One alarm bounds every wait: for stdin, the disk, the daemon and stdout.
        for number in (signal.SIGALRM, signal.SIGTERM):
            signal.signal(number, lambda *_: os._exit(0))
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGALRM])
        signal.setitimer(signal.ITIMER_REAL, DEADLINE_SECONDS)
        if MODEL_CALL_VARIABLE not in os.environ:
            _relay(agent, time.time() + DEADLINE_SECONDS)
    finally:
        os._exit(0)


def _relay(agent: str, deadline: float) -> None:
    original, home = _read_input(), Home()
    if not (given := dialects.as_claude(agent, original)):
        return
    event = given["hook_event_name"]
    body = {name: given.get(name) for name in _RELAYED}
    body |= {"recall_deadline": deadline, "recall_agent": agent}
    for name in ("prompt", "error"):
        if isinstance(text := given.get(name), str):
            is_long = len(text) > 2 * _TEXT_CHARS
            body[name] = f"{text[:_TEXT_CHARS]}\n{text[-_TEXT_CHARS:]}" if is_long else text
    if isinstance(call := given.get("tool_input"), dict) and isinstance(call.get("command"), str):
        body["tool_input"] = {"command": call["command"][:_TEXT_CHARS]}
    try:
        reply = wire.send(wire.current_endpoint(home), "POST", "/v1/hooks", body, DEADLINE_SECONDS)
    except NotListening:
        _start_in_background(home)
        reply = {"systemMessage": _why_down(home)} if event == "SessionStart" else {}
    # Built again, so that nothing else that answers on the socket can steer the agent.
    context = _fitting(reply.get("hookSpecificOutput", {}).get("additionalContext"))
    message = _fitting(reply.get("systemMessage"))
    if output := dialects.output(agent, original["hook_event_name"], context, message):
        os.write(1, json.dumps(output).encode() + b"\n")


def _fitting(text: object) -> str | None:
    return text if isinstance(text, str) and len(text) <= MAX_CONTEXT_CHARS else None


def _why_down(home: Home) -> str:
    """Return what the user must know if the daemon will not come up as it should."""
    from recallctl.protocol.config import config_in_force
    from recallctl.protocol.text import safe

    try:
        if mistake := config_in_force(home).mistake:
            return safe(f"recall: {mistake}")
        with open(home.start_failure, encoding="utf-8") as file:
            return safe(f"recall could not start last time, and captured nothing: {file.read()}")
    except RecallError as error:
        return safe(f"recall is capturing nothing: {error}")
    except OSError:
        return ""


def _read_input() -> Json:
    """Stop at the end of the object: whoever wrote it may keep stdin open."""
    data = bytearray()
    while len(data) < MAX_INPUT_BYTES and (chunk := os.read(0, 1 << 20)):
        data += chunk
        if chunk.rstrip().endswith(b"}"):
            try:
                return dict(json.loads(data.decode(errors="replace").lstrip("\ufeff")))
            except ValueError:
                continue
    raise ValueError("stdin held no JSON object")


def _start_in_background(home: Home) -> None:
    if os.fork():
        return
    # The child leaves the agent's process group and pipes, or the agent would wait for it.
    # It does not inherit the alarm.
    os.setsid()
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in range(3):
        os.dup2(nowhere, descriptor)
    os.closerange(3, 1024)
    from recallctl import launcher
    from recallctl.protocol.lock import START_SECONDS

    signal.alarm(2 * START_SECONDS)
    launcher.ensure_running(home)
