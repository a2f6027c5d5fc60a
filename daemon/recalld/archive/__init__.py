"""The exact, compressed copy of every file. `docs/formats.md` specifies its layout."""
