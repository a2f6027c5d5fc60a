"""The shell's variables that a service needs, as it inherits none. No secret is among them."""

import os
import re
import shutil

from recallctl.protocol.agents import AGENTS
from recallctl.protocol.config import Config

_DOWNLOADS = re.compile(r"HF_ENDPOINT|HF_HUB_(?!.*TOKEN).*")
_PROXIES = re.compile(r"(?i)(?:https?|all|no)_proxy")
_CERTIFICATES = re.compile(
    r"SSL_CERT_(?:FILE|DIR)|(?:AWS|CURL|REQUESTS)_CA_BUNDLE|NODE_EXTRA_CA_CERTS"
)
_MODEL_KEYS = re.compile(r"(?:ANTHROPIC|CLAUDE_CODE|OPENAI|CODEX|GEMINI)_\w*(?:API_KEY|AUTH_TOKEN)")
_SYSTEM_PATH = ("/usr/local/bin", "/usr/bin", "/bin", "/usr/sbin", "/sbin")


def for_service(config: Config) -> dict[str, str]:
    wanted = (_DOWNLOADS, _PROXIES, _CERTIFICATES)
    given = {n: v for n, v in os.environ.items() if v and any(w.fullmatch(n) for w in wanted)}
    if config.memory.model_command:
        given |= _for_model(config.memory.model_command[0])
    return {name: given[name] for name in sorted(given) if not _is_secret(name, config)}


def left_out(config: Config) -> list[str]:
    """Return the names of the secrets that the service needs and will not have."""
    return [n for n in sorted(os.environ) if _is_secret(n, config) and n not in config.environment]


def _is_secret(name: str, config: Config) -> bool:
    if _PROXIES.fullmatch(name):
        return "@" in os.environ[name]
    return bool(config.memory.model_command and _MODEL_KEYS.fullmatch(name))


def _for_model(program: str) -> dict[str, str]:
    """An agent must find its login, and often `node`. The rest of PATH differs between shells."""
    found = filter(None, map(shutil.which, (os.path.expanduser(program), "node")))
    folders = [*(os.path.dirname(os.path.abspath(path)) for path in found), *_SYSTEM_PATH]
    names = (agent.root_variable for agent in AGENTS.values())
    roots = {
        name: os.path.abspath(os.path.expanduser(os.environ[name]))
        for name in names
        if os.environ.get(name) and not name.startswith("XDG_")
    }
    return roots | {"PATH": os.pathsep.join(dict.fromkeys(folders))}
