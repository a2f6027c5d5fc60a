"""Answers an agent's hooks: one module for what each event injects."""
