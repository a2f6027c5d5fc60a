"""Stop the daemon. Nothing is archived until it runs again.

examples:
  recallctl stop
"""

import argparse

from recallctl import flags, launcher, terminal
from recallctl.protocol.paths import Home


def configure(parser: argparse.ArgumentParser) -> None:
    flags.add_json(parser)


def run(options: argparse.Namespace) -> None:
    stopped = launcher.stop(Home())
    if options.json:
        terminal.print_json({"running": False, "stopped": stopped})
    else:
        print("Stopped the daemon." if stopped else "The daemon was not running.")
