"""Requests to an S3 bucket: signed, retried as the service asks, and explained when they fail.

botocore signs them. Its client and obstore's both hide `Retry-After`, so httpx sends them.
"""

import os
import random
import re
import ssl
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from email.utils import parsedate_to_datetime
from itertools import count
from typing import NamedTuple
from urllib.parse import quote, urlencode, urlsplit
from urllib.request import getproxies, proxy_bypass
from xml.etree import ElementTree

import httpx
import truststore
from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from recalld.errors import StoreError
from recalld.sync.settings import Target

RETRIES = 3  # after a failure, which mostly lasts, and the next pass tries again
RETRIES_WHEN_THROTTLED = 5
MAX_WAIT_SECONDS = 60  # for one request; a longer wait is left to a later pass
_FAILURE_WAIT_SECONDS, _THROTTLED_WAIT_SECONDS = 0.1, 1.0  # at first; they double each time
_RETRY_WITHIN_SECONDS = 15  # a request that took longer to fail is not tried again
_REPLY_SECONDS = 600
_MAX_REPLY_BYTES = 32 << 20

_THROTTLED = (429, 503)
_PASSING = (408, 500, 502, 504)
_NOT_IMPLEMENTED = 501  # some stores number their objects' versions, and keep only the last
_WRONG_REGION = ("PermanentRedirect", "AuthorizationHeaderMalformed")
_NO_VERSIONS = (
    "the credentials may not delete them. Allow s3:ListBucketVersions and "
    "s3:DeleteObjectVersion, and lift any object lock"
)

_quiet_until: dict[str, float] = {}  # by endpoint; a wait holds for every thread, and every pass


class Version(NamedTuple):
    name: str
    id: str


class _Reply(NamedTuple):
    status: int
    headers: httpx.Headers
    body: bytes

    @property
    def code(self) -> str:
        """Nothing else of an error is repeated, as it may quote the credentials."""
        found = self.status >= 300 and re.search(rb"<Code>([A-Za-z.]{1,60})</Code>", self.body)
        return found[1].decode() if found else ""


class Refused(StoreError):
    """The credentials are wrong, or may not do this."""


