"""Adds up tokens, and estimates their cost."""
