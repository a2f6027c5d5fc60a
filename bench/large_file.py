"""Measures the memory that archiving and indexing a 1 GB transcript with a 50 MB line takes.

    python bench/large_file.py [--line result|emoji|prompt|damaged]

It adds up each process's own peak, which is no less than the peak of their sum. Linux only.
"""

import argparse
import random
import re
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from measuring import sampling
from scratch import recallctl, scratch_home

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from support.transcripts import Claude, Session

LINE_BYTES = 50_000_000
LIMIT_BYTES = 400_000_000


def write_transcript(session: Session, size: int, line: str | None) -> int:
    """Return the number of turns. As in real transcripts, most bytes are second copies."""
    chance = random.Random(1)
    words = [chance.randbytes(chance.randint(2, 5)).hex() for _ in range(20_000)]
    text = " ".join(chance.choices(words, k=LINE_BYTES // 7))[:LINE_BYTES]

    def excerpt(length: int) -> str:
        start = chance.randrange(len(text) - length)
        return text[start : start + length]

    def fill(until: int) -> int:
        turns = 0
        while session.path.stat().st_size < until:
            session.turn(excerpt(300), excerpt(1200))
            block = {"type": "tool_result", "tool_use_id": session.call("Read", file_path="a.py")}
            session.user([{**block, "content": excerpt(12_000)}], toolUseResult=excerpt(90_000))
            turns += 1
        return turns

    session.turn("the first turn")
    turns = 2 + fill(size // 2)
    if line == "prompt":
        session.user(text)
        turns += 1
    elif line == "damaged":
        session.write(session.line(text)[:-9] + b"\n")
    elif line:
        session.run("cat build.log", text + "\N{ROCKET}" * (line == "emoji"))
    turns += fill(size)
    session.turn("the last turn")
    return turns


def note_peaks(pid: int, peaks: dict[int, int]) -> int:
    with suppress(OSError):
        if match := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text()):
            peaks[pid] = int(match[1]) * 1024
        for listed in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in listed.read_text().split():
                note_peaks(int(child), peaks)
    return sum(peaks.values())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--megabytes", type=int, default=1000, help="default 1000")
    kinds = ["result", "emoji", "prompt", "damaged"]
    parser.add_argument("--line", choices=kinds, default="result", help="what the long line is")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="recall-large-") as root, scratch_home(Path(root)):
        session = Claude(Path(root)).session()
        turns = write_transcript(session, options.megabytes * 1_000_000, options.line)
        pid, peaks = recallctl("start")["pid"], dict[int, int]()
        with sampling(lambda: note_peaks(pid, peaks), 0.05):
            status = recallctl("status", "--wait")
        total = note_peaks(pid, peaks)
        is_whole = (status["turns"], status["sourceBytes"]) == (turns, session.path.stat().st_size)
    each = " + ".join(f"{peak / 1e6:.0f}" for peak in peaks.values())
    print(f"{status['sourceBytes'] / 1e6:.0f} MB, {status['turns']} of {turns} turns")
    print(f"peak memory: {each} = {total / 1e6:.0f} MB")
    return 0 if is_whole and total < LIMIT_BYTES else 1


if __name__ == "__main__":
    sys.exit(main())
