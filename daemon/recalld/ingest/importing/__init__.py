"""Adds the transcripts in a folder, a file, a tar or a zip to this machine's archive."""
