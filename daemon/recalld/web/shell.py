"""The one document of the page. It holds no data: its script fetches each view with a credential.

A cookie would also go to every other port of localhost, so there is none, and a browser's own
request for a URL is never signed in. It gets a 401 like any other, with this as the body.
"""

import base64
import hashlib
from functools import cache
from pathlib import Path

from fastapi import Response

HEADERS = {
    "cache-control": "no-store",
    "content-security-policy": "default-src 'none'; frame-ancestors 'none'; sandbox",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "x-dns-prefetch-control": "off",
    "x-frame-options": "DENY",
}
_STATIC = Path(__file__).with_name("static")


def shell(credential: str | None = None) -> Response:
    """Pass `credential` in answer to a sign-in link."""
    html, policy = _document()
    headers = {**HEADERS, "content-security-policy": policy}
    if not credential:
        headers["www-authenticate"] = "Bearer"
    html = html.replace("{credential}", credential or "", 1)
    return Response(html, 200 if credential else 401, headers, "text/html")


@cache
def _document() -> tuple[str, str]:
    style, script = (_joined(pattern) for pattern in ("*.css", "*.js"))
    html = (_STATIC / "shell.html").read_text("utf-8")
    policy = (
        f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(style)}; "
        "connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types views"
    )
    return html.replace("{style}", style, 1).replace("{script}", script, 1), policy


def _joined(pattern: str) -> str:
    return "\n".join(path.read_text("utf-8") for path in sorted(_STATIC.glob(pattern)))


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
