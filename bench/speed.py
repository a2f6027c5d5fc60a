"""Times the first index, and `recallctl query` as a whole process, on the corpus."""

import argparse
import statistics
import time
from pathlib import Path

from scratch import corpus, questions, recallctl, scratch_home


def seconds(command: str, *arguments: str) -> float:
    start = time.perf_counter()
    recallctl(command, *arguments)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path, help="where it is already unpacked")
    with corpus(parser.parse_args().corpus) as root, scratch_home(root):
        print(f"first index  {seconds('status', '--wait'):.1f} s")
        times = [seconds("query", "--sessions", "all", "--", q["query"]) for q in questions()]
        median, p95 = statistics.median(times), statistics.quantiles(times, n=20)[-1]
        print(f"query        median {median * 1000:.0f} ms, p95 {p95 * 1000:.0f} ms")


if __name__ == "__main__":
    main()
