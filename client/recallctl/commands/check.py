"""Look for damage in the archive and the databases, and mend it from the sources.

The exit code is 1 if any damage was found, mended or not.

examples:
  recallctl check
  recallctl check --deep
"""

import argparse

from recallctl import flags, terminal, wire
from recallctl.errors import RecallError
from recallctl.progress import working
from recallctl.protocol.text import plural, size
from recallctl.terminal import styled


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--deep", action="store_true", help="compare every byte with its checksum")
    flags.add_json(parser)


def run(options: argparse.Namespace) -> None:
    with working("Checking"):
        reply = wire.post("/v1/check", None, deep=options.deep)
    damage = reply["damage"]
    if options.json:
        terminal.print_json(reply)
    else:
        for found in damage:
            label = styled("mended ", "yellow") if found["mended"] else styled("damaged", "red")
            print(label, styled(f"{found['path']}: {found['problem']}"))
        what = "every byte" if options.deep else "the structure"
        verdict = "." if damage else ": no damage."
        print(
            f"Checked {what} of {plural(reply['files'], 'file')} ({size(reply['size'])}){verdict}"
        )
    if left := [found["path"] for found in damage if not found["mended"]]:
        raise RecallError(
            f"{plural(len(left), 'damaged file')} could not be mended, first {left[0]}; "
            "run `recallctl sync`, or put it or its source back from a backup, and check again"
        )
    if damage:
        raise RecallError(
            f"mended {plural(len(damage), 'damaged file')}, first {damage[0]['path']}"
        )
