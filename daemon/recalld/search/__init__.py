"""Answers a question: terms, candidates, ranking, excerpts."""
