"""Try recall on a small sample history, in a scratch folder. Your own files are not touched.

examples:
  recallctl demo
  recallctl demo "connection refused port 5432"
"""

import argparse
import os
import shlex
import shutil
import tempfile
from pathlib import Path

from recallctl import flags, launcher, terminal, wire
from recallctl.demo_history import write_history
from recallctl.paths import Home
from recallctl.progress import wait_for_index
from recallctl.terminal import plural, styled
from recallctl.views.hits import print_hits

QUESTION = "why did we move retries to the job runner"


def configure(parser: argparse.ArgumentParser) -> None:
    flags.add_text(parser, "a question of your own")
    flags.add_json(parser)


def run(options: argparse.Namespace) -> None:
    question = flags.well_formed(" ".join(options.words)) or QUESTION
    with tempfile.TemporaryDirectory(prefix="recall-demo-") as scratch:
        root = Path(scratch, "claude")
        write_history(root)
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
            reply = wire.post("/v1/search", q=question, limit=3)
        finally:
            launcher.stop(Home())

    if options.json:
        terminal.print_json(reply)
        return
    print(f"Archived {plural(status['sessions'], 'sample session')}, then deleted the originals,")
    print("as Claude Code does after 30 days.\n")
    print(styled(f"$ recallctl query {shlex.quote(question)}\n", "bold"))
    print_hits(reply)
    print('\nTo ask your own history: recallctl query "..."')
