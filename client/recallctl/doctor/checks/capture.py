"""Whether capture has been left off."""

import json
import os
from collections.abc import Iterator
from shlex import quote

from recallctl.doctor.facts import Facts, Verdict, ok, problem, warning


def check(facts: Facts) -> Iterator[Verdict]:
    path = os.path.join(facts.home.archive, "capture.json")
    try:
        with open(path, "rb") as file:
            off = [gap["project"] for gap in json.load(file)["gaps"] if gap.get("until") is None]
    except (FileNotFoundError, NotADirectoryError):
        off = []
    except (ValueError, LookupError, TypeError, AttributeError):
        yield problem(f"{path} is damaged, so nothing is captured", "`recallctl capture on`")
        return
    for project in off:
        flag = f" --project-dir {quote(str(project))}" if project else ""
        where = f"for {project}" if project else "everywhere"
        yield warning(f"off {where}", f"`recallctl capture on{flag}`")
    if not off:
        yield ok("on")
