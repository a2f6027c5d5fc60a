"""Each view takes a `Visit`, asks the API, and returns HTML."""
