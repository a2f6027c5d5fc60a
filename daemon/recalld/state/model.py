"""The command that the user may name to read sessions and answer questions. It is optional."""

import logging
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress

from recallctl.protocol.paths import MODEL_CALL_VARIABLE
from recalld.index.text import Cleaner
from recalld.state.database import State

TIMEOUT_SECONDS = 120
PROMPT_CHARS = 24_000
ANSWER_CHARS = 16_000
_FOLDER_PREFIX = "recall-model-"

log = logging.getLogger(__name__)


class Model:
    def __init__(self, command: Sequence[str], budget: int, state: State, clean: Cleaner) -> None:
        self._command, self._state, self.clean = list(command), state, clean
        self._running: set[int] = set()
        self.is_on = bool(command)
        self.budget = budget
        self.problem = ""  # why the last call failed

    def ask(self, prompt: str) -> str | None:
        """Return the answer; None if it is off, the day's budget is spent or the call failed."""
        if not (self.is_on and self._spend()):
            return None
        try:
            answer = self._run(self.clean(prompt, PROMPT_CHARS))
        except (OSError, ValueError, subprocess.SubprocessError) as error:
            self.problem = self.clean(f"the model command {self._command[0]} failed: {error}", 400)
            log.warning("%s", self.problem)
            return None
        self.problem = ""
        return self.clean(answer, ANSWER_CHARS)

    def calls_today(self) -> int:
        with self._state.read() as db:
            return db.execute("SELECT calls FROM model_calls WHERE day = ?", (_today(),)).get or 0

    def stop(self) -> None:
        self.is_on = False
        for group in list(self._running):
            _end(group)

    def _spend(self) -> bool:
        """Counted first, so that a command that fails or hangs is not called without end."""
        with self._state.write() as db:
            db.execute("DELETE FROM model_calls WHERE day != ?", (_today(),))
            calls = db.execute("SELECT calls FROM model_calls").get or 0
            if calls < self.budget:
                db.execute("REPLACE INTO model_calls VALUES (?, ?)", (_today(), calls + 1))
        return calls < self.budget

    def _run(self, prompt: str) -> str:
        # In an empty folder, an agent finds no project's instructions or settings.
        with (
            tempfile.TemporaryDirectory(prefix=_FOLDER_PREFIX) as folder,
            subprocess.Popen(
                [os.path.expanduser(self._command[0]), *self._command[1:]],
                cwd=folder,
                env={**os.environ, MODEL_CALL_VARIABLE: "1"},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                encoding="utf-8",
                errors="replace",
                start_new_session=True,
            ) as process,
        ):
            self._running.add(process.pid)
            try:
                answer, errors = process.communicate(prompt, TIMEOUT_SECONDS)
            except subprocess.TimeoutExpired:
                _end(process.pid)
                raise TimeoutError(f"no answer in {TIMEOUT_SECONDS} seconds") from None
            finally:
                self._running.discard(process.pid)
        if process.returncode:
            said = (errors.strip() or answer.strip()).rpartition("\n")[2]
            raise ChildProcessError(f"exit code {process.returncode}: {said or 'it said nothing'}")
        return answer


def is_models_folder(folder: str) -> bool:
    """An agent that is the model command may keep a transcript, which is recall's own output."""
    return os.path.basename(folder).startswith(_FOLDER_PREFIX)


def _end(group: int) -> None:
    with suppress(ProcessLookupError):
        os.killpg(group, signal.SIGKILL)


def _today() -> str:
    return time.strftime("%Y-%m-%d")
