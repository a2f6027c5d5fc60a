"""Promotion: from what is recalled on request to what the agent reads without asking."""
