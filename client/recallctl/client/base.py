"""What the parts of the client share: one connection to one daemon."""

from typing import Self

from recallctl import wire
from recallctl.connection import Connection
from recallctl.protocol.paths import Home, PathLike


class Part:
    def __init__(
        self,
        home: PathLike | None = None,
        *,
        start: bool = True,
        timeout: float = wire.TIMEOUT_SECONDS,
    ) -> None:
        self._home = Home(home)
        self._connection = Connection(self._home, start, timeout)
        self._request = self._connection.request

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()
