"""Sign-in links, and the credentials that browsers get for them. Both end with the daemon."""

import hashlib
import os
import secrets
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

PAGE_ROOT = "/ui/"
LINK_PATH = "/ui/sign-in"
LINK_SECONDS = 300
_MOST_BROWSERS = 1000


class SignIns:
    """Used by the event loop alone. It keeps digests, so a look-up's time tells nothing."""

    def __init__(self, clock: Callable[[], float] = time.time) -> None:
        self._clock = clock  # not the monotonic one, which stands still while a laptop sleeps
        self._deadlines: dict[bytes, float] = {}
        self._credentials: deque[bytes] = deque(maxlen=_MOST_BROWSERS)

    def new_code(self) -> str:
        now, code = self._clock(), secrets.token_urlsafe(24)
        self._deadlines = {known: end for known, end in self._deadlines.items() if end > now}
        self._deadlines[_digest(code)] = now + LINK_SECONDS
        return code

    def redeem(self, code: str) -> str | None:
        """Return a new credential, unless the code is unknown, used or too old."""
        if self._deadlines.pop(_digest(code), 0) <= self._clock():
            return None
        credential = secrets.token_urlsafe(32)
        self._credentials.append(_digest(credential))
        return credential

    def knows(self, credential: str) -> bool:
        return _digest(credential) in self._credentials


def is_other_user(client_port: int, server_port: int) -> bool:
    """Linux shows everyone a browser's arguments, and so the link; it also says who connects."""
    ends = (f":{client_port:04X}", f":{server_port:04X}")
    owners: set[int] = set()
    for table in ("tcp", "tcp6"):
        with suppress(OSError):
            rows = map(str.split, Path("/proc/net", table).read_text().splitlines()[1:])
            owners.update(int(row[7]) for row in rows if (row[1][-5:], row[2][-5:]) == ends)
    return bool(owners - {0, os.getuid()})


def _digest(secret: str) -> bytes:
    return hashlib.sha256(secret.encode(errors="replace")).digest()
