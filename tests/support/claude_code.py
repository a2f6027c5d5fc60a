"""The real Claude Code client."""

import os

from support import cut_off
from support.npm import CACHE, install_or_skip

VERSION = "2.1.358"

_FOLDER = CACHE / f"claude-code-{VERSION}"


def install():
    install_or_skip(_FOLDER, f"@anthropic-ai/claude-code@{VERSION}")


class ClaudeCode:
    """Its root is `home/.claude`. `path` goes before the system's folders on its PATH."""

    def __init__(self, home, project, path=()):
        self.project = project
        self.environment = {
            "PATH": os.pathsep.join([*map(str, path), os.defpath]),
            "HOME": home,
            "ANTHROPIC_API_KEY": "dummy",
            "ANTHROPIC_BASE_URL": cut_off.MOCK_URL,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }
        (home / ".claude.json").write_text('{"hasCompletedOnboarding":true}')

    def run(self, *arguments, script=(), input=""):
        command = [_FOLDER / "node_modules/.bin/claude", *arguments]
        return cut_off.run(command, self.environment, self.project, script, input)
