"""What S3 answers when something is amiss, from a scripted server on loopback."""

import shutil
import ssl
import subprocess
import threading
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from time import time

import pytest

from recalld.errors import BadObject, StoreError
from recalld.sync import bucket
from recalld.sync.settings import Target
from recalld.sync.store import MAX_OBJECT_BYTES, Store


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.asked.append(self.path)
        script = self.server.script
        status, body, *headers = script.pop(0) if script[1:] else script[0]
        self.send_response(status)
        for header in [*headers, f"Content-Length: {len(body)}"]:
            self.send_header(*header.split(": ", 1))
        self.end_headers()
        self.wfile.write(body.encode())

    do_PUT = do_DELETE = do_GET

    def log_message(self, *_):
        pass


class Waits(threading.Event):
    """Notes how long the store means to wait."""

    def __init__(self):
        super().__init__()
        self.seconds = []

    def wait(self, timeout=None):
        self.seconds += [timeout] if timeout > 0 else []


class Server(ThreadingHTTPServer):
    """Its last answer is repeated."""

    def store(self, *script, endpoint=None):
        self.script, self.asked, self.waits = list(script), [], Waits()
        target = Target("s3://shop/p", endpoint or self.url, "us-east-1", "id", "hunter2")
        return Store(target, self.waits, "sync init")

    @property
    def url(self):
        return f"http://127.0.0.1:{self.server_port}"

    def handle_error(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(bucket, "_quiet_until", {})
    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def error(code, more=""):
    return f"<Error><Code>{code}</Code><Message>hunter2</Message>{more}</Error>"


def page(*keys, following=""):
    listed = "".join(f"<Contents><Key>{key}</Key><Size>1</Size></Contents>" for key in keys)
    listed += f"<IsTruncated>{str(bool(following)).lower()}</IsTruncated>"
    listed += f"<NextContinuationToken>{following}</NextContinuationToken>"
    return 200, f'<ListBucketResult xmlns="urn:s3">{listed}</ListBucketResult>'


@pytest.mark.parametrize(
    ("reply", "cause", "requests"),
    [
        ((301, "", "x-amz-bucket-region: eu-west-1"), "set AWS_REGION to eu-west-1", 1),
        ((301, error("PermanentRedirect")), "is not in the region us-east-1", 1),
        ((400, error("AuthorizationHeaderMalformed", "<Region>auto</Region>")), "N to auto", 1),
        ((403, error("InvalidObjectState")), "is in cold storage", 1),
        ((403, error("RequestTimeTooSkewed")), "clock is wrong", 1),
        ((403, error("AccessDenied")), "refused the credentials for s3://shop/p (AccessD", 1),
        ((400, error("ExpiredToken")), "refused the credentials", 1),
        ((404, error("NoSuchBucket")), "has no bucket shop", 1),
        ((500, error("InternalError")), "failed a request for s3://shop/p (InternalError)", 4),
        ((503, error("SlowDown")), "is busy (SlowDown)", 6),
        ((429, "", "Retry-After: 600"), "seconds without requests", 1),
    ],
)
def test_a_failure_names_its_cause(server, reply, cause, requests):
    with pytest.raises(StoreError) as raised:
        server.store(reply).get("a")
    assert cause in str(raised.value) and "hunter2" not in str(raised.value)
    assert len(server.asked) == requests


def test_a_throttled_request_backs_off_and_then_succeeds(server):
    server.store(*[(503, error("SlowDown"))] * 3, (200, "")).put("a", b"1")
    assert len(server.asked) == 4
    assert all(2**n / 2 <= wait <= 2**n for n, wait in enumerate(server.waits.seconds))


@pytest.mark.parametrize("as_date", [False, True])
def test_no_request_comes_sooner_than_the_service_asked(server, as_date):
    asked = formatdate(time() + 50, usegmt=True) if as_date else 50
    assert server.store((429, "", f"Retry-After: {asked}"), (200, "1")).get("a") == b"1"
    [wait] = server.waits.seconds
    assert 20 < wait <= 50
    server.store((200, "")).put("a", b"in the next pass")
    assert 20 < server.waits.seconds[0] <= wait


def test_what_is_gone_can_be_deleted_and_what_is_huge_is_skipped(server):
    store = server.store((404, error("NoSuchKey")))
    store.delete(["a"])
    assert (store.get("a"), store.result([]).deleted) == (None, 1)
    with pytest.raises(BadObject, match="too large"):
        server.store((200, "x" * (MAX_OBJECT_BYTES + 1))).get("a")


def test_a_list_is_whole_or_an_error(server):
    store = server.store(page("p/m/a", "p/m/.DS_Store", following="x+="), page("p/m/b"))
    assert store.names("m") == ["m/a", "m/b"]
    assert "continuation-token=x%2B%3D" in server.asked[1]
    for reply in [(200, "<html>Sign in</html>"), (200, ""), page(following="x"), page("p/m/../a")]:
        with pytest.raises(StoreError, match=r"no sound list|no plain path"):
            server.store(reply).names("m")


def test_the_proxy_is_used_unless_the_host_is_exempt(server, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", "socks://127.0.0.1:1")
    monkeypatch.setenv("HTTP_PROXY", server.url.removeprefix("http://"))
    server.store((200, "")).get("a")
    assert server.asked == [f"{server.url}/shop/p/a"]
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    server.store((200, "")).get("a")
    assert server.asked == ["/shop/p/a"]


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
def test_a_private_authority_is_trusted_once_it_is_named(server, home, monkeypatch):
    certificate, key = home / "ca.pem", home / "key.pem"
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=s3"
    named = "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate
    subprocess.run([*make.split(), *named], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    endpoint = server.url.replace("http", "https")
    with pytest.raises(StoreError, match="is not trusted; name its authority in SSL_CERT_FILE"):
        server.store((200, "1"), endpoint=endpoint).get("a")
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    assert server.store((200, "1"), endpoint=endpoint).get("a") == b"1"
