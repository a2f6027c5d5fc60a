"""Says how sync stands."""

from __future__ import annotations

from recallctl.terminal import local_time, size

TYPE_CHECKING = False
if TYPE_CHECKING:
    from recallctl.wire import Json


def describe_sync(sync: Json) -> str:
    lag = f"{size(sync['unsent'])} to send" if sync["unsent"] else "nothing to send"
    last = f"last synced {local_time(sync['lastSynced'])}" if sync["lastSynced"] else "never synced"
    return f"{sync['target']}: {lag}, {last}" + ("; running now" if sync["running"] else "")
