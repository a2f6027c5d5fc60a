"""The commands, in the order of `--help`, each with the module here that holds it.

That module has `configure_NAME(parser)`, which adds the arguments, and `run_NAME(options)`, which
returns an exit code or None for 0. The docstring of `run_NAME` is the help, with examples.
Modules are named and not imported, so that `query` loads only its own.
"""

COMMANDS = {
    "query": "query",
    "ask": "ask",
    "sessions": "reading",
    "show": "reading",
    "resume": "reading",
    "pick": "pick",
    "why": "reading",
    "digest": "reading",
    "cat": "recovering",
    "commands": "recovering",
    "usage": "recovering",
    "memory": "memory",
    "project": "projects",
    "status": "daemon",
    "doctor": "daemon",
    "start": "daemon",
    "stop": "daemon",
    "ui": "daemon",
    "capture": "archive",
    "restore": "archive",
    "import": "archive",
    "check": "archive",
    "reindex": "archive",
    "forget": "forget",
    "secrets": "secrets",
    "sync": "sharing",
    "team": "sharing",
    "setup": "setup",
    "hook": "setup",
    "mcp": "setup",
    "completion": "setup",
    "demo": "demo",
}
