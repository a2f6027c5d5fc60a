"""The MCP server. Importing the SDK takes a second or two, so only `recallctl mcp` does."""
