"""Follows the agents' files: source to archive to index, through a single writer."""
