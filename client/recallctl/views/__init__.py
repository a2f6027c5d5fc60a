"""Each module here prints one kind of reply as text."""
