"""Names the caller's time zone for the daemon, which may have been started in another."""

import os
import time


def local_zone() -> str:
    name = os.environ.get("TZ", "").removeprefix(":")
    if "TZ" not in os.environ:
        name = os.path.realpath("/etc/localtime").partition("zoneinfo/")[2]
    if name and not os.path.isabs(name) and os.path.isfile(f"/usr/share/zoneinfo/{name}"):
        return name
    return time.strftime("%z")
