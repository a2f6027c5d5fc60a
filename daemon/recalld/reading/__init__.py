"""Reads requests, sentences and choices out of turns. Also serves `why` and `digest`."""
