"""`recallctl`: finds the command, runs it, and turns a failure into one line and an exit code."""

from __future__ import annotations

import gc
import os
import sys

from recallctl import wire
from recallctl.errors import RecallError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def main(arguments: list[str] | None = None) -> int:
    gc.freeze()  # what Python has loaded so far is no garbage, so collections can skip it
    arguments = sys.argv[1:] if arguments is None else arguments
    # A hook is never parsed: wrong usage exits 2, and that would block the user's prompt.
    if arguments[:1] == ["hook"] and not {"-h", "--help"} & set(arguments):
        from recallctl.hooking import answer_and_exit

        answer_and_exit()
    code = _run(arguments)
    gc.freeze()  # spares the last collection, at exit
    return code


def _run(arguments: list[str]) -> int:
    from recallctl.protocol.text import safe

    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="replace")
    try:
        code = _dispatch(arguments)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader, such as `head`, has seen enough. This spares Python's last flush.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (RecallError, OSError) as error:
        print("recallctl:", " ".join(safe(str(error)).splitlines()), file=sys.stderr)
        return error.exit_code if isinstance(error, RecallError) else 1
    except KeyboardInterrupt:
        return 130
    finally:
        for warning in wire.warnings:
            print("recallctl:", safe(warning), file=sys.stderr)
    return code or 0


def _dispatch(arguments: list[str]) -> int | None:
    command: Any
    options: Any = None
    if arguments[:1] == ["query"]:
        from recallctl.commands import query as command
        from recallctl.quick_parser import QuickParser

        command.configure(quick := QuickParser())
        options = quick.parse(arguments[1:])
    if not options:
        from recallctl.parser import load_command, parse

        options = parse(arguments)
        command = load_command(options.command)
    code: int | None = command.run(options)
    return code
