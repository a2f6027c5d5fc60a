"""Parses files in a process of its own, which gives its memory back and may crash alone."""

import subprocess
import sys
from importlib.util import find_spec

import msgspec

from recallctl.protocol.extras import install_hint
from recalld.codemap.languages import LANGUAGES
from recalld.codemap.outline import Outline
from recalld.errors import Unavailable

Source = tuple[str, bytes]  # a suffix and a content

_TIMEOUT_SECONDS = 600


def parse(sources: list[Source]) -> list[Outline | None]:
    """Return each file's outline, or None for one that the parser died of."""
    if sources and not find_spec("ast_grep_py"):
        raise Unavailable(f"the project map needs its extra: {install_hint('map')}")
    outlines: list[Outline | None] = []
    while rest := sources[len(outlines) :]:
        try:
            done = subprocess.run(
                [sys.executable, "-P", "-m", __name__],
                input=msgspec.msgpack.encode(rest),
                capture_output=True,
                timeout=_TIMEOUT_SECONDS,
            )
        except subprocess.TimeoutExpired as error:
            raise Unavailable("parsing took too long; list generated code in .gitignore") from error
        is_ready, *lines = done.stdout.split(b"\n")
        if not is_ready:
            cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise Unavailable(f"the parser of the extra `map` does not start: {cause}")
        outlines += (msgspec.json.decode(line, type=Outline) for line in lines[:-1])
        if len(outlines) < len(sources):
            outlines.append(None)
    return outlines


def _main() -> None:
    from ast_grep_py import SgRoot

    print("ready", flush=True)
    for suffix, content in msgspec.msgpack.decode(sys.stdin.buffer.read(), type=list[Source]):
        grammar, language = LANGUAGES[suffix]
        text = content.decode("utf-8-sig", "replace").replace("\r\n", "\n")
        outline = language.outline(SgRoot(text, grammar).root())
        sys.stdout.buffer.write(msgspec.json.encode(outline) + b"\n")
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    _main()
