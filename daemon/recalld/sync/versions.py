"""Deletes the old versions that a versioned bucket keeps. obstore has no calls for them."""

from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import quote, urlencode
from xml.etree import ElementTree

import httpx
from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from recalld.errors import StoreError
from recalld.sync.settings import Target

_NOT_IMPLEMENTED = 501  # some stores number their objects' versions, and keep only the last


class Version(NamedTuple):
    name: str
    id: str


class Versions:
    def __init__(self, target: Target) -> None:
        self.requests = 0
        self._target = target
        bucket, prefix = target.bucket_and_prefix
        self._bucket, self._prefix = f"{target.endpoint}/{bucket}", prefix and f"{prefix}/"
        secrets = target.access_key_id, target.secret_access_key, target.session_token or None
        self._signer = S3SigV4Auth(Credentials(*secrets), "s3", target.region)
        self._http = httpx.Client(timeout=httpx.Timeout(60, connect=5))

    def old(self, prefix: str) -> list[Version]:
        """Markers of deletion come last: an object would come back if its marker went first."""
        entries = [entry for page in self._pages(prefix) for entry in page]
        hidden = [e for e in entries if _is(e, "Version") and _text(e, "IsLatest") == "false"]
        markers = [entry for entry in entries if _is(entry, "DeleteMarker")]
        return [
            Version(_text(entry, "Key").removeprefix(self._prefix), _text(entry, "VersionId"))
            for entry in hidden + markers
        ]

    def delete(self, version: Version) -> None:
        self._request("DELETE", f"/{quote(self._prefix + version.name)}", versionId=version.id)

    def close(self) -> None:
        self._http.close()

    def _pages(self, prefix: str) -> Iterator[ElementTree.Element]:
        query = {"versions": "", "prefix": f"{self._prefix}{prefix}/"}
        while (reply := self._request("GET", "", **query)).status_code != _NOT_IMPLEMENTED:
            try:
                page = ElementTree.fromstring(reply.content)
            except ElementTree.ParseError:
                raise self._failure("its list of them cannot be read") from None
            yield page
            if _text(page, "IsTruncated") != "true":
                return
            query["key-marker"] = _text(page, "NextKeyMarker")
            query["version-id-marker"] = _text(page, "NextVersionIdMarker")

    def _request(self, method: str, path: str, **query: str) -> httpx.Response:
        url = f"{self._bucket}{path}?{urlencode(query, quote_via=quote)}"
        self._signer.add_auth(signed := AWSRequest(method, url))
        self.requests += 1
        try:
            reply = self._http.request(method, url, headers=dict(signed.headers.items()))
        except httpx.HTTPError:
            raise self._failure(f"{self._target.endpoint} cannot be reached") from None
        if reply.status_code in (401, 403):
            raise self._failure(
                "the credentials may not delete them. Allow s3:ListBucketVersions and "
                "s3:DeleteObjectVersion, and lift any object lock"
            )
        if not (reply.is_success or (method, reply.status_code) == ("GET", _NOT_IMPLEMENTED)):
            raise self._failure(f"a request for them failed ({reply.status_code})")
        return reply

    def _failure(self, why: str) -> StoreError:
        return StoreError(f"{self._target.url} may keep old versions of what was deleted: {why}")


def _is(element: ElementTree.Element, name: str) -> bool:
    return element.tag.rpartition("}")[2] == name


def _text(element: ElementTree.Element, name: str) -> str:
    return element.findtext(f"{{*}}{name}", "")
