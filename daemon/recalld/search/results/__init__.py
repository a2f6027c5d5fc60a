"""Turns ranked turns into hits: excerpts, highlights, explanations and next steps."""