class Bucket:
    def __init__(
        self, target: Target, stopping: threading.Event, setup: str, on_request: Callable[[], None]
    ) -> None:
        """`setup` is the command that stores new settings. `on_request` may refuse one."""
        self.is_versioned = False  # as far as the objects that were read or written show
        self._target, self._stopping, self._setup = target, stopping, setup
        self._on_request = on_request
        self._name, prefix = target.bucket_and_prefix
        self._prefix = prefix and f"{prefix}/"
        secrets = target.access_key_id, target.secret_access_key, target.session_token or None
        self._signer = S3SigV4Auth(Credentials(*secrets), "s3", target.region)
        self._http = _client(target.endpoint)
        weakref.finalize(self, self._http.close)

    def folders(self, prefix: str) -> list[str]:
        listed = self._entries(prefix, {"list-type": "2", "delimiter": "/"})
        return [
            self._own(e, "Prefix").removesuffix("/") for e in listed if _is(e, "CommonPrefixes")
        ]

    def names(self, prefix: str) -> list[str]:
        """Leave out empty objects."""
        listed = (e for e in self._entries(prefix, {"list-type": "2"}) if _is(e, "Contents"))
        return [self._own(entry, "Key") for entry in listed if _text(entry, "Size") != "0"]

    def get(self, name: str, limit: int) -> bytes | None:
        """Stop reading soon after `limit` bytes."""
        reply = self._request("GET", name, tolerated=404, limit=limit)
        return None if reply.status == 404 else reply.body

    def put(self, name: str, data: bytes, for_others: bool) -> None:
        self._request("PUT", name, data=data)

    def delete(self, name: str, version: str = "") -> None:
        self._request("DELETE", name, {"versionId": version} if version else {}, tolerated=404)

    def delete_versions(self, prefix: str, is_wanted: Callable[[str], bool]) -> int:
        try:
            old = [version for version in self._old_versions(prefix) if is_wanted(version.name)]
            for version in old:
                self.delete(*version)
        except StoreError as error:
            why = _NO_VERSIONS if isinstance(error, Refused) else error
            kept = f"{self._target.url} may keep old versions of what was deleted"
            raise StoreError(f"{kept}: {why}") from None
        return len(old)

    def _old_versions(self, prefix: str) -> list[Version]:
        """Markers of deletion come last: an object would come back if its marker went first."""
        entries = list(self._entries(prefix, {"versions": ""}, tolerated=_NOT_IMPLEMENTED))
        hidden = [e for e in entries if _is(e, "Version") and _text(e, "IsLatest") == "false"]
        markers = [entry for entry in entries if _is(entry, "DeleteMarker")]
        return [Version(self._own(e, "Key"), _text(e, "VersionId")) for e in hidden + markers]

    def _entries(
        self, prefix: str, query: dict[str, str], tolerated: int = 0
    ) -> Iterator[ElementTree.Element]:
        query = query | {"prefix": self._prefix + (prefix and f"{prefix}/")}
        while (reply := self._request("GET", "", query, tolerated=tolerated)).status != tolerated:
            page = ElementTree.Element("")
            with suppress(ElementTree.ParseError, LookupError, ValueError):
                page = ElementTree.fromstring(reply.body)
            following = query | _place_after(page)
            is_last = _text(page, "IsTruncated") != "true"
            # Taking another server's page for an empty list would look like a loss.
            if not page.tag.endswith("Result") or (following == query and not is_last):
                raise StoreError(f"{self._target.endpoint} sent no sound list; is it an S3 store?")
            yield from page
            if is_last:
                return
            query = following

    def _own(self, entry: ElementTree.Element, field: str) -> str:
        name = _text(entry, field).removeprefix(self._prefix)
        if {"", ".", ".."} & set(name.removesuffix("/").split("/")) and name:
            foreign = "a foreign object whose name is no plain path"
            raise StoreError(f"{self._target.url} holds {foreign}; delete it")
        return name

    def _request(
        self,
        method: str,
        name: str,
        query: dict[str, str] | None = None,
        data: bytes = b"",
        tolerated: int = 0,
        limit: int = _MAX_REPLY_BYTES,
    ) -> _Reply:
        url = f"{self._target.endpoint}/{self._name}{name and '/' + quote(self._prefix + name)}"
        url += f"?{urlencode(query, quote_via=quote)}" if query else ""
        reply = self._persist(lambda: self._send(method, url, data, limit))
        if reply.status >= 300 and (reply.status != tolerated or reply.code == "NoSuchBucket"):
            raise self._failure(reply)
        self.is_versioned |= "x-amz-version-id" in reply.headers
        return reply

    def _persist(self, send: Callable[[], _Reply]) -> _Reply:
        """Back off exponentially, with jitter, and never ask sooner than the service said."""
        started, endpoint, pause = time.monotonic(), self._target.endpoint, 0.0
        for tries in count():
            self._wait(pause, started)
            try:
                reply = send()
            except httpx.HTTPError as error:
                if tries >= RETRIES or time.monotonic() - started > _RETRY_WITHIN_SECONDS:
                    raise StoreError(_why_unreachable(endpoint, error)) from None
                first = _FAILURE_WAIT_SECONDS
            else:
                is_throttled = reply.status in _THROTTLED
                if not (is_throttled or reply.status in _PASSING or reply.code == "RequestTimeout"):
                    break
                if asked := _seconds_in(reply.headers.get("retry-after", "")):
                    _quiet_until[endpoint] = time.monotonic() + asked
                if tries >= (RETRIES_WHEN_THROTTLED if is_throttled else RETRIES):
                    break
                is_slow = is_throttled and not asked
                first = _THROTTLED_WAIT_SECONDS if is_slow else _FAILURE_WAIT_SECONDS
            pause = first * 2**tries * random.uniform(0.5, 1)
        return reply

    def _wait(self, seconds: float, started: float) -> None:
        endpoint = self._target.endpoint
        quiet_until = _quiet_until.get(endpoint, 0)
        asked = quiet_until - time.monotonic()
        if asked > 0 and quiet_until - started > MAX_WAIT_SECONDS:
            raise StoreError(
                f"{endpoint} is busy, and asks for {asked:.0f} seconds without requests"
            )
        self._stopping.wait(max(seconds, asked))

    def _send(self, method: str, url: str, data: bytes, limit: int) -> _Reply:
        self._signer.add_auth(signed := AWSRequest(method, url, data=data))
        self._on_request()
        request = self._http.build_request(method, url, content=data, headers=dict(signed.headers))
        body, deadline = bytearray(), time.monotonic() + _REPLY_SECONDS
        with closing(self._http.send(request, stream=True)) as reply:
            for chunk in reply.iter_raw():
                body += chunk
                if len(body) > limit:
                    break
                if time.monotonic() > deadline:
                    raise httpx.ReadTimeout("the reply only trickles in")
        return _Reply(reply.status_code, reply.headers, bytes(body))

    def _failure(self, reply: _Reply) -> StoreError:
        endpoint, url, code = self._target.endpoint, self._target.url, reply.code
        cause = code or f"{reply.status} {httpx.codes.get_reason_phrase(reply.status)}".strip()
        again = f"and run `recallctl {self._setup}`"
        region = _region_in(reply)
        if reply.status in (301, 307) or (code in _WRONG_REGION and region):
            return StoreError(
                f"the bucket {self._name} is not in the region {self._target.region}; "
                f"set AWS_REGION to {region or 'its region'}, {again}"
            )
        if code == "NoSuchBucket":
            return StoreError(f"{endpoint} has no bucket {self._name}; create it")
        if code == "RequestTimeTooSkewed":
            return StoreError(f"{endpoint} says that this computer's clock is wrong; set it")
        if code == "InvalidObjectState":
            return StoreError(
                f"an object of {url} is in cold storage, such as Glacier; restore it there, "
                "and keep the bucket's lifecycle rules from moving recall's objects"
            )
        if reply.status in (401, 403) or code in ("ExpiredToken", "InvalidToken"):
            return Refused(
                f"{endpoint} refused the credentials for {url} ({cause}); "
                f"set the right AWS_* variables, {again}"
            )
        if reply.status in _THROTTLED:
            return StoreError(f"{endpoint} is busy ({cause}); the next pass goes on from here")
        return StoreError(f"{endpoint} failed a request for {url} ({cause})")


