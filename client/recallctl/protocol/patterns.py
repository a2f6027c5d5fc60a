"""The user's patterns in `config.toml`. One that cannot do its job is a ValueError, with why."""

import os
import re
from typing import Any

_HOME = re.compile(r"^(?:\$HOME|\$\{HOME\})(?=[/\\]|$)")
_USER = re.compile(r"\$USER\b|\$\{USER\}")
_NO_FOLDER = {
    r"^~": "there is no such user; for your home folder, write ~/",
    r"\$[{A-Za-z_]|%\w+%": "the daemon has no variables but $HOME and $USER; write the folder out",
    r"^[\w+]+://|^[\w.-]+@[\w.-]+:": "it is an address; name the folder of the clone",
    r"[,;] *[~/]": "it names several folders; write each as a string of its own",
    r"^!": "there are no exceptions to a rule",
    r"\{[^{}]*,[^{}]*\}": "braces are not expanded; write one rule for each folder",
    r"^\^|\$$": "it is a glob, not a regular expression",
    r"^\.?$|^\.\.(?:/|$)": "the daemon has no current folder; begin with / or ~/",
    r"[\0-\x1f]": "it holds a control character; put a path with backslashes in single quotes",
}

_ORDINARY = (
    "We moved 3 of the 12 jobs to a Quick Fix queue, because it was simple; see step 2 of README."
)

# Python's classes cover every script, and RE2's cover ASCII alone.
_CLASSES = {r"\w": r"\pL\pN_", r"\d": r"\p{Nd}", r"\s": r"\s\v\pZ"}
_REGEX_PART = re.compile(r"\\u[0-9a-fA-F]{4}|\\.|\[\^?\]?|\{,(?=\d+\})|.", re.S)


def folder_glob(rule: str) -> str:
    """Return an `exclude` rule as a glob. One that is not absolute matches at any depth."""
    written = _HOME.sub("~", rule.strip()).replace("\\", "/")
    written = _USER.sub(lambda _: os.path.basename(os.path.expanduser("~")), written)
    glob = os.path.normpath(os.path.expanduser(written))
    is_absolute = glob[0] == "/" or glob[1:2] == ":"
    is_literal = is_absolute and (os.path.isdir(glob) or glob.startswith("//"))
    for sign, reason in _NO_FOLDER.items():
        if not is_literal and re.search(sign, written if "://" in written else glob):
            raise ValueError(f"it can match no folder: {reason}")
    glob = glob.removesuffix("/**") or "/"
    return glob if is_absolute or glob[0] == "*" else f"*/{glob}"


def secret_regex(pattern: str) -> Any:
    """Compile a `secret_patterns` entry with RE2, whose time grows only as the text does."""
    import re2  # few users have a pattern

    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(_as_re2(pattern), options)
    except re2.error as error:
        reason = os.fsdecode(error.args[0])
        if re.search(r"\(\?<?[=!]", pattern):
            reason = "there is no looking around; put (?P<secret>...) around what is to be masked"
        raise ValueError(reason) from None


def check_secret_pattern(pattern: str) -> None:
    """Saved notes are masked for good, so a slip that matches ordinary text must not get there."""
    found = [match[0] for match in secret_regex(pattern).finditer(_ORDINARY) if match[0]]
    if len(found) > 2 or sum(map(len, found)) > len(_ORDINARY) / 3:
        raise ValueError(f"it would mask ordinary text, such as {found[0][:20]!r}")


def _as_re2(pattern: str) -> str:
    """Keep the meaning of what both engines accept, but read differently."""
    parts, is_in_set = [], False
    for part in _REGEX_PART.findall(pattern):
        if part in _CLASSES:
            part = _CLASSES[part] if is_in_set else f"[{_CLASSES[part]}]"
        elif part.startswith(r"\u") and len(part) > 2:
            part = rf"\x{{{part[2:]}}}"
        elif is_in_set:
            is_in_set = not part.endswith("]") or part[0] == "\\"
        else:
            is_in_set = part[0] == "["
            part = {r"\Z": r"\z", "{,": "{0,", "$": "(?m:$)"}.get(part, part)
        parts.append(part)
    return "".join(parts)
