"""Words and sentences. Nothing here reads a file or a database."""
