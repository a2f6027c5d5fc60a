"""The exact, compressed copy of every file. `docs/archive.md` specifies its layout."""
