"""Each module here is a command, by its presence.

Its docstring is its help, with examples. `configure(parser)` adds its arguments, and
`run(options)` does it, returning an exit code or None for 0.
"""
