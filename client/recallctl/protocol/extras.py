"""The optional extras: whether one is installed, and how to install it."""

import json
import os
import shlex
import sys
from importlib.util import find_spec
from urllib.parse import unquote

_MODULES = {"map": ["ast_grep_py"], "semantic": ["huggingface_hub", "onnxruntime", "tokenizers"]}
# The environments of pipx and uv have no pip of their own.
_INSTALLERS = {
    "pipx_metadata.json": "pipx install --force",
    "uv-receipt.toml": "uv tool install --force",
}


def has_extra(extra: str) -> bool:
    return all(map(find_spec, _MODULES[extra]))


def install_hint(extra: str) -> str:
    """Return the command that installs recall as it was installed, with this extra too."""
    found = (how for name, how in _INSTALLERS.items() if os.path.exists(f"{sys.prefix}/{name}"))
    installer = next(found, shlex.join([sys.executable, "-m", "pip", "install"]))
    # uv removes an extra that is not named again.
    extras = ",".join(name for name in _MODULES if name == extra or has_extra(name))
    return f"`{installer} {shlex.quote(_requirement(extras))}`"


def _requirement(extras: str) -> str:
    """Installers record where a package came from, as PEP 610 says."""
    from importlib.metadata import distributions  # it is slow to load

    records = (found.read_text("direct_url.json") for found in distributions(name="recalld"))
    origin = json.loads(next(records, None) or "{}")
    if not (url := origin.get("url")):
        return f"recalld[{extras}]"
    if repository := origin.get("vcs_info"):
        revision = repository.get("requested_revision")
        url = f"{repository['vcs']}+{url}{f'@{revision}' if revision else ''}"
    if url.startswith("file://"):
        return f"{unquote(url.removeprefix('file://'))}[{extras}]"
    return f"recalld[{extras}] @ {url}"
