"""What the benchmarks share: the corpus, and a daemon that cannot see the real home."""

import compileall
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

SHARED = Path(__file__).resolve().parents[2] / "shared"
RECALLCTL = str(Path(sys.executable).with_name("recallctl"))


def questions() -> list[dict[str, Any]]:
    lines = (SHARED / "bench/questions.jsonl").read_text("utf-8").splitlines()
    return [json.loads(line) for line in lines]


@contextmanager
def corpus(unpacked: Path | None = None, times: int = 1) -> Iterator[Path]:
    """Yield a Claude Code root that holds the corpus: `unpacked`, or else a temporary one."""
    if unpacked:
        yield unpacked.resolve()
        return
    with tempfile.TemporaryDirectory(prefix="recall-corpus-") as root:
        unpack = [sys.executable, str(SHARED / "bench/corpus.py"), root, "--times", str(times)]
        subprocess.run(unpack, check=True)
        yield Path(root)


@contextmanager
def scratch_home(root: Path) -> Iterator[Path]:
    """Point this process and its children at an empty home that follows `root`."""
    for package in ("client", "daemon"):  # as an installed wheel would be
        compileall.compile_dir(Path(__file__).resolve().parents[1] / package, quiet=1)
    before = dict(os.environ)
    with tempfile.TemporaryDirectory(prefix="recall-bench-") as home:
        leading_home = ("XDG_", "CLAUDE", "CODEX_", "GEMINI_")
        for name in [name for name in before if name.startswith(leading_home)]:
            del os.environ[name]
        os.environ.update(
            HOME=home,
            CLAUDE_CONFIG_DIR=str(root),
            RECALL_HOME=f"{home}/recall",
            RECALL_PORT="0",
            PATH=f"{Path(RECALLCTL).parent}{os.pathsep}{before.get('PATH', '')}",
        )
        try:
            yield Path(home, "recall")
        finally:
            recallctl("stop")
            os.environ.clear()
            os.environ.update(before)


def recallctl(command: str, *arguments: str) -> dict[str, Any]:
    reply: dict[str, Any] = json.loads(
        subprocess.check_output([RECALLCTL, command, "--json", *arguments])
    )
    return reply
