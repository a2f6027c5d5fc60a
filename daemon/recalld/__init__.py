"""The recall daemon. Internal: programs use `recallctl.Client` or the HTTP API."""
