"""The agents whose transcripts recall reads, in the order in which it names them."""


class Agent:
    """No dataclass, because each query imports this."""

    def __init__(
        self,
        title: str,
        *,
        root: str = "",
        root_variable: str = "",
        root_inside: str = "",
        more_roots: tuple[str, ...] = (),
        root_patterns: tuple[str, ...] = (),
        rules_file: str = "AGENTS.md",
        is_set_up: bool = False,
    ) -> None:
        self.title = title
        self.root = root  # in the home folder, unless it is `.NAME`
        self.root_variable = root_variable  # moves its root
        self.root_inside = root_inside  # where the root lies in the folder that the variable names
        self.more_roots = more_roots  # in the home folder: where its other forms keep sessions
        self.root_patterns = root_patterns  # the same, for roots that come and go
        self.rules_file = rules_file  # which it reads by itself, in its folder and those above
        self.is_set_up = is_set_up  # `setup` offers it hooks, as `setup/other_agents.py` says


_COWORK = tuple(  # one for each task; those that it dispatches lie a level deeper
    f"{folder}/Claude/local-agent-mode-sessions/*/*/{task}/.claude"
    for folder in ("Library/Application Support", ".config")
    for task in ("local_*", "agent/local_*")
)

# The daemon reads each with the module of its name in `recalld/transcripts/agents/`.
AGENTS = {
    "claude": Agent(
        "Claude Code",
        root_variable="CLAUDE_CONFIG_DIR",
        more_roots=("Library/Developer/Xcode/CodingAssistant/ClaudeAgentConfig",),
        root_patterns=_COWORK,
        rules_file="CLAUDE.md",
    ),
    "codex": Agent(
        "Codex",
        root_variable="CODEX_HOME",
        more_roots=("Library/Developer/Xcode/CodingAssistant/codex",),
        is_set_up=True,
    ),
    "gemini": Agent(
        "Gemini CLI",
        root_variable="GEMINI_CLI_HOME",
        root_inside=".gemini",
        more_roots=(".cache/.gemini",),  # under its sandbox on macOS
        rules_file="GEMINI.md",
        is_set_up=True,
    ),
    "cursor": Agent("Cursor", is_set_up=True),
    "copilot": Agent("Copilot CLI", root_variable="COPILOT_HOME", is_set_up=True),
    "opencode": Agent(
        "OpenCode",
        root=".local/share/opencode",
        root_variable="XDG_DATA_HOME",
        root_inside="opencode",
        is_set_up=True,
    ),
    "antigravity": Agent(
        "Antigravity",
        root=".gemini/antigravity-cli",
        more_roots=(".gemini/antigravity", ".gemini/antigravity-ide"),
    ),
}
ROOT_VARIABLES = [agent.root_variable for agent in AGENTS.values() if agent.root_variable]
