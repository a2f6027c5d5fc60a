"""Promotion: from what is recalled on request to what the agent reads without asking.

recall writes to the user's files only inside its own block, and only what a diff has shown.
"""
