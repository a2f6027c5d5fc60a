"""Limits that both the daemon and its clients enforce."""

MAX_QUERY_CHARS = 100_000
