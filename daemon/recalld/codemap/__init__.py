"""The project map: what each source file is for, what it imports, and how much it matters."""
