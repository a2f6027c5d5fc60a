"""What earlier passes have done. Losing it costs a full listing, and no transfer of history."""

from contextlib import suppress
from pathlib import Path

from msgspec import Struct, field

from recalld.archive.store import SessionKey
from recalld.errors import Conflict
from recalld.local import Amount
from recalld.sync import settings


class Expiry(Struct, frozen=True):
    announced: int  # when the store learnt that a session is forgotten everywhere
    is_own: bool  # it was ordered here


class Progress(Struct):
    tokens: list[str] = field(default_factory=list)  # of the last head, and of one on its way
    digests: dict[str, str] = field(default_factory=dict)  # what this machine's head should say
    counts: dict[str, int] = field(default_factory=dict)  # likewise
    # The digest of each shard that needs no look, by machine.
    reconciled: dict[str, dict[str, str]] = field(default_factory=dict, name="levelled")
    sent: dict[str, Amount] = field(default_factory=dict)  # by `sent_name`
    merged: set[str] = field(default_factory=set)  # objects of records
    exported: dict[str, str] = field(default_factory=dict)  # the tag of each group of records
    expiring: dict[str, Expiry] = field(default_factory=dict)  # by place
    last_synced: int = 0
    last_thorough: int = 0

    def unsent(self, machine: str, indexed: dict[SessionKey, Amount]) -> int:
        return sum(
            max(0, amount.size - self.sent.get(sent_name(key), Amount()).size)
            for key, amount in indexed.items()
            if key.machine == machine
        )


def sent_name(key: SessionKey) -> str:
    return f"{key.agent}/{key.session}"


def load_progress(path: Path) -> Progress:
    with suppress(Conflict):
        return settings.load(path, Progress, "") or Progress()
    return Progress()
