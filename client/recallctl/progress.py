"""Shows long work on stderr, when that is a terminal."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from recallctl.client import Client
from recallctl.types.status import Status

_REFRESH_SECONDS = 0.25


def wait_for_index() -> Status:
    """Return the status once everything on disk is archived and indexed."""
    status = _status_after(_REFRESH_SECONDS if sys.stderr.isatty() else 60)
    if not status.idle and sys.stderr.isatty():
        return _wait_with_bar(status)
    while not status.idle:
        status = _status_after(60)
    return status


@contextmanager
def working(label: str) -> Iterator[None]:
    """Show a spinner during work whose size is not known."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console

    with Console(stderr=True).status(label):
        yield


def _wait_with_bar(status: Status) -> Status:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeRemainingColumn

    columns = "{task.description}", BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task, doing, total = bar.add_task(""), "", 0
        while not status.idle:
            work, left = _work_left(status)
            if work != doing:
                bar.reset(task, description=work)
                doing, total = work, 0
            total = max(total, left)
            bar.update(task, total=total or None, completed=total - left)
            status = _status_after(_REFRESH_SECONDS)
    return status


def _work_left(status: Status) -> tuple[str, int]:
    if status.pending or not status.semantic:
        return "Archiving and indexing", status.pending
    return "Embedding", status.semantic.remaining


def _status_after(seconds: float) -> Status:
    return Client().status(wait=True, timeout=seconds)
