"""Each module here is a check, by its presence.

`check(facts)` yields an `ok`, `warning` or `problem` for each thing it looked at. It only reads,
and runs both in the client and in the daemon.
"""
