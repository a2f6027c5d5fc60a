"""A real S3 server on loopback, and a link to it that can be cut."""

import json
import os
import re
import secrets
import shutil
import socket
import subprocess
import tempfile
import threading
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
from obstore.exceptions import BaseError
from obstore.store import S3Store

from support.daemon import eventually

WEED = os.environ.get("RECALL_TEST_WEED") or shutil.which("weed")
NO_WEED = "needs SeaweedFS: `weed` on PATH, or at $RECALL_TEST_WEED"
BUCKET = "recall"
_REQUEST = re.compile(rb"(GET|PUT|POST|HEAD|DELETE) (/\S*) HTTP/1\.1\r\n")


def free_ports(count):
    with ExitStack() as stack:
        sockets = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [s.getsockname()[1] for s in sockets]


class Seaweed:
    def __init__(self):
        self.key_id, self.secret = f"id{secrets.token_hex(6)}", f"pw{secrets.token_hex(12)}"
        self._folder = tempfile.TemporaryDirectory(prefix="weed-")  # short, for its sockets
        names = [f"{s}.port{g}" for s in ("master", "volume", "filer", "s3") for g in ("", ".grpc")]
        self._ports = dict(zip(names, free_ports(len(names)), strict=True))
        self.port = self._ports["s3.port"]

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()
        self._folder.cleanup()

    def start(self):
        folder = Path(self._folder.name)
        credentials = [{"accessKey": self.key_id, "secretKey": self.secret}]
        user = {"name": "test", "credentials": credentials, "actions": ["Read", "Write", "List"]}
        (folder / "s3.json").write_text(json.dumps({"identities": [user]}))
        options = {
            **self._ports,
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "dir": folder,
            "master.telemetry": "false",
            "master.peers": "none",
            "master.volumeSizeLimitMB": 1024,
            "volume.max": 20,
            "volume.minFreeSpace": 0,
            "s3.config": folder / "s3.json",
            "s3.port.iceberg": 0,
            "s3.localSocket": folder / "s3.sock",
            "filer.localSocket": folder / "filer.sock",
        }
        with open(folder / "log", "ab") as log:
            self._process = subprocess.Popen(
                [WEED, "server", "-s3", *(f"-{name}={value}" for name, value in options.items())],
                cwd=folder,
                env={"HOME": str(folder)},
                stdout=log,
                stderr=log,
            )
        try:
            eventually(self._is_ready, seconds=120)
        except AssertionError:
            self.kill()
            raise

    def kill(self):
        self._process.kill()
        self._process.wait()
        for port in self._ports.values():  # it puts these in /tmp, whatever it is told
            for leftover in Path("/tmp").glob(f"seaweedfs-*-{port}.sock"):
                leftover.unlink()

    def variables(self, port=None):
        return {
            "AWS_ACCESS_KEY_ID": self.key_id,
            "AWS_SECRET_ACCESS_KEY": self.secret,
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port or self.port}",
        }

    def store(self, prefix=None):
        return S3Store(
            BUCKET,
            prefix=prefix,
            endpoint=f"http://127.0.0.1:{self.port}",
            access_key_id=self.key_id,
            secret_access_key=self.secret,
            region="us-east-1",
            client_options={"allow_http": True},
            retry_config={"max_retries": 0},
        )

    def _is_ready(self):
        assert self._process.poll() is None, Path(self._folder.name, "log").read_text()[-2000:]
        with suppress(httpx.HTTPError, BaseError, OSError):
            bucket = f"http://127.0.0.1:{self._ports['filer.port']}/buckets/{BUCKET}/"
            httpx.post(bucket, trust_env=False, verify=False)
            self.store().put("ready", b"yes")
            return True
        return False


class Link:
    """Forwards to a port, and notes what clients send. It is cut after `allowance` requests."""

    def __init__(self, port):
        self.requests, self.sent_bytes = [], 0
        self.allowance, self.on_cut = None, lambda: None
        self.refused = None  # a request whose address holds this text is answered with a 403
        self._to = port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                client = self._listener.accept()[0]
                threading.Thread(target=self._serve, args=[client], daemon=True).start()

    def _serve(self, client):
        with client, suppress(OSError), socket.create_connection(("127.0.0.1", self._to)) as server:
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=_copy, args=[server, client], daemon=True).start()
            try:
                while (data := client.recv(1 << 16)) and self._admits(data):
                    if self.refused and self.refused.encode() in data.partition(b"\r\n")[0]:
                        client.sendall(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n")
                    else:
                        server.sendall(data)
            finally:
                server.shutdown(socket.SHUT_RDWR)

    def _admits(self, data):
        if request := _REQUEST.match(data):
            if self.allowance is not None:
                if self.allowance <= 0:
                    self.on_cut()
                    return False
                self.allowance -= 1
            self.requests.append((request[1].decode(), request[2].decode()))
        self.sent_bytes += len(data)
        return True


def _copy(source, sink):
    with suppress(OSError):
        while data := source.recv(1 << 16):
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)
