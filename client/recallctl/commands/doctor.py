"""Look for problems, and say how to fix each.

Works with the daemon down, never starts it, and changes nothing. Exits 1 on a problem.

examples:
  recallctl doctor
  recallctl doctor --json
"""

import argparse

import msgspec

from recallctl import flags
from recallctl.doctor import diagnose
from recallctl.doctor.facts import gather
from recallctl.protocol.paths import Home
from recallctl.protocol.text import plural
from recallctl.terminal import print_json, styled
from recallctl.types.doctor import Diagnosis

_COLOURS = {"ok": "green", "warning": "yellow", "problem": "red"}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--project-dir", metavar="DIR", help="whose settings count (default: the current folder)"
    )
    flags.add_json(parser)


def run(options: argparse.Namespace) -> int:
    diagnosis = diagnose(gather(Home(), flags.project_dir(options.project_dir)))
    if options.json:
        print_json(msgspec.to_builtins(diagnosis))
    else:
        _print(diagnosis)
    return 0 if diagnosis.healthy else 1


def _print(diagnosis: Diagnosis) -> None:
    width = max(len(finding.check) for finding in diagnosis.findings)
    for finding in diagnosis.findings:
        level = styled(finding.level.ljust(7), _COLOURS[finding.level])
        print(level, styled(finding.check.ljust(width), "bold"), styled(finding.message))
        if finding.fix:
            print(" " * (8 + width), styled(f"fix: {finding.fix}", "cyan"))
    problems = sum(finding.level == "problem" for finding in diagnosis.findings)
    print(f"\n{plural(problems, 'problem')}." if problems else "\nNo problems.")
