"""Installs recall into Claude Code and the service manager, and takes it out again."""
