"""Installs agents' clients once, and skips the test where that cannot be done."""

import fcntl
import subprocess
from functools import cache
from pathlib import Path

import pytest

CACHE = Path(__file__).resolve().parents[2] / ".cache"


def install_or_skip(folder, *packages):
    if reason := _install(folder, packages):
        pytest.skip(f"cannot install {' '.join(packages)}: {reason}")


@cache  # a failure is not waited for twice
def _install(folder, packages):
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if (done := folder / "installed").exists() and done.read_text() == " ".join(packages):
            return None
        npm = ["npm", "install", "--prefix", folder, "--no-audit", "--no-fund", "--fetch-retries=0"]
        try:
            run = subprocess.run([*npm, *packages], capture_output=True, text=True, timeout=300)
        except subprocess.TimeoutExpired:
            return "npm took over five minutes"
        if run.returncode:
            return run.stderr.strip().partition("\n")[0] or "npm failed"
        done.write_text(" ".join(packages))
        return None
