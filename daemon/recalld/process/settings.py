"""Follows `config.toml` while the daemon runs."""

import logging
import os
import time
from contextlib import suppress
from pathlib import Path

from recallctl.errors import RecallError
from recallctl.protocol.config import PRIVACY_KEYS, Config, InForce, config_in_force
from recallctl.protocol.paths import Home
from recalld.archive.durable import replace_file

# An editor may empty a file, or move it away, before it writes the new text.
SETTLE_SECONDS = 0.05
SETTLE_SECONDS_TO_LIFT_A_RULE = 1.5

Stamp = tuple[int, ...]

log = logging.getLogger(__name__)


class Settings:
    """One thread at a time may read the file again; any may look at the rest."""

    def __init__(self, home: Home) -> None:
        self._home = home
        stamp = self._stamp_now()
        self._inherited: dict[str, str | None] = {}  # what `[environment]` took the place of
        self.adopt(config_in_force(home), stamp)
        self.export(self.config)

    def export(self, config: Config) -> None:
        """Put `[environment]` in force, for the daemon and the programs that it runs."""
        for name in config.environment:
            self._inherited.setdefault(name, os.environ.get(name))
        for name, value in (self._inherited | config.environment).items():
            if value is None:
                os.environ.pop(name, None)
            elif value != os.environ.get(name):
                os.environ[name] = value

    def are_current(self) -> bool:
        return self._stamp_now() == self._stamp

    def read_again(self) -> tuple[InForce, Stamp]:
        """Wait until the file has stopped changing, and return it for `adopt`."""
        while True:
            stamp = self._stamp_now()
            try:
                found = config_in_force(self._home)
            except RecallError as error:  # the copy of the last good file is gone
                found = InForce(self.config, None, str(error))
            is_lifting = _lifts_a_rule(self.config, found.config)
            time.sleep(SETTLE_SECONDS_TO_LIFT_A_RULE if is_lifting else SETTLE_SECONDS)
            if self._stamp_now() == stamp:
                return found, stamp

    def adopt(self, found: InForce, stamp: Stamp) -> None:
        self.config, self.mistake, self._stamp = found.config, found.mistake, stamp
        if found.text is None:
            log.warning("%s", found.mistake)
            return
        copy, text = Path(self._home.last_good_config), found.text.encode()
        with suppress(OSError):  # a disk that cannot be written is reported by ingest
            if not copy.exists() or copy.read_bytes() != text:
                replace_file(copy, text)

    def _stamp_now(self) -> Stamp:
        try:
            file = os.stat(self._home.config)
        except OSError as error:
            return (error.errno or 0,)
        return file.st_ino, file.st_size, file.st_mtime_ns, file.st_ctime_ns


def _lifts_a_rule(old: Config, new: Config) -> bool:
    return any(set(getattr(old, key)) - set(getattr(new, key)) for key in PRIVACY_KEYS)
