"""Commands about the daemon: `status`, `doctor`, `start`, `stop` and `ui`."""

import argparse
import os
import sys
import webbrowser

from recallctl import flags, launcher
from recallctl.client import Client
from recallctl.doctor import diagnose
from recallctl.doctor.facts import gather
from recallctl.progress import wait_for_index
from recallctl.protocol.paths import Home
from recallctl.protocol.text import plural
from recallctl.terminal import print_json, styled
from recallctl.types.browsing import SignInLink
from recallctl.types.doctor import Diagnosis
from recallctl.views.status import report_status

_COLOURS = {"ok": "green", "warning": "yellow", "problem": "red"}


def configure_status(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--wait", action="store_true", help="return once everything is archived and indexed"
    )
    flags.add_json(parser)


def run_status(options: argparse.Namespace) -> None:
    """Show counts, sizes, what is pending, and any problems.

    examples:
      recallctl status
      recallctl status --wait --json
    """
    report_status(wait_for_index() if options.wait else Client().status(), options.json)


def configure_doctor(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--project-dir", metavar="DIR", help="whose settings count (default: the current folder)"
    )
    flags.add_json(parser)


def run_doctor(options: argparse.Namespace) -> int:
    """Look for problems, and say how to fix each.

    It works with the daemon down, never starts it, and changes nothing. It exits 1 on a problem.

    examples:
      recallctl doctor
      recallctl doctor --json
    """
    diagnosis = diagnose(gather(Home(), flags.project_dir(options.project_dir)))
    if options.json:
        print_json(diagnosis)
    else:
        _print_diagnosis(diagnosis)
    return 0 if diagnosis.healthy else 1


def _print_diagnosis(diagnosis: Diagnosis) -> None:
    width = max(len(finding.check) for finding in diagnosis.findings)
    for finding in diagnosis.findings:
        level = styled(finding.level.ljust(7), _COLOURS[finding.level])
        print(level, styled(finding.check.ljust(width), "bold"), styled(finding.message))
        if finding.fix:
            print(" " * (8 + width), styled(f"fix: {finding.fix}", "cyan"))
    problems = sum(finding.level == "problem" for finding in diagnosis.findings)
    print(f"\n{plural(problems, 'problem')}." if problems else "\nNo problems.")


def configure_start(parser: argparse.ArgumentParser) -> None:
    flags.add_json(parser)


def run_start(options: argparse.Namespace) -> None:
    """Start the daemon, unless it is running. Other commands do this when they need it.

    examples:
      recallctl start
    """
    endpoint = launcher.ensure_running(Home())
    if options.json:
        print_json({"running": True, **endpoint})
    else:
        print(f"The daemon is running: pid {endpoint['pid']}, http://127.0.0.1:{endpoint['port']}")


def configure_stop(parser: argparse.ArgumentParser) -> None:
    flags.add_json(parser)


def run_stop(options: argparse.Namespace) -> None:
    """Stop the daemon. Nothing is archived until it runs again.

    examples:
      recallctl stop
    """
    stopped = launcher.stop(Home())
    if options.json:
        print_json({"running": False, "stopped": stopped})
    else:
        print("Stopped the daemon." if stopped else "The daemon was not running.")


def configure_ui(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--no-browser", action="store_true", help="only print the link")
    flags.add_json(parser)


def run_ui(options: argparse.Namespace) -> None:
    """Open the web page, to search and read history in a browser.

    The link that it prints signs one browser in, once, within five minutes. That browser stays
    signed in until the daemon stops.

    examples:
      recallctl ui
      recallctl ui --no-browser
    """
    offer_link(Client().sign_in_link(), options.json, not options.no_browser)


def offer_link(link: SignInLink, wants_json: bool, with_browser: bool) -> None:
    if wants_json:
        print_json(link)
    else:
        print(link.url)
    sys.stdout.flush()
    if with_browser and _has_browser() and webbrowser.open(link.url):
        return
    start = "No browser could be opened. " if with_browser else ""
    minutes = link.seconds // 60
    print(f"{start}Open this link within {minutes} minutes; it works once.", file=sys.stderr)


def _has_browser() -> bool:
    """Without a screen, Python would spend the link on a text browser, which cannot use it."""
    return sys.platform == "darwin" or any(
        os.environ.get(name) for name in ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY")
    )
