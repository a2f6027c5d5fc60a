"""The web page. It is a client of `/v1`, like the command line; see docs/searching.md."""
