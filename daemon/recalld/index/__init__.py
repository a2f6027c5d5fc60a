"""The disposable SQLite index: its schema, what goes into it, and how text becomes terms."""
