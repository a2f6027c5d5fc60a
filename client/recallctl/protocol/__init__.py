"""What the daemon shares with its clients. With `types` and `errors`, all that it imports."""
