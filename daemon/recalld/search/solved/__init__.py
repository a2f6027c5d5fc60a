"""Finds the turn that made an error go away."""
