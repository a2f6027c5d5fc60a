"""Says how sync stands."""

from __future__ import annotations

from recallctl.errors import RecallError
from recallctl.protocol.text import plural, size
from recallctl.terminal import local_time, print_json, styled

TYPE_CHECKING = False
if TYPE_CHECKING:
    from recallctl.wire import Json


def describe_sync(sync: Json) -> str:
    lag = f"{size(sync['unsent'])} to send" if sync["unsent"] else "nothing to send"
    last = f"last synced {local_time(sync['lastSynced'])}" if sync["lastSynced"] else "never synced"
    return f"{sync['target']}: {lag}, {last}" + ("; running now" if sync["running"] else "")


def report_pass(result: Json, as_json: bool) -> None:
    """Print what a pass did, and fail if it met a problem."""
    problems = result["problems"]
    if as_json:
        print_json(result)
    else:
        sent, got = (
            f"{plural(result[way], 'object')} ({size(result[way + 'Bytes'])})"
            for way in ("uploaded", "downloaded")
        )
        deleted = f", deleted {result['deleted']:,}" if result["deleted"] else ""
        print(f"Sent {sent if result['uploaded'] else 'nothing'}, read {got}{deleted}.")
        for problem in problems[1:]:
            print(styled(problem, "red"))
    if problems:
        raise RecallError(problems[0])
