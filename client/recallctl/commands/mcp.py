"""Serve recall's tools to an agent over MCP, on stdin and stdout.

`recallctl setup` registers this with Claude Code. Any other MCP client can run it too.

examples:
  recallctl mcp
  claude mcp add --scope user recall -- recallctl mcp
"""

import argparse


def configure(parser: argparse.ArgumentParser) -> None:
    pass


def run(options: argparse.Namespace) -> None:
    from recallctl.mcp.server import serve

    serve()
