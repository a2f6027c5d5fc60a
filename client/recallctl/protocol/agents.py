"""The agents whose transcripts recall reads, in the order in which it names them."""


class Agent:
    """No dataclass, because each query imports this."""

    def __init__(
        self, title: str, *, root_variable: str = "", root_inside: str = "", mcp_file: str = ""
    ) -> None:
        self.title = title
        self.root_variable = root_variable  # moves its root from `~/.NAME`
        self.root_inside = root_inside  # where the root lies in the folder that the variable names
        self.mcp_file = mcp_file  # under its root; `setup` offers to add the MCP server there


# The daemon reads each with the module of its name in `recalld/transcripts/agents/`.
AGENTS = {
    "claude": Agent("Claude Code", root_variable="CLAUDE_CONFIG_DIR"),
    "codex": Agent("Codex", root_variable="CODEX_HOME", mcp_file="config.toml"),
    "gemini": Agent(
        "Gemini CLI",
        root_variable="GEMINI_CLI_HOME",
        root_inside=".gemini",
        mcp_file="settings.json",
    ),
    "cursor": Agent("Cursor", mcp_file="mcp.json"),
}
ROOT_VARIABLES = [agent.root_variable for agent in AGENTS.values() if agent.root_variable]
