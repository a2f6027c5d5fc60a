"""Draws automatically approved lessons from the corpus, each beside its source, to be judged.

    python bench/lessons.py [--corpus UNPACKED] [--seed 1] [--draws 50] [--without PATTERN]

A lesson passes if it is true to its source, stands alone and is worth knowing a month later.
"""

import argparse
import random
import re
import sys
import textwrap
from collections import Counter
from pathlib import Path
from typing import Any

from measuring import cpu_seconds
from scratch import corpus, recallctl, scratch_home

from recalld.language.wording import lines

Json = dict[str, Any]

REQUEST_CHARS = 250
AROUND_CHARS = 300
PROSE = ("prompt", "rejection", "answer", "reply")


def surroundings(source: Json) -> list[str]:
    """Return what the turn asked, and what stands around the sentence that a lesson rests on."""
    messages = recallctl("show", source["recallId"])["turns"][0]["messages"]
    said = " ".join(line for m in messages if m["kind"] in PROSE for line in lines(m["text"]))
    if (at := said.find(source["quote"])) < 0:  # an error's line, which is not prose
        return [f"asked: {said[:REQUEST_CHARS]}", f"said: {source['quote']}"]
    around = said[max(0, at - AROUND_CHARS) : at + len(source["quote"]) + AROUND_CHARS]
    return [f"asked: {said[:REQUEST_CHARS]}", f"said: {around}"]


def show(number: int, lesson: Json) -> None:
    source = lesson["sources"][-1]
    print(
        f"\n{number}. {lesson['id']} {lesson['kind']} {lesson['confidence']} {source['recallId']}"
    )
    print(lesson["text"])
    print(textwrap.indent("\n".join(surroundings(source)), "    "))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--corpus", type=Path, help="the corpus, if it is unpacked already")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--draws", type=int, default=50)
    parser.add_argument("--without", type=re.compile, help="leave out the projects that match")
    options = parser.parse_args()
    with corpus(options.corpus) as root, scratch_home(root):
        status = recallctl("status", "--wait")
        before = cpu_seconds(status["pid"])
        recallctl("memory", "distil", "--all")
        seconds = cpu_seconds(status["pid"]) - before
        found = recallctl("memory", "list", "--all")["results"]
        print(f"{status['sessions']} sessions in {seconds:.1f} s of the daemon's CPU")
        print("lessons:", dict(Counter(lesson["status"] for lesson in found)))
        approved = [lesson for lesson in found if lesson["status"] == "approved"]
        print("approved:", dict(Counter(lesson["kind"] for lesson in approved)))
        if options.without:
            approved = [
                each for each in approved if not options.without.search(each["projectPath"])
            ]
        approved.sort(key=lambda lesson: lesson["id"])
        chance = random.Random(options.seed)
        drawn = chance.sample(approved, min(options.draws, len(approved)))
        for number, lesson in enumerate(drawn, 1):
            show(number, lesson)
    return 0 if len(drawn) == options.draws else 1


if __name__ == "__main__":
    sys.exit(main())
