"""How another program, with its own PATH and environment, runs this installation."""

import os
import sys
import sysconfig

from recallctl.protocol.paths import Home

_FOLDER_VARIABLES = ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME")
VARIABLES = ("RECALL_HOME", "RECALL_PORT", *_FOLDER_VARIABLES)  # all that `environment` may give


def command(name: str) -> list[str]:
    """Return the words that run `recallctl` or `recalld`."""
    script = os.path.join(sysconfig.get_path("scripts"), name)
    # -P: a folder of that name in the user's project must not be run in its place.
    return [script] if os.access(script, os.X_OK) else [sys.executable, "-P", "-m", name]


def environment(home: Home) -> dict[str, str]:
    """Return the variables that lead to the same daemon as ours do."""
    names = ["RECALL_PORT", *([] if home.chosen else _FOLDER_VARIABLES)]
    inherited = {name: os.environ[name] for name in names if os.environ.get(name)}
    return {"RECALL_HOME": home.chosen, **inherited} if home.chosen else inherited
