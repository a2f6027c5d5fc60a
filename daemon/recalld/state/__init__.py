"""`state.db`, the one database that cannot be rebuilt, and what all that is kept there shares."""
