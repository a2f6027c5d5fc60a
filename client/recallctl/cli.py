"""`recallctl`: finds the command, runs it, and turns a failure into one line and an exit code."""

import gc
import os
import sys

from recallctl.errors import RecallError
from recallctl.protocol import wire


def main(arguments: list[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    # A hook is never parsed: wrong usage exits 2, and that would block the user's prompt.
    if arguments[:1] == ["hook"] and not {"-h", "--help"} & set(arguments):
        from recallctl.hooking import answer_and_exit

        answer_and_exit(arguments[1] if arguments[1:] else "claude")
    code = _run(arguments)
    gc.freeze()  # spares the collection at exit, which `query` would wait for
    return code


def _run(arguments: list[str]) -> int:
    from recallctl.parser import parse
    from recallctl.protocol.text import safe

    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="replace")
    try:
        options = parse(arguments)
        code: int | None = options.run(options)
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
