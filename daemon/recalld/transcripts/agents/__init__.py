"""The agents besides Claude Code. Each module defines a `FORMAT` and is found by its presence."""
