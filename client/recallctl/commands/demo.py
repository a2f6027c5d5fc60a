"""`recallctl demo`."""

import argparse
import os
import shlex
import shutil
import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from recallctl import flags, launcher, terminal
from recallctl.client import Client
from recallctl.commands.daemon import offer_link
from recallctl.demo_history import write_history
from recallctl.progress import wait_for_index
from recallctl.protocol.agents import ROOT_VARIABLES
from recallctl.protocol.paths import Home
from recallctl.protocol.text import plural
from recallctl.terminal import styled
from recallctl.types.base import as_json
from recallctl.types.status import Status
from recallctl.views.hits import print_hits

QUESTION = "why did we move retries to the job runner"


def configure_demo(parser: argparse.ArgumentParser) -> None:
    flags.add_text(parser, "a question of your own")
    parser.add_argument("--ui", action="store_true", help="show the web page, until Ctrl-C")
    parser.add_argument("--no-browser", action="store_true", help="with --ui, only print the link")
    flags.add_json(parser)


def run_demo(options: argparse.Namespace) -> None:
    """Try recall on a small sample history, in a scratch folder.

    Your own files are neither read nor changed.

    examples:
      recallctl demo
      recallctl demo "connection refused port 5432"
      recallctl demo --ui
    """
    if options.ui:
        _show_page(options)
        return
    question = flags.typed_text(options) or QUESTION
    with _sample_daemon() as status:
        reply = Client().search(question, limit=3)

    if options.json:
        terminal.print_json(reply)
        return
    print(f"Archived {plural(status.sessions, 'sample session')}, then deleted the originals,")
    print("as Claude Code does after 30 days.\n")
    print(styled(f"$ recallctl query {shlex.quote(question)}\n", "bold"))
    print_hits(as_json(reply))
    print("\nTo see it in a browser:  recallctl demo --ui")
    print('To ask your own history: recallctl query "..."')


def _show_page(options: argparse.Namespace) -> None:
    # The daemon and its folder must go also when the terminal is closed.
    for number in (signal.SIGHUP, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    own_home = os.path.expanduser("~")
    with suppress(KeyboardInterrupt), _sample_daemon():
        link = Client().sign_in_link()
        os.environ["HOME"] = own_home  # where the browser keeps its profile
        offer_link(link, options.json, not options.no_browser)
        print("Serving the sample history. Ctrl-C stops, and removes it.", file=sys.stderr)
        while True:
            signal.pause()


@contextmanager
def _sample_daemon() -> Iterator[Status]:
    """Run a daemon that has archived the samples and outlived them; yield its first status."""
    with tempfile.TemporaryDirectory(prefix="recall-demo-") as scratch:
        root = Path(scratch, "claude")
        write_history(root)
        for variable in ROOT_VARIABLES:  # or the user's own history would be read
            os.environ.pop(variable, None)
        os.environ.update(
            HOME=scratch,
            CLAUDE_CONFIG_DIR=str(root),
            RECALL_HOME=f"{scratch}/recall",
            RECALL_PORT="0",
        )
        try:
            status = wait_for_index()
            shutil.rmtree(root / "projects")
            wait_for_index()
            yield status
        finally:
            launcher.stop(Home())