def _client(endpoint: str) -> httpx.Client:
    """Left to itself, httpx fails on any proxy that it cannot use, even if it need not."""
    proxy = _proxy_for(endpoint)
    bundle = os.environ.get("AWS_CA_BUNDLE") or os.environ.get("SSL_CERT_FILE")
    try:
        trust = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        if bundle:
            trust.load_verify_locations(bundle)
    except OSError as error:
        raise StoreError(f"cannot read the certificates in {bundle}: {error}") from None
    try:
        return httpx.Client(
            verify=trust,
            proxy=proxy or None,
            trust_env=False,
            headers={"accept-encoding": "identity"},
            timeout=httpx.Timeout(60, connect=5),
        )
    except (ValueError, ImportError, httpx.InvalidURL):
        raise StoreError(f"the proxy for {endpoint} must be http(s)://HOST[:PORT]") from None


def _proxy_for(endpoint: str) -> str:
    address, proxies = urlsplit(endpoint), getproxies()
    proxy = proxies.get(address.scheme) or proxies.get("all")
    if not proxy or proxy_bypass(address.netloc):
        return ""
    return proxy if "://" in proxy else f"http://{proxy}"


def _why_unreachable(endpoint: str, error: httpx.HTTPError) -> str:
    if "certificate" in str(error).lower():
        return (
            f"the certificate of {endpoint} is not trusted; "
            "name its authority in SSL_CERT_FILE, under [environment] in config.toml"
        )
    way = " through the proxy" if _proxy_for(endpoint) else ""
    return f"cannot reach {endpoint}{way}, or it is no S3 store"


def _seconds_in(retry_after: str) -> float:
    """It is a number or a date. More than an hour is taken for a mistake."""
    with suppress(ValueError):
        if retry_after.strip().isdecimal():
            return min(float(retry_after), 3600)
        return max(0, min(parsedate_to_datetime(retry_after).timestamp() - time.time(), 3600))
    return 0


def _region_in(reply: _Reply) -> str:
    named = re.search(rb"<Region>([^<]*)", reply.body)
    region = reply.headers.get("x-amz-bucket-region") or (
        named[1].decode("latin-1") if named else ""
    )
    return region if re.fullmatch("[a-z0-9-]{1,30}", region) else ""


def _place_after(page: ElementTree.Element) -> dict[str, str]:
    places = {
        "continuation-token": _text(page, "NextContinuationToken"),
        "key-marker": _text(page, "NextKeyMarker"),
        "version-id-marker": _text(page, "NextVersionIdMarker"),
    }
    return {name: value for name, value in places.items() if value}


def _is(element: ElementTree.Element, name: str) -> bool:
    return element.tag.rpartition("}")[2] == name


def _text(element: ElementTree.Element, name: str) -> str:
    return element.findtext(f"{{*}}{name}", "")
