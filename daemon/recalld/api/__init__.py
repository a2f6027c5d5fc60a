"""The HTTP API. Routes parse, call and reply; the work is done below them."""
