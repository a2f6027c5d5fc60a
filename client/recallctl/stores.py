"""What `sync init` and `team join` tell the daemon about a store."""

import os
from collections.abc import Mapping

from recallctl.errors import UsageError
from recallctl.protocol.paths import PathLike, full_path

EVERY_SECONDS = 300
_VARIABLES = (
    "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "AWS_REGION",
    "AWS_DEFAULT_REGION",
    "AWS_ENDPOINT_URL",
    "AWS_ENDPOINT_URL_S3",
)


def store_parameters(
    target: PathLike, key: PathLike, every: int, environment: Mapping[str, str] | None = None
) -> dict[str, object]:
    """The caller's variables go along, because the daemon may have been started without them."""
    target, variables = os.fspath(target), os.environ if environment is None else environment
    if not (target and os.fspath(key)):  # an unset shell variable must not mean the current folder
        raise UsageError("the target and the key must not be empty")
    return {
        "target": target if "://" in target else full_path(target),
        "key": full_path(key),
        "every": every,
        "environment": {name: variables[name] for name in _VARIABLES if name in variables},
    }
