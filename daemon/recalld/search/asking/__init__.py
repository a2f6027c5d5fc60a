"""Reads a question: its terms, intent, time words and spelling."""
