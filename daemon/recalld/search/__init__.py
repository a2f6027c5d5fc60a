"""Answers from the index: question, terms, candidates, ranking, excerpts."""
