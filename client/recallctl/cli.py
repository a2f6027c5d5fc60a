"""`recallctl`: finds the command, runs it, and turns a failure into one line and an exit code."""

from __future__ import annotations

import gc
import os
import sys

from recallctl.errors import RecallError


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
    from recallctl.parser import load_command, parse
    from recallctl.terminal import safe

    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="replace")
    try:
        options = parse(arguments)
        code: int | None = load_command(options.command).run(options)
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
    return code or 0
