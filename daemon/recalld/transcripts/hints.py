"""Clues to a working folder, for formats that hold only a hash or a mangled name of it."""

import posixpath
import re

_PATH = re.compile(r"""(?:(?<=")|(?<=- ))(/[^"\\]{1,400})|(?<=[\s'=(`])(/[^\s"'\\`)]{1,400})""")


def folders_named_in(head: bytes) -> list[str]:
    """Return each absolute path in a transcript's first bytes, and every folder above one."""
    found: dict[str, None] = {}
    for match in _PATH.finditer(head.decode(errors="replace")):
        path = posixpath.normpath(match[0])
        while path not in found and path.strip("/"):
            found[path], path = None, posixpath.dirname(path)
    return list(found)
