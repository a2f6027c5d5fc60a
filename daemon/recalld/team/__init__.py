"""Shares masked turns with other people, and keeps theirs apart from the user's own history."""
