"""Rebuilds the versions of a file from what history shows of it, for `cat`."""
