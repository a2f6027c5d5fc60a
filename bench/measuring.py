"""Clocks and gauges for the speed benchmark. Linux only: it reads /proc."""

import ctypes
import os
import statistics
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple


class Spread(NamedTuple):
    """In milliseconds."""

    median: float
    p95: float

    @classmethod
    def of(cls, seconds: Sequence[float]) -> "Spread":
        p95 = statistics.quantiles(seconds, n=20, method="inclusive")[-1]
        return cls(1000 * statistics.median(seconds), 1000 * p95)

    def against(self, other: "Spread") -> str:
        return f"{self.median / other.median:.2f}x, {self.p95 / other.p95:.2f}x"

    def __str__(self) -> str:
        return f"median {self.median:.1f} ms, p95 {self.p95:.1f} ms"


def timed(action: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - start


def run(command: Sequence[str], allowed: Sequence[int] = (0,)) -> None:
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode not in allowed:
        raise SystemExit(f"{command[0]} exited {done.returncode}: {done.stderr.decode()[-500:]}")


def disk_bytes(path: Path) -> int:
    """Count the blocks in use, folders included, as `du` does: a file with two names, once."""
    found = (item.stat() for item in [path, *path.rglob("*")])
    return 512 * sum({status.st_ino: status.st_blocks for status in found}.values())


def cpu_seconds(pid: int) -> float:
    """Count the threads that have ended too."""
    clock = ctypes.c_int()
    if ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)):
        raise ProcessLookupError(pid)
    return time.clock_gettime(clock.value)


def children_cpu_seconds(pid: int) -> float:
    """Count the children that have ended."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


def resident_bytes(pid: int) -> int:
    """Return the resident memory of a process and its children."""
    with suppress(OSError):
        own = int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")
        lists = Path(f"/proc/{pid}/task").glob("*/children")
        children = [int(child) for listed in lists for child in listed.read_text().split()]
        return own + sum(map(resident_bytes, children))
    return 0


@contextmanager
def sampling(gauge: Callable[[], float], interval: float) -> Iterator[list[float]]:
    """Yield a list that fills with readings until the block ends."""
    readings: list[float] = []
    done = threading.Event()

    def sample() -> None:
        while not done.wait(interval):
            readings.append(gauge())

    thread = threading.Thread(target=sample)
    thread.start()
    try:
        yield readings
    finally:
        done.set()
        thread.join()
