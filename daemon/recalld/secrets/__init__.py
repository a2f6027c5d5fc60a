"""Finds secrets in text, masks them, and keeps track of those that were seen."""
