"""RecallError
├── DaemonUnavailable   the daemon could not be started or reached
│   ├── NotListening    and no daemon read the request
│   └── Sandboxed       an agent's sandbox is in the way
├── RequestError        the daemon refused the request or failed at it
└── UsageError          the arguments are wrong, so nothing was asked
"""


class RecallError(Exception):
    """Its message is one line that names the cause and, if there is one, the remedy."""

    exit_code = 1


class DaemonUnavailable(RecallError):
    pass


class NotListening(DaemonUnavailable):
    """No daemon read the request, so it is safe to start a daemon and try again."""


class Sandboxed(DaemonUnavailable):
    """The daemon may well be running, so nothing is to be started or stopped."""


class RequestError(RecallError):
    def __init__(self, status: int, code: str, message: str) -> None:
        super().__init__(message)
        self.status = status
        self.code = code
        self.exit_code = 2 if status == 422 else 1


class UsageError(RecallError):
    exit_code = 2
