"""The real Codex, Gemini CLI, OpenCode and Copilot CLI."""

import json
import os
import shutil

from support import cut_off
from support.cut_off import MOCK_URL
from support.npm import CACHE, install_or_skip

PACKAGES = ["@openai/codex@0.177.3", "@google/gemini-cli@0.72.0"]
PACKAGES += ["opencode-ai@1.19.5", "@github/copilot@1.0.102"]

_FOLDER = CACHE / "other-clients"


def install():
    install_or_skip(_FOLDER, *PACKAGES)


def codex(home, project, *arguments, script=(), settings=()):
    provider = f'{{name="mock", base_url="{MOCK_URL}/v1", wire_api="responses"}}'
    settings = [f"model_providers.mock={provider}", "model_provider=mock", *settings]
    options = [word for setting in settings for word in ("-c", setting)]
    trust = ["--skip-git-repo-check", "--dangerously-bypass-approvals-and-sandbox"]
    if arguments[0] == "exec":
        arguments = ["exec", *trust, "--model", "mock", *arguments[1:]]
    (home / ".codex").mkdir(parents=True, exist_ok=True)
    return _run("codex", [*options, *arguments], home, project, script, {})


def gemini(home, project, *arguments, script=()):
    environment = {
        "GEMINI_API_KEY": "dummy",
        "GOOGLE_GEMINI_BASE_URL": MOCK_URL,
        "GEMINI_CLI_TRUST_WORKSPACE": "true",
        "GEMINI_CLI_NO_RELAUNCH": "true",
    }
    options = ["--yolo", "--model", "gemini-2.5-flash"]
    return _run("gemini", [*options, *arguments], home, project, script, environment)


def opencode(home, project, *arguments, script=()):
    provider = {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": f"{MOCK_URL}/v1"}}
    settings = {"provider": {"mock": provider | {"models": {"mock": {}}}}, "model": "mock/mock"}
    environment = {
        "OPENCODE_CONFIG_CONTENT": json.dumps(settings),
        "OPENCODE_DISABLE_MODELS_FETCH": "true",
        "npm_config_fetch_retries": "0",  # it tries to fetch the types for plugins at each start
        "PWD": project,
    }
    # The package's own launcher is set up by an install script, which npm may not have run.
    program = min(_FOLDER.glob("node_modules/opencode-*-*/bin/opencode"), key=lambda p: len(str(p)))
    return _run(program, arguments, home, project, script, environment)


def copilot(home, project, *arguments, script=()):
    environment = {
        "COPILOT_OFFLINE": "true",
        "COPILOT_PROVIDER_BASE_URL": f"{MOCK_URL}/v1",
        "COPILOT_MODEL": "mock",
    }
    return _run("copilot", ["--allow-all", *arguments], home, project, script, environment)


def _run(program, arguments, home, project, script, environment):
    path = os.pathsep.join([os.path.dirname(shutil.which("node")), os.defpath])
    command = [_FOLDER / "node_modules/.bin" / program, *arguments]
    return cut_off.run(command, {"PATH": path, "HOME": home, **environment}, project, script)
