"""Limits that both the daemon and its clients enforce. `docs/api.md` states them."""

MAX_QUERY_CHARS = 100_000
MAX_WORDINGS = 8  # beside the query's own
MAX_URL_BYTES = 60_000  # the HTTP parser gives up at 65,535
MAX_BODY_BYTES = 16 << 20
MAX_BODY_NESTING = 200

URL_TOO_LONG = f"the URL is over {MAX_URL_BYTES:,} bytes; send a long text with POST /v1/search"
BODY_TOO_LARGE = f"the request is over {MAX_BODY_BYTES >> 20} MiB"
