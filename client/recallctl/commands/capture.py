"""Turn capture off or on, everywhere or for one project; alone, say how it stands.

A session that is written to while capture is off stays frozen at its earlier bytes, also once
capture is on again. What is already stored stays; `recallctl forget` removes it.

examples:
  recallctl capture off
  recallctl capture on --project-dir ~/clients/acme
"""

import argparse

from recallctl import flags, terminal, wire
from recallctl.errors import UsageError
from recallctl.progress import working
from recallctl.protocol.text import plural
from recallctl.terminal import local_time, styled


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("switch", nargs="?", choices=["on", "off"])
    parser.add_argument("--project-dir", metavar="DIR", help="only the project that DIR lies in")
    flags.add_json(parser)


def run(options: argparse.Namespace) -> None:
    if options.project_dir is not None and not options.switch:
        raise UsageError("--project-dir needs `on` or `off`")
    if options.switch:
        project = None if options.project_dir is None else flags.project_dir(options.project_dir)
        with working("Catching up first"):
            state = wire.post("/v1/capture", None, on=options.switch == "on", project_dir=project)
    else:
        state = wire.get("/v1/capture")
    if options.json:
        terminal.print_json(state)
        return
    lasting = [gap for gap in state["gaps"] if gap["until"] is None]
    if state["on"]:
        print("Capture is on, except as follows." if lasting else "Capture is on.")
    for gap in lasting:
        where = f"for {gap['projectPath']}" if gap["projectPath"] else "everywhere"
        print(styled(f"Capture is off {where}, since {local_time(gap['since'])}.", "yellow"))
    if state["problem"]:
        print(styled(state["problem"], "red"))
    if state["exclude"]:
        print(styled(f"Excluded in config.toml: {', '.join(state['exclude'])}"))
    if options.switch == "off":
        print("A session that is written to from now on stays frozen at what is stored of it.")
    elif state["frozen"]:
        print(f"Frozen: {plural(state['frozen'], 'session')} written to while it was off.")
