"""Reads the past from the index and the archive: sessions, turns, edits, commits and scopes."""
