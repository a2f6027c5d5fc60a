"""Names a repository by its remote."""

import re


def repository_name(remote: str) -> str:
    """Make `git@host:a/b.git`, `ssh://git@host:22/a/b` and `https://host/a/b` the same."""
    address = re.sub(r"^([\w+]+://[^/]+?):\d+/", r"\1/", remote.lower())
    return re.sub(":/?", "/", re.sub(r"^(?:[\w+]+://)?(?:[^@/]+@)?|(?:\.git)?/?$", "", address))
